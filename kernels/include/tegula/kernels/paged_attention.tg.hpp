// Attention for one new token of each sequence, whose keys and values lie in pages.
#pragma once
#include "running_softmax.tg.hpp"

namespace tegula::kernels {

/// q is [sequence, shared head, query of its group, D], and the caches are [page, shared head, slot, D]. Each program
/// takes a stretch of one sequence, BN slots at a time, and leaves its result and log-sum-exp for merge_stretches.
template <class T, int D, int GROUP, int BN, int STAGES>
void paged_attention(Tiled<const T, 1, 1, GROUP, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
                     const int32_t* pages, int64_t pages_stride, const int32_t* lengths,
                     Tiled<float, 1, 1, GROUP, D> parts, Tiled<float, 1, 1, GROUP> logs, float scale) {
  const int sequence = program_id(2), head = program_id(1), stretch = program_id(0), length = load(lengths + sequence);
  const int blocks = cdiv(length, BN), share = cdiv(blocks, int(num_programs(0))), first = stretch * share;
  const int per_page = tile_count<2>(k);
  auto steps = pipeline<STAGES>(min(share, blocks - first), [&](int step) {
    const int page = load(pages + sequence * pages_stride + (first + step) / per_page),
              part = (first + step) % per_page;
    return tuple(fetch(k[page][head], part, 0), fetch(v[page][head], part, 0));
  });
  auto query = load<for_dot>(q[sequence][head], 0, 0);
  RunningSoftmax<GROUP, D> softmax{scale * 1.44269504F};
  for (auto [key, value] : steps) {
    auto scores = dot(query, trans(key));
    if (int used = length - (first + steps.step()) * BN; used < BN) {
      auto live = arange<0, BN>() < used;  // an unused slot may hold anything
      softmax.absorb(where(live, scores, -infinity<float>), where(column(live), value, T(0)));
    } else {
      softmax.absorb(scores, value);
    }
  }
  const auto row = sequence * num_programs(1) + head;
  store<unordered>(parts[row][stretch], 0, 0, softmax.result());
  store<unordered>(logs[row], stretch, 0, softmax.log_sum_exp());
}
TG_KERNEL(PagedAttention, paged_attention, D = 64, GROUP = 16, BN = 16, STAGES = 2);

/// One program for each query. STRETCHES is at least their number.
template <class T, int D, int STRETCHES>
void merge_stretches(Tiled<const float, 1, STRETCHES, 1, D> parts, Tiled<const float, 1, STRETCHES, 1> logs,
                     Tiled<T, 1, 1, 1, D> out) {
  const auto sequence = program_id(2), head = program_id(1), query = program_id(0);
  const auto row = sequence * num_programs(1) + head;
  auto own = where(column(arange<0, STRETCHES>() < extent<1>(logs)), load(logs[row], 0, query), -infinity<float>);
  auto weights = exp(own - max(max(own), lowest<float>));
  auto mixed = sum<0>(reshape<STRETCHES, D>(load(parts[row], 0, query, 0)) * weights);
  store<unordered>(out[sequence][head], query, 0, mixed / max(sum(weights), 1));
}
TG_KERNEL(MergeStretches, merge_stretches, D = 64, STRETCHES = 4);

}  // namespace tegula::kernels
