#pragma once
#include <tegula/dsl.hpp>

template <int BM, int BN, int BK>
void matmul(tg::Tiled<const tg::bf16, BM, BK> a, tg::Tiled<const tg::bf16, BK, BN> b, tg::Tiled<float, BM, BN> c) {
  for (auto [i, j] : tg::tiles(c)) {
    auto sum = tg::accumulator<BM, BN>();
    for (int k = 0; k < tg::tile_count<1>(a); ++k) sum = tg::dot(tg::load(a, i, k), tg::load(b, k, j), sum);
    tg::store(c, i, j, sum);
  }
}
TG_KERNEL(Matmul, matmul, BM = 64, BN = 64, BK = 32);
