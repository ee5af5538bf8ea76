#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program a row, for rows of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, unsigned LOADS, unsigned STORES>
void cross_entropy(const T* logits, const int32_t* labels, Wide<T>* losses, T* gradient, int64_t columns) {
  const int64_t i = program_id(Axis::X), label = load(labels + i);
  const CutRow<ALIGN> row(i, columns);
  if (label < 0 || label >= columns) {
    for (auto [j, live] : chunks<CHUNK>(row.length)) store<unordered>(gradient + row.body + j, 0, live);
    row.store_edges(gradient, 0);
    return store(losses + i, 0);
  }
  const T chosen = load(logits + row.first + label);
  auto edges = row.load_edges(logits);
  auto [peak, total] = peak_and_total<CHUNK, GROUPS, RUN>(logits, row, edges);
  row.store_edges(gradient, exp(edges - peak) / total);
  write_exponentials<CHUNK, LOADS, STORES>(logits, gradient, row, peak, 1 / total);
  store(gradient + row.first + label, exp(chosen - peak) / total - 1);
  store<unordered>(losses + i, peak - chosen + log(total));
}
TG_KERNEL(CrossEntropy, cross_entropy, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
