// Attention for sequences with any numbers of queries and keys, over a dense or paged cache. The heads that share their
// keys share a tile too, and long sequences are split among several programs.
#pragma once
#include "attend.tg.hpp"
#include "ragged_batch.tg.hpp"
#include "wide.tg.hpp"

namespace tegula::kernels {

/// Of an array of [sequence or page, head, query or slot, element].
struct HeadStrides {
  int64_t outer, head, row, element;

  /// With ALIGNED, rows are contiguous and start at multiples of 16 bytes.
  template <bool ALIGNED, int D, class T>
  auto rows_of(T* array, const auto& at_outer, const auto& at_head, const auto& at_row) const {
    constexpr int kGrain = ALIGNED ? 16 / sizeof(T) : 1;
    return array + (at_outer * multiple_of<kGrain>(outer) + at_head * multiple_of<kGrain>(head) +
                    at_row * multiple_of<kGrain>(row)) + arange<0, D>() * (ALIGNED ? 1 : element);
  }
};

/// Merges the running softmaxes of `count` parts, in a fixed order, and calls finish(first row, mixed, peak, total) for
/// each ROWS of their rows. A part has BM rows of `sums`, and a peak and a total in `weights` for each.
template <int BM, int D, int PARTS, int ROWS>
void merge_parts(float* sums, float* weights, int count, int rows, int live_rows, const auto& finish) {
  auto peak = full<float, ROWS, 1>(lowest<float>), total = zeros<float, ROWS, 1>();
  auto mixed = zeros<float, ROWS, D>();
  const int rounds = (count + PARTS - 1) / PARTS;
  for (int step = 0; step < (rows + ROWS - 1) / ROWS * rounds; ++step) {
    const int first_row = step / rounds * ROWS, first = step % rounds * PARTS;
    const auto part = expand_dims<1>(column(first + arange<0, PARTS>()));
    const auto row = column(first_row + arange<0, ROWS>());
    const auto live = part < count && row < live_rows;
    const auto at = part * BM + row;
    const auto their_sums = load<unordered>(sums + at * D + arange<0, D>(), live);
    const auto peaks = load<unordered>(weights + 2 * at, live, lowest<float>);
    const auto totals = load<unordered>(weights + 2 * at + 1, live);
    const auto higher = max(peak, max<0>(peaks));
    const auto decay = exp2(peak - higher);
    const auto factors = exp2(peaks - higher);
    mixed = mixed * decay + sum<0>(their_sums * factors);
    total = total * decay + sum<0>(totals * factors);
    peak = higher;
    if (first + PARTS < count) continue;
    finish(first_row + arange<0, ROWS>(), live_rows, mixed, reshape<ROWS>(peak), reshape<ROWS>(total));
    peak = lowest<float>, total = 0, mixed = 0;
  }
}

/// The grid is {shared heads, shares}. Heads have SIZE elements, in tiles of D. A page has SLOTS slots, and with 0 each
/// sequence has one page, of its own number. A length over the capacity, or a page that the cache lacks, gives NaN.
/// The last part of a tile to arrive merges them all. `arrivals` is 0 before and after.
template <class T, class Cache, class Variant, int SIZE, int D, int GROUP, int SLOTS, int BM, int BN, int OWN_STAGES,
          bool CAUSAL, bool LATE, bool ALIGNED, bool UNIFORM, int MERGED_PARTS, int MERGED_ROWS>
TG_INLINED void ragged_attention(const T* q, const Cache* k, const Cache* v, T* out, float* log_sum_exp, const int32_t* starts,
                      const int32_t* lengths, const int32_t* pages, const float* key_scales, const float* value_scales,
                      float* scratch, unsigned* arrivals, BatchSizes sizes, HeadStrides q_strides, HeadStrides k_strides, HeadStrides v_strides, HeadStrides out_strides, HeadStrides log_strides, float scale,
                      Variant variant) {
  start_next_launch();
  const RaggedBatch<GROUP, BM, BN> batch{starts, lengths, sizes};
  const KeyShare own = batch.template share<UNIFORM>(program_id(1));
  if (own.parts == 0) return;
  const int shared_head = program_id(0), sequence = own.sequence, start = batch.start(sequence);
  const int keys = batch.keys(sequence), all_rows = batch.rows(sequence);
  const int first_row = own.tile * BM, rows = min(BM, all_rows - first_row);
  const auto query_of = [&](const auto& row) { return (first_row + min(row, rows - 1)) / GROUP; };
  const auto head_of = [&](const auto& row) { return shared_head * GROUP + (first_row + row) % GROUP; };
  const auto in_head = arange<0, D>() < SIZE;

  const int32_t* const table = pages + sequence * sizes.table_stride;
  const auto exists = [&](const auto& page) { return page >= 0 && page < sizes.pages; };
  const auto block_of = [&](const Cache* cache, HeadStrides steps, int block) {
    const auto j = column(block * BN + arange<0, BN>());
    if constexpr (SLOTS == 0) {
      return tuple(steps.rows_of<ALIGNED, D>(cache, sequence, shared_head, j), j < keys && in_head);
    } else {
      const auto page = load(table + j / SLOTS, j < keys, -1);
      return tuple(steps.rows_of<ALIGNED, D>(cache, page, shared_head, j % SLOTS), exists(page) && in_head);
    }
  };
  const auto keys_of = [&](int block) {
    const auto [at, live] = block_of(k, k_strides, block);
    if constexpr (OWN_STAGES != 0) return fetch(at, live);
    if constexpr (OWN_STAGES == 0) return load(at, live);
  };
  const auto values_of = [&](int block) {
    const auto [at, live] = block_of(v, v_strides, block);
    if constexpr (OWN_STAGES != 0) return fetch(at, live);
    if constexpr (OWN_STAGES == 0) return load(at, live);
  };

  const int offset = first_position<CAUSAL>(all_rows / GROUP, keys);
  const Interval heads(shared_head * GROUP, shared_head * GROUP + GROUP - 1);
  const Interval positions(offset + query_of(0), offset + query_of(BM));
  const SeenBlocks<BN, CAUSAL, Variant> seen{variant, sequence, keys, heads, positions, own.part, own.parts};
  const auto i = column(arange<0, BM>());
  const auto query = load<for_dot>(q_strides.rows_of<ALIGNED, D>(q, sequence, head_of(i), start + query_of(i)),
                                   i < rows && in_head);
  const float key_scale = load(key_scales + shared_head, key_scales != nullptr, 1);
  const float value_scale = load(value_scales + shared_head, value_scales != nullptr, 1);
  float fault = keys != batch.claimed_keys(sequence) ? not_a_number() : 0;
  if constexpr (SLOTS != 0) {
    // A page that the variant hides from every query may have been freed.
    const auto is_seen = [&](int page) {
      return page < cdiv(keys, SLOTS) && seen.judge(page * SLOTS, min(page * SLOTS + SLOTS, keys) - 1).somewhere;
    };
    for (int first = own.part * 256; first < cdiv(keys, SLOTS); first += own.parts * 256) {
      const auto used = map(is_seen, first + arange<0, 256>());
      fault += sum(where(used && !exists(load(table + first + arange<0, 256>(), used)), not_a_number(), 0));
    }
  }

  auto softmax = attend<BM, D, OWN_STAGES, LATE>(query, head_of(i), offset + query_of(i), seen, keys_of, values_of,
                                                 scale * key_scale);
  softmax.total += fault;
  const auto finish = [&](const auto& row, int live_rows, const auto& mixed, const auto& peak, const auto& total) {
    const auto at = out_strides.rows_of<ALIGNED, D>(out, sequence, head_of(column(row)), start + query_of(column(row)));
    store<unordered>(at, mixed * column(where(total == 0, 0, value_scale / total)), column(row) < live_rows && in_head);
    if (log_sum_exp == nullptr) return;
    store<unordered>(log_sum_exp + sequence * log_strides.outer + head_of(row) * log_strides.head + (start + query_of(row)) * log_strides.row,
                     softmax.log_sum_exp(peak, total), row < live_rows);
  };
  if (own.parts == 1) return finish(arange<0, BM>(), rows, softmax.mixed, softmax.peak, softmax.total);

  const int slot = shared_head * sizes.shares + own.slot;
  float* const sums = scratch + slot * (BM * D);
  float* const weights = scratch + num_programs(0) * sizes.shares * (BM * D) + slot * (2 * BM);
  const auto mine = own.part * BM + arange<0, BM>();
  store<unordered>(sums + column(mine) * D + arange<0, D>(), softmax.mixed, i < rows);
  store<unordered>(weights + 2 * mine, softmax.peak);
  store<unordered>(weights + 2 * mine + 1, softmax.total);
  const bool is_last = int(atomic_add(arrivals + slot, 1)) == own.parts - 1;
  merge_parts<BM, D, MERGED_PARTS, MERGED_ROWS>(sums, weights, own.parts, rows, is_last ? rows : 0, finish);
  store<unordered>(arrivals + slot, 0, is_last);
}
TG_KERNEL(RaggedAttention, ragged_attention, SIZE = 64, D = 64, GROUP = 4, SLOTS = 16, BM = 16, BN = 64, OWN_STAGES = 0,
          CAUSAL = true, LATE = false, ALIGNED = true, UNIFORM = false, MERGED_PARTS = 16, MERGED_ROWS = 4);

}  // namespace tegula::kernels
