#pragma once
#include <tegula/dsl.hpp>

#include "cut_row.tg.hpp"

namespace tegula::kernels {

/// One program a row, for rows of ALIGN to COLUMNS elements that do not start and end with whole vectors.
template <class T, int COLUMNS, int ALIGN, unsigned LOADS, unsigned STORES>
void softmax_odd(const T* in, T* out, int columns, int64_t in_pitch, int64_t out_pitch) {
  const CutRow<ALIGN> row(program_id(Axis::X), 0, columns, in_pitch, out_pitch);
  auto j = arange<0, COLUMNS>();
  auto body = load<LOADS>(in + row.body + j, j < row.length, -infinity<T>);
  auto edges = row.load_edges(in);
  auto peak = max(max(max(edges), max(body)), lowest<Wide<T>>);
  auto e = exp(body - peak);
  auto e_edges = exp(edges - peak);
  auto scale = 1 / max(sum(e_edges) + sum(e), 1);
  store<STORES | unordered>(out + row.out_body() + j, e * scale, j < row.length);
  row.store_edges(out, e_edges * scale);
}
TG_KERNEL(SoftmaxOdd, softmax_odd, COLUMNS = 1024, ALIGN = 4, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
