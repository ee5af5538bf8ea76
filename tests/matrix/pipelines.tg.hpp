// Kernels for a tensor's far indices, and for the lives of pipelines.
#pragma once
#include <tegula/dsl.hpp>

namespace pipelines {

using namespace tg;

inline void read_tile(Tiled<const float, 1, 16, 32> x, float* sums, int64_t layer, int64_t i, int64_t j) {
  for (auto tile : pipeline<2>(1, [&](int) { return fetch(x, layer, i, j); })) store(sums, sum(tile));
  for (auto tile : pipeline<2>(1, [&](int) { return fetch(x[layer], i, j); })) store(sums + 1, sum(tile));
  store(sums + 2, sum(load(x, layer, i, j)));
  store(sums + 3, sum(load(x[layer], i, j)));
}
TG_KERNEL(ReadTile, read_tile);

inline void write_tile(Tiled<float, 1, 64, 32> x, int64_t layer, int64_t i, int64_t j) {
  store(x[layer], i, j, accumulator<64, 32>() + 1);
  atomic_add(x[layer], i, j, accumulator<64, 32>() + 2);
  atomic_add(x, layer, i, j, full<float, 1, 64, 32>(4));
}
TG_KERNEL(WriteTile, write_tile);

inline void count_steps(Tiled<const float, 16, 32> x, int* count, int64_t steps) {
  int seen = 0;
  for ([[maybe_unused]] auto tile : pipeline<2>(steps, [&](int) { return fetch(x, 0, 0); })) {
    if (++seen == 5) break;
  }
  store(count, seen);
}
TG_KERNEL(CountSteps, count_steps);

inline void last_of_the_first_tiles(Tiled<const float, 1, 8> x, int64_t* place) {
  int left = 5;
  for (auto [i, j] : tiles(x)) {
    store(place + arange<0, 2>(), join(i, j));
    if (--left == 0) break;
  }
}
TG_KERNEL(LastOfTheFirstTiles, last_of_the_first_tiles);

/// Each kind of ring follows each kind, and some loops are left early. A tile is 32 KiB.
inline void one_after_another(Tiled<const float, 128, 64> x, const float* same, float* sums, int stop) {
  const auto lanes = same + column(arange<0, 128>()) * 64 + arange<0, 64>();
  const auto total = [&](auto& steps, int last) {
    float so_far = 0;
    for (auto tile : steps) {
      so_far += sum(tile);
      if (steps.step() == last) break;
    }
    store(sums++, so_far);
  };
  auto first = pipeline<3>(6, [&](int k) { return fetch(x, k, 0); });
  total(first, stop);
  auto second = pipeline<2>(6, [&](int k) { return fetch(x, k, 0); });
  total(second, -1);
  auto third = pipeline<4>(6, [&](int k) { return fetch(lanes + k * 8192); });
  total(third, stop);
  auto fourth = pipeline<2>(6, [&](int k) { return fetch(lanes + k * 8192); });
  total(fourth, -1);
  auto fifth = pipeline<3>(6, [&](int k) { return fetch(x, k, 0); });
  total(fifth, -1);
}
TG_KERNEL(OneAfterAnother, one_after_another);

/// Two rings take turns inside the loop of a third, and are left early or looped over again.
template <int OUTER>
void nested(Tiled<const float, 64, 64> x, float* sums, int stop) {
  const auto source = [&](int k) { return fetch(x, k, 0); };
  for (auto outer : pipeline<OUTER>(2, source)) {
    float total = 0;
    auto twice = pipeline<3>(4, source);
    for (auto tile : twice) {
      total += sum(tile * outer);
      if (twice.step() == stop) break;
    }
    for (auto tile : pipeline<4>(5, source)) total += sum(tile * outer);
    for (auto tile : twice) total += sum(tile * outer);
    store(sums++, total);
  }
}
TG_KERNEL(Nested, nested, OUTER = 2);

/// The second has started to load before the first's loop.
inline void both_begun(Tiled<const float, 64, 64> x, float* sums) {
  auto first = pipeline<2>(3, [&](int k) { return fetch(x, k, 0); });
  auto second = pipeline<3>(2, [&](int k) { return fetch(x, 3 + k, 0); });
  for (auto tile : first) store(sums++, sum(tile));
  for (auto tile : second) store(sums++, sum(tile));
}
TG_KERNEL(BothBegun, both_begun);

/// Step k of round r multiplies its two tiles in the way that ways[8 r + k] names.
template <int STAGES>
void changing_products(const f16* x, const int* ways, float* sums) {
  const auto lanes = column(arange<0, 32>()) * 32 + arange<0, 32>();
  auto steps = pipeline<STAGES>(
      8, [&](int k) { return tuple(fetch(x + k * 2048 + lanes), fetch(x + k * 2048 + 1024 + lanes)); });
  for (int round = 0; round < 4; ++round) {
    auto acc = accumulator<32, 32>();
    for (auto [a, b] : steps) {
      const int way = load(ways + 8 * round + steps.step());
      if ((way & 1) != 0) acc = dot(a, b, acc);
      if ((way & 2) != 0) acc = dot(b, a, acc);
      if ((way & 4) != 0) acc = dot(a, trans(b), acc);
      if ((way & 8) != 0) acc = dot(a, a, acc);
      if ((way & 16) != 0) break;
    }
    store(sums + round * 1024 + lanes, acc);
  }
}
TG_KERNEL(ChangingProducts, changing_products, STAGES = 4);

}  // namespace pipelines
