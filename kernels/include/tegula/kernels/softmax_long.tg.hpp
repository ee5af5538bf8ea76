#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program a row, for rows of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, unsigned LOADS, unsigned STORES>
void softmax_long(const T* in, T* out, int64_t columns) {
  const CutRow<ALIGN> row(program_id(Axis::X), columns);
  auto edges = row.load_edges(in);
  auto [peak, total] = peak_and_total<CHUNK, GROUPS, RUN>(in, row, edges);
  auto scale = 1 / max(total, 1);
  row.store_edges(out, exp(edges - peak) * scale);
  write_exponentials<CHUNK, LOADS, STORES>(in, out, row, peak, scale);
}
TG_KERNEL(SoftmaxLong, softmax_long, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
