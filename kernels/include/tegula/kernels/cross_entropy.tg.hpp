#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program a row, for rows of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, unsigned STORES>
void cross_entropy(const T* logits, const int32_t* labels, Wide<T>* losses, T* gradient, int64_t columns) {
  const int64_t i = program_id(Axis::X), label = load(labels + i);
  if (label < 0 || label >= columns) {
    const float result = label < 0 ? 0 : not_a_number();
    const CutRow<ALIGN> unread(i, columns);
    for (auto [j, live] : chunks<CHUNK>(unread.length)) store<unordered>(gradient + unread.body + j, result, live);
    unread.store_edges(gradient, result);
    return store(losses + i, result);
  }
  const T chosen = load(logits + i * columns + label);
  const LongRow<T, CHUNK, GROUPS, RUN, ALIGN> row(logits, i, columns);
  row.template write<STORES>(logits, gradient, 1 / row.total);
  store(gradient + row.first + label, exp(chosen - row.peak) / row.total - 1);
  store<unordered>(losses + i, row.peak - chosen + log(row.total));
}
TG_KERNEL(CrossEntropy, cross_entropy, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, STORES = 0);

}  // namespace tegula::kernels
