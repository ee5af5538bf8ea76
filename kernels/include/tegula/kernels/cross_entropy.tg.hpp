#pragma once
#include <tegula/dsl.hpp>

#include "long_row.tg.hpp"

namespace tegula::kernels {

/// One program for each row, or part of one, of at least ALIGN elements.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, RowPass PASS, bool HELD, unsigned STORES>
void cross_entropy(const T* logits, const int32_t* labels, Wide<T>* losses, T* gradient, Wide<T>* shares,
                   int64_t columns, int64_t stretch, int64_t in_pitch, int64_t out_pitch) {
  const RowPart<PASS> part(columns, stretch);
  const CutRow<ALIGN> cut(part.row, part.begin, part.length, in_pitch, out_pitch);
  const int64_t label = load(labels + part.row);
  if (label < 0 || label >= columns) {
    const float result = label < 0 ? 0 : not_a_number();
    await_previous_launch();
    for (auto [j, live] : chunks<CHUNK>(cut.length)) store<unordered>(gradient + cut.out_body() + j, result, live);
    cut.store_edges(gradient, result);
    return store(losses + part.row, result, part.index == 0);
  }
  const bool has_label = PASS == RowPass::Whole || (label >= part.begin && label < part.begin + part.length);
  const T chosen = load(logits + part.row * in_pitch + label, has_label);
  LongRow<T, CHUNK, GROUPS, RUN, ALIGN, HELD> row(logits, cut);
  if constexpr (PASS == RowPass::Finish) {
    row.combine(part, shares);
  } else {
    row.reduce();
  }
  row.template write<STORES>(logits, gradient, 1 / row.total);
  store(gradient + part.row * out_pitch + label, exp(chosen - row.peak) / row.total - 1, has_label);
  store<unordered>(losses + part.row, row.peak - chosen + log(row.total), has_label);
}
TG_KERNEL(CrossEntropy, cross_entropy, CHUNK = 4096, GROUPS = 128, RUN = 4, ALIGN = 4, PASS = RowPass::Whole,
          HELD = false, STORES = 0);

}  // namespace tegula::kernels
