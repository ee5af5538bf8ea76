// softmax(q k^T * scale) v for many queries, in tiles of one head's queries. Tensors are [batch, head, position, D], and
// each head of k and v serves an equal group of q's.
#pragma once
#include "attend.tg.hpp"

namespace tegula::kernels {

/// Any grid works. Tiles are taken in bands of `band` heads, whose keys L2 can hold, and in a band the late queries come
/// first, because they see the most keys. `log_sum_exp` may be null.
template <class T, class Variant, int D, int BM, int BN, int OWN_STAGES, bool CAUSAL, bool LATE>
void attention(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
               Tiled<T, 1, 1, BM, D> out, float* log_sum_exp, float scale, int band, Variant variant) {
  const int queries = extent<2>(q), keys = extent<2>(k), heads = extent<1>(q), group = heads / int(extent<1>(k));
  const int blocks = tile_count<2>(q), all_heads = extent<0>(q) * heads, programs = num_programs(0);
  // Alternate rounds are dealt backwards, which evens out the programs' shares.
  for (int round = 0, seat = program_id(0); seat < all_heads * blocks - round;
       round += programs, seat = programs - 1 - seat) {
    const int tile = round + seat, band_start = tile / (band * blocks) * band, rank = tile - band_start * blocks;
    const int width = min(band, all_heads - band_start), row = band_start + rank % width;
    const int batch = row / heads, head = row % heads, shared_head = head / group, block = blocks - 1 - rank / width;
    const auto keys_of = [&](int j) {
      if constexpr (OWN_STAGES != 0) return fetch(k[batch][shared_head], j, 0);
      if constexpr (OWN_STAGES == 0) return load(k[batch][shared_head], j, 0);
    };
    const auto values_of = [&](int j) {
      if constexpr (OWN_STAGES != 0) return fetch(v[batch][shared_head], j, 0);
      if constexpr (OWN_STAGES == 0) return load(v[batch][shared_head], j, 0);
    };
    const int first = first_position<CAUSAL>(queries, keys) + block * BM, last = first + min(BM, queries - block * BM) - 1;
    const SeenBlocks<BN, CAUSAL, Variant> seen{variant, batch, keys, head, {first, last}, 0, 1};
    const auto query = load<(OWN_STAGES != 0 ? for_dot : 0U)>(q[batch][head], block, 0);
    const auto position = min(first + column(arange<0, BM>()), last);
    const auto softmax = attend<BM, D, OWN_STAGES, LATE>(query, head, position, seen, keys_of, values_of, scale);
    store<unordered>(out[batch][head], block, 0, softmax.result());
    if (auto i = block * BM + arange<0, BM>(); log_sum_exp != nullptr) {
      store<unordered>(log_sum_exp + int64_t{row} * queries + i, softmax.log_sum_exp(), i < queries);
    }
  }
}
TG_KERNEL(Attention, attention, D = 64, BM = 64, BN = 64, OWN_STAGES = 0, CAUSAL = false, LATE = false);

}  // namespace tegula::kernels
