#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program a row, for rows of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, unsigned STORES>
void softmax_long(const T* in, T* out, int64_t columns) {
  const LongRow<T, CHUNK, GROUPS, RUN, ALIGN> row(in, program_id(Axis::X), columns);
  row.template write<STORES>(in, out, 1 / max(row.total, 1));
}
TG_KERNEL(SoftmaxLong, softmax_long, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, STORES = 0);

}  // namespace tegula::kernels
