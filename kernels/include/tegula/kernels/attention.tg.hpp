// softmax(q k^T * scale) v for many queries, in tiles of one head's queries. Tensors are [batch, head, position, D],
// and each head of k and v serves an equal group of q's.
#pragma once
#include "attend.tg.hpp"

namespace tegula::kernels {

/// A block of queries of one of the batch's heads.
struct QueryTile {
  unsigned row, block;
};

/// The order in which programs take the tiles. Late blocks see the most keys, so it evens out the programs' shares.
///
/// Heads come in bands of `band`, whose keys L2 can hold. A band's late blocks come first, and alternate rounds are
/// dealt backwards. With no bands, a program takes pairs of tiles from the two ends of the list, which all cost the
/// same.
struct TileOrder {
  unsigned rows, blocks, band;

  unsigned number(unsigned round) const {
    const unsigned programs = num_programs(0), own = program_id(0);
    if (band == 0) return 2 * (round / 2 * programs + own) + round % 2;
    return round * programs + (round % 2 == 0 ? own : programs - 1 - own);
  }
  bool has(unsigned round) const { return number(round) < rows * blocks; }
  QueryTile operator[](unsigned round) const {
    const unsigned n = number(round), tile = band != 0 ? n : n % 2 == 0 ? n / 2 : rows * blocks - 1 - n / 2;
    const unsigned most = max(band, 1U), first = tile / (most * blocks) * most, rank = tile - first * blocks;
    const unsigned width = min(most, rows - first);
    return {first + rank % width, blocks - 1 - rank / width};
  }
};

/// With OWN_STAGES there is a program for each tile, and otherwise any grid works. `log_sum_exp` may be null.
template <class T, class Variant, int D, int BM, int BN, int OWN_STAGES, bool CAUSAL, bool LATE>
void attention(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
               Tiled<T, 1, 1, BM, D> out, float* log_sum_exp, float scale, TileOrder order, Variant variant) {
  const int queries = extent<2>(q), keys = extent<2>(k);
  const unsigned heads = extent<1>(q), group = heads / unsigned(extent<1>(k));
  unsigned round = 0;
  if (!order.has(round)) return;
  do {  // With the test at its head, the loop of the largest tile would spill.
    const QueryTile tile = order[round];
    const int block = tile.block, batch = tile.row / heads, head = tile.row % heads, shared_head = head / group;
    const auto keys_of = [&](int j) {
      if constexpr (OWN_STAGES != 0) return fetch(k[batch][shared_head], j, 0);
      if constexpr (OWN_STAGES == 0) return load(k[batch][shared_head], j, 0);
    };
    const auto values_of = [&](int j) {
      if constexpr (OWN_STAGES != 0) return fetch(v[batch][shared_head], j, 0);
      if constexpr (OWN_STAGES == 0) return load(v[batch][shared_head], j, 0);
    };
    const int first = first_position<CAUSAL>(queries, keys) + block * BM;
    const int last = first + min(BM, queries - block * BM) - 1;
    const SeenBlocks<BN, CAUSAL, Variant> seen{variant, batch, keys, head, {first, last}, 0, 1};
    const auto load_queries = [&] {
      // With 32 rows, a warp has no registers for them.
      if constexpr (OWN_STAGES != 0 && BM >= 128 && BN < 128 && D > 64) {
        return in_shared(fetch(q[batch][head], block, 0));
      } else {
        return load<(OWN_STAGES != 0 ? for_dot : 0U)>(q[batch][head], block, 0);
      }
    };
    const auto position = min(first + column(arange<0, BM>()), last);
    const auto softmax =
        attend<T, BM, D, OWN_STAGES, LATE>(load_queries, head, position, seen, keys_of, values_of, scale);
    store<unordered>(out[batch][head], block, 0, softmax.result());
    if (auto i = block * BM + arange<0, BM>(); log_sum_exp != nullptr) {
      store<unordered>(log_sum_exp + (int64_t{batch} * heads + head) * queries + i, softmax.log_sum_exp(), i < queries);
    }
  } while (OWN_STAGES == 0 && order.has(++round));
}
TG_KERNEL(Attention, attention, D = 64, BM = 64, BN = 64, OWN_STAGES = 0, CAUSAL = false, LATE = false);

}  // namespace tegula::kernels
