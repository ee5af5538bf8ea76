// Add, SwiGLU, sums, transpose and threshold.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tegula/kernels/basics.hpp>

#include "bench/cases/tiled.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

/// One vector of 16 bytes a thread, or two.
template <class T>
std::vector<Tiling> lanewise_tilings() {
  constexpr int kPerWarp = 32 * 16 / sizeof(T);
  return {{4 * kPerWarp, 4}, {8 * kPerWarp, 8}, {32 * kPerWarp, 32}, {16 * kPerWarp, 8}};
}

template <class T>
void add_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("add/{}/{}", dtype<T>(), n), bytes(3.0 * n * sizeof(T)), [n](Bench& bench) {
    auto &a = bench.normal<T>(n), &b = bench.normal<T>(n), &out = bench.output<T>(n);
    measure_tiled(
        bench, [&](const Tiling& tiling) { add(bench.stream, a.device, b.device, out.device, n, tiling); },
        [&] { check_elements(out.host, [&](int64_t i) { return T(a.host[i] + b.host[i]); }); }, lanewise_tilings<T>());
  });
}

void swiglu_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add(fmt::format("swiglu/bf16/{}x{}", rows, columns), bytes(6.0 * n), [n](Bench& bench) {
    auto &gate = bench.normal<bf16>(n), &up = bench.normal<bf16>(n), &out = bench.output<bf16>(n);
    const auto expected = [&](int64_t i) { return gate.host[i] / (1 + std::exp(-gate.host[i])) * up.host[i]; };
    measure_tiled(
        bench, [&](const Tiling& tiling) { swiglu(bench.stream, gate.device, up.device, out.device, n, tiling); },
        [&] { check_elements(out.host, expected, {.relative = 1e-2}); }, lanewise_tilings<bf16>());
  });
}

void sum_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("sum/f32/{}", n), bytes(4.0 * n), [n](Bench& bench) {
    auto &in = bench.random<float>(n, [](Random&source) { return source.uniform(); }), &total = bench.output<float>(1);
    const double expected = std::accumulate(in.host.begin(), in.host.end(), 0.0);
    std::vector<Tiling> tilings;
    for (const int programs : {4096, 8192}) {
      for (const auto& [block, warps] : {std::pair(8192, 16), {16384, 32}, {16384, 16}}) {
        tilings.push_back({.block = block, .warps = warps, .loads = evict_first, .programs = programs});
      }
    }
    measure_tiled(
        bench, [&](const Tiling& tiling) { sum(bench.stream, in.device, total.device, n, tiling); },
        [&] { check_elements(total.host, [&](int64_t) { return expected; }, {.relative = 1e-5}); }, tilings);
  });
}

void scan_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("scan/i32/{}", n), bytes(8.0 * n), [n](Bench& bench) {
    auto &in = bench.random<int>(n, [](Random&source) { return source.below(16); }), &out = bench.output<int>(n);
    // Each difference is right only if every sum is. Unsigned, because sums of ten times the size wrap.
    const auto expected = [&](int64_t i) { return int(unsigned(i == 0 ? 0 : out.host[i - 1]) + in.host[i]); };
    const std::vector<Tiling> tilings{{4096, 2}, {8192, 2}, {8192, 4}, {16384, 4}, {16384, 8}};
    measure_tiled(
        bench, [&](const Tiling& tiling) { inclusive_sum(bench.stream, in.device, out.device, n, tiling); },
        [&] { check_elements(out.host, expected); }, tilings);
  });
}

void transpose_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add(fmt::format("transpose/f32/{}x{}", rows, columns), bytes(8.0 * n), [=](Bench& bench) {
    auto &in = bench.normal<float>(n), &out = bench.output<float>(n);
    const std::vector<Tiling> tilings{{.block = 8192, .warps = 8, .width = 128},
                                      {.block = 8192, .warps = 8, .width = 64},
                                      {.block = 4096, .warps = 8, .width = 64},
                                      {.block = 4096, .warps = 4, .width = 64}};
    measure_tiled(
        bench, [&](const Tiling& tiling) { transpose(bench.stream, in.device, out.device, rows, columns, tiling); },
        [&] { check_elements(out.host, [&](int64_t k) { return in.host[k % rows * columns + k / rows]; }); }, tilings);
  });
}

void threshold_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add(fmt::format("threshold/f32/{}x{}", rows, columns), bytes(5.0 * n), [=](Bench& bench) {
    constexpr float kLevel = 0.5F;
    auto& image = bench.random<float>(n, [](Random& source) { return source.uniform(); });
    auto& mask = bench.output<std::uint8_t>(n);
    auto& counts = bench.output<int>(rows);
    const auto run = [&](const Tiling& tiling) {
      threshold(bench.stream, image.device, kLevel, mask.device, counts.device, rows, columns, tiling);
    };
    const auto count_row = [&](int64_t row, std::span<double> expected) {
      expected[0] = static_cast<double>(std::ranges::count(mask.host.subspan(row * columns, columns), 1));
    };
    const auto check = [&] {
      check_elements(mask.host, [&](int64_t i) { return image.host[i] >= kLevel; });
      check_rows(counts.host, 1, count_row, {});
    };
    measure_tiled(bench, run, check, {{8192, 16}, {8192, 8}});
  });
}

const Registration kBasicsCases([](Cases& cases) {
  const auto size = [&](int64_t full, int64_t small) { return cases.small() ? small : full; };
  for (const int64_t n : cases.sizes<int64_t>({16777216, 67108864}, {10007})) add_case<float>(cases, n);
  add_case<bf16>(cases, size(67108867, 10007));
  swiglu_case(cases, size(8192, 9), size(11008, 1100));
  sum_case(cases, size(67108864, 100003));
  scan_case(cases, size(67108864, 100003));
  transpose_case(cases, size(8192, 100), size(8192, 130));
  threshold_case(cases, size(8192, 20), size(8192, 1000));
});

}  // namespace
}  // namespace tegula::bench
