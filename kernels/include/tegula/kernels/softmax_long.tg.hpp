#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program for each row, or part of one, of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, RowPass PASS, bool HELD, unsigned STORES>
void softmax_long(const T* in, T* out, Wide<T>* shares, int64_t columns, int64_t stretch, int64_t in_pitch,
                  int64_t out_pitch) {
  const RowPart<PASS> part(columns, stretch);
  LongRow<T, CHUNK, GROUPS, RUN, ALIGN, HELD> row(in, {part.row, part.begin, part.length, in_pitch, out_pitch});
  if constexpr (PASS == RowPass::Finish) {
    row.combine(part, shares);
  } else {
    row.reduce();
  }
  if constexpr (PASS == RowPass::Measure) return row.share(part, shares);
  row.template write<STORES>(in, out, 1 / max(row.total, 1));
}
TG_KERNEL(SoftmaxLong, softmax_long, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, PASS = RowPass::Whole,
          HELD = false, STORES = 0);

}  // namespace tegula::kernels
