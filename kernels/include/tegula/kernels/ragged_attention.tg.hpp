// Attention for sequences with any numbers of queries and keys, over a dense or paged cache. The heads that share their
// keys share a tile too, and long sequences are split among several programs.
#pragma once
#include "attend.tg.hpp"
#include "key_cache.tg.hpp"
#include "ragged_batch.tg.hpp"

namespace tegula::kernels {

/// Merges the running softmaxes of `count` parts, PARTS at a time and in a fixed order, and calls finish(rows, mixed,
/// peak, total) for each ROWS of their rows. A part has BM rows of `sums`, and a peak and a total in `weights` for
/// each.
template <int BM, int D, int PARTS, int ROWS>
void merge_parts(float* sums, float* weights, int count, int rows, const auto& finish) {
  for (int first_row = 0; first_row < rows; first_row += ROWS) {
    auto peak = full<float, ROWS, 1>(lowest<float>), total = zeros<float, ROWS, 1>();
    auto mixed = zeros<float, ROWS, D>();
    for (int first = 0; first < count; first += PARTS) {
      const auto part = expand_dims<1>(column(first + arange<0, PARTS>()));
      const auto row = column(first_row + arange<0, ROWS>());
      const auto live = part < count && row < rows;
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
    }
    finish(first_row + arange<0, ROWS>(), mixed, reshape<ROWS>(peak), reshape<ROWS>(total));
  }
}

/// The grid is {shared heads, shares}. A length over the capacity, or a page that the cache lacks, gives NaN. The last
/// part of a tile to arrive merges them all. `arrivals` is 0 before and after. With one share, MERGED_PARTS is 0.
/// It is inlined by force, since so long a kernel would otherwise be traced twice.
template <class T, class Cache, class Variant, int SIZE, int D, int GROUP, int SLOTS, int BM, int BN, int OWN_STAGES,
          bool CAUSAL, bool LATE, bool ALIGNED, bool UNIFORM, int MERGED_PARTS, int MERGED_ROWS>
TG_INLINED void ragged_attention(const T* q, const Cache* k, const Cache* v, T* out, float* log_sum_exp,
                                 const int32_t* starts, const int32_t* lengths, const int32_t* pages,
                                 const float* key_scales, const float* value_scales, float* scratch, unsigned* arrivals,
                                 BatchSizes sizes, HeadStrides q_strides, HeadStrides k_strides, HeadStrides v_strides,
                                 HeadStrides out_strides, HeadStrides log_strides, float scale, bool constant_tables,
                                 Variant variant) {
  start_next_launch();
  if (!constant_tables) await_previous_launch();
  const RaggedBatch<GROUP, BM, BN> batch{starts, lengths, sizes};
  KeyShare own = batch.template share<UNIFORM>(program_id(1));
  if (own.parts == 0) return await_previous_launch();
  if constexpr (MERGED_PARTS == 0) own.part = 0, own.parts = 1;
  const int shared_head = program_id(0), sequence = own.sequence, start = batch.start(sequence);
  const int keys = batch.keys(sequence), all_rows = batch.rows(sequence);
  const int first_row = own.tile * BM, rows = min(BM, all_rows - first_row);
  const auto query_of = [&](const auto& row) { return (first_row + min(row, rows - 1)) / GROUP; };
  const auto head_of = [&](const auto& row) { return shared_head * GROUP + (first_row + row) % GROUP; };

  const int offset = first_position<CAUSAL>(all_rows / GROUP, keys);
  const Interval heads(shared_head * GROUP, shared_head * GROUP + GROUP - 1);
  const Interval positions(offset + query_of(0), offset + query_of(BM));
  const SeenBlocks<BN, CAUSAL, Variant> seen{variant, sequence, keys, heads, positions, own.part, own.parts};
  const CachedKeys<SIZE, D, SLOTS, BN, ALIGNED> cached{pages + sequence * sizes.table_stride, sequence, shared_head,
                                                       keys, sizes.pages};
  if (constant_tables) cached.prefetch_block(k, k_strides, own.part), cached.prefetch_block(v, v_strides, own.part);
  const float fault =
      keys != batch.claimed_keys(sequence) ? not_a_number() : cached.check_pages(seen, own.part, own.parts);
  await_previous_launch();

  const auto i = column(arange<0, BM>());
  const auto in_head = arange<0, D>() < SIZE;
  const auto load_queries = [&] {
    const auto at = q_strides.rows_of<ALIGNED, D>(q, sequence, head_of(i), start + query_of(i));
    return load<(OWN_STAGES != 0 ? for_dot : 0U)>(at, i < rows && in_head);
  };
  const auto keys_of = [&](int block) {
    const auto [at, live] = cached.block_of(k, k_strides, block);
    if constexpr (OWN_STAGES != 0) return fetch(at, live);
    if constexpr (OWN_STAGES == 0) return load(at, live);
  };
  const auto values_of = [&](int block) {
    const auto [at, live] = cached.block_of(v, v_strides, block);
    if constexpr (OWN_STAGES != 0) return fetch(at, live);
    if constexpr (OWN_STAGES == 0) return load(at, live);
  };
  const float key_scale = load(key_scales + shared_head, key_scales != nullptr, 1);
  const float value_scale = load(value_scales + shared_head, value_scales != nullptr, 1);
  auto softmax = attend<T, BM, D, OWN_STAGES, LATE>(load_queries, head_of(i), offset + query_of(i), seen, keys_of,
                                                    values_of, scale * key_scale);
  softmax.total += fault;

  const auto finish = [&](const auto& row, const auto& mixed, const auto& peak, const auto& total) {
    const auto at = out_strides.rows_of<ALIGNED, D>(out, sequence, head_of(column(row)), start + query_of(column(row)));
    store<unordered>(at, mixed * column(where(total == 0, 0, value_scale / total)), column(row) < rows && in_head);
    if (log_sum_exp == nullptr) return;
    const auto place =
        sequence * log_strides.outer + head_of(row) * log_strides.head + (start + query_of(row)) * log_strides.row;
    store<unordered>(log_sum_exp + place, softmax.log_sum_exp(peak, total), row < rows);
  };
  if (own.parts == 1) return finish(arange<0, BM>(), softmax.mixed, softmax.peak, softmax.total);

  if constexpr (MERGED_PARTS != 0) {
    const int slot = shared_head * sizes.shares + own.slot;
    float* const sums = scratch + slot * (BM * D);
    float* const weights = scratch + num_programs(0) * sizes.shares * (BM * D) + slot * (2 * BM);
    const auto mine = own.part * BM + arange<0, BM>();
    store<unordered>(sums + column(mine) * D + arange<0, D>(), softmax.mixed, i < rows);
    store<unordered>(weights + 2 * mine, softmax.peak);
    store<unordered>(weights + 2 * mine + 1, softmax.total);
    if (int(atomic_add(arrivals + slot, 1)) != own.parts - 1) return;
    merge_parts<BM, D, MERGED_PARTS, MERGED_ROWS>(sums, weights, own.parts, rows, finish);
    store<unordered>(arrivals + slot, 0);
  }
}
TG_KERNEL(RaggedAttention, ragged_attention, SIZE = 64, D = 64, GROUP = 4, SLOTS = 16, BM = 16, BN = 64, OWN_STAGES = 0,
          CAUSAL = true, LATE = false, ALIGNED = true, UNIFORM = false, MERGED_PARTS = 16, MERGED_ROWS = 4);

}  // namespace tegula::kernels
