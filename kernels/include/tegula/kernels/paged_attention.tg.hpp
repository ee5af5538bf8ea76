// Attention for one new token of each sequence, whose keys and values lie in pages.
#pragma once
#include "running_softmax.tg.hpp"
#include "wide.tg.hpp"

namespace tegula::kernels {

/// q is [sequence, shared head, query of its group, D], and the caches are [page, shared head, slot, D]. Each program
/// takes a stretch of one sequence, BN slots at a time, and leaves its result, peak and total for merge_stretches. A
/// length over `capacity`, or a page that the caches lack, makes the total NaN.
template <class T, int D, int GROUP, int BN, int STAGES>
void paged_attention(Tiled<const T, 1, 1, GROUP, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
                     const int32_t* pages, int64_t pages_stride, const int32_t* lengths, int capacity,
                     Tiled<float, 1, 1, GROUP, D> parts, Tiled<float, 1, 1, 1, GROUP> peaks_and_totals, float scale) {
  const int sequence = program_id(2), head = program_id(1), stretch = program_id(0);
  const int claimed = load(lengths + sequence), length = clamp(claimed, 0, capacity);
  const int blocks = cdiv(length, BN), share = cdiv(blocks, int(num_programs(0))), first = stretch * share;
  const int count = min(share, blocks - first), per_page = tile_count<2>(k);
  const int32_t* const table = pages + sequence * pages_stride;
  const auto exists = [&](const auto& page) { return page >= 0 && page < extent<0>(k); };
  auto steps = pipeline<STAGES>(count, [&](int step) {
    const int listed = load(table + (first + step) / per_page), page = exists(listed) ? listed : 0;
    const int part = (first + step) % per_page;
    return tuple(fetch(k[page][head], part, 0), fetch(v[page][head], part, 0));
  });
  auto query = load<for_dot>(q[sequence][head], 0, 0);
  bool lost = length != claimed;
  for (auto [step, live] : chunks<128>(max(count, 0))) {
    lost |= any(live && !exists(load(table + (first + cast<int>(step)) / per_page, live)));
  }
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
  store<unordered>(peaks_and_totals[row], 0, stretch, 0, softmax.peak);
  store<unordered>(peaks_and_totals[row], 1, stretch, 0, where(lost, not_a_number(), softmax.total));
}
TG_KERNEL(PagedAttention, paged_attention, D = 64, GROUP = 16, BN = 16, STAGES = 2);

/// One program for each query. STRETCHES is at least their number.
template <class T, int D, int STRETCHES>
void merge_stretches(Tiled<const float, 1, STRETCHES, 1, D> parts,
                     Tiled<const float, 1, 1, STRETCHES, 1> peaks_and_totals, Tiled<T, 1, 1, 1, D> out) {
  const auto sequence = program_id(2), head = program_id(1), query = program_id(0);
  const auto row = sequence * num_programs(1) + head;
  auto exists = column(arange<0, STRETCHES>() < extent<1>(parts));
  auto peaks = where(exists, load(peaks_and_totals[row][0], 0, query), lowest<float>);
  auto weights = exp2(peaks - max(peaks)) * load(peaks_and_totals[row][1], 0, query);
  const float total = sum(weights);
  auto mixed = sum<0>(reshape<STRETCHES, D>(load(parts[row], 0, query, 0)) * weights);
  store<unordered>(out[sequence][head], query, 0, mixed / (total == 0 ? 1 : total));
}
TG_KERNEL(MergeStretches, merge_stretches, D = 64, STRETCHES = 4);

}  // namespace tegula::kernels
