#pragma once
#include <tegula/dsl.hpp>
using namespace tg;

/// With no STAGES the loop is a plain one.
template <int BM, int BN, int STAGES>
void sharing_product(Tiled<const bf16, BM, 32> a, Tiled<const bf16, 32, BN> b, Tiled<float, BM, BN> c) {
  const auto steps = tile_count<1>(a);
  if constexpr (STAGES == 0) {
    for (auto [i, j] : tiles(c)) {
      auto acc = zeros<float, BM, BN>();
      for (int k = 0; k < steps; ++k) acc += dot(load(a, i, k), load<multicast>(b, k, j));
      store(c, i, j, acc);
    }
  } else {
    auto operands = pipeline<STAGES>(
        tiles(c), steps, [&](auto i, auto j, int k) { return tuple(fetch(a, i, k), fetch<multicast>(b, k, j)); });
    for (auto [i, j] : tiles(c)) {
      auto acc = zeros<float, BM, BN>();
      for (auto [x, y] : operands) acc += dot(x, y);
      store(c, i, j, acc);
    }
  }
}
TG_KERNEL(SharingProduct, sharing_product, BM = 64, BN = 64, STAGES = 3);

/// A cluster's programs share out K. Each then stores some of the rows.
template <int BM, int BN>
void split_product(Tiled<const bf16, BM, 32> a, Tiled<const bf16, 32, BN> b, float* c, int* steps_taken) {
  const auto i = program_id(0), j = program_id(1);
  auto acc = zeros<float, BM, BN>();
  int steps = 0;
  for (int k = cluster_rank(); k < tile_count<1>(a); k += cluster_size(), ++steps)
    acc += dot(load(a, i, k), load(b, k, j));
  auto row = column(i * BM + arange<0, BM>());
  auto at = j * BN + arange<0, BN>();
  auto mine = row < extent<0>(a) && row % cluster_size() == cluster_rank();
  store(c + row * extent<1>(b) + at, cluster_sum(acc), mine && at < extent<1>(b));
  store(steps_taken + i * num_programs(1) + j, cluster_sum(steps));
}
TG_KERNEL(SplitProduct, split_product, BM = 64, BN = 128);

/// A cluster to a row.
template <int BLOCK>
void spread_softmax(const float* in, float* out, int columns) {
  const auto row = program_id(1) * columns;
  auto i = cluster_rank() * (BLOCK / cluster_size()) + arange<0, BLOCK / cluster_size()>();
  auto x = load(in + row + i, i < columns, -infinity<float>);
  auto weights = exp(x - cluster_max(max(x)));
  store(out + row + i, weights / cluster_sum(sum(weights)), i < columns);
}
TG_KERNEL(SpreadSoftmax, spread_softmax, BLOCK = 2048);
