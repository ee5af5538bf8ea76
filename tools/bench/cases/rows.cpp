// Softmax, cross-entropy and the norms.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <tegula/kernels/rows.hpp>

#include "bench/cases/tiled.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

/// The sum of exp(x) for each row. The inputs are standard normal, so nothing overflows.
template <class T>
std::vector<double> totals_of(std::span<const T> in, int64_t rows, int64_t columns) {
  std::vector<double> totals(rows);
  const auto add_up = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      double total = 0;
      for (const float x : in.subspan(row * columns, columns)) total += std::exp(x);
      totals[row] = total;
    }
  };
  parallel_for(rows, add_up, 8);
  return totals;
}

/// Tiles of one row, with 16, 32 and 64 lanes a thread.
std::vector<Tiling> whole_row_tilings(int64_t columns) {
  const int width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(columns)));
  std::vector<Tiling> all;
  for (const int per_warp : {512, 1024, 2048}) {
    if (per_warp <= width) all.push_back({.block = width, .warps = width / per_warp});
  }
  return all;
}

std::vector<Tiling> chunked_tilings() {
  std::vector<Tiling> all;
  for (const auto& [block, warps] : {std::pair(16384, 16), {32768, 32}, {32768, 16}, {16384, 8}}) {
    all.push_back({.block = block, .warps = warps, .stores = evict_first});
  }
  return all;
}

template <class T>
void softmax_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add(fmt::format("softmax/{}/{}x{}", dtype<T>(), rows, columns), bytes(2.0 * n * sizeof(T)), [=](Bench& bench) {
    auto &in = bench.normal<T>(n), &out = bench.output<T>(n);
    const std::vector<double> totals = totals_of(in.host, rows, columns);
    const auto reference = [&](int64_t row, std::span<double> expected) {
      for (int64_t j = 0; j < columns; ++j) expected[j] = std::exp(float(in.host[row * columns + j])) / totals[row];
    };
    measure_tiled(
        bench, [&](const Tiling& tiling) { softmax(bench.stream, in.device, out.device, rows, columns, tiling); },
        [&] { check_rows(out.host, columns, reference, {.relative = sizeof(T) == 2 ? 1e-2 : 1e-5}); },
        columns <= 8192 ? whole_row_tilings(columns) : chunked_tilings());
  });
}

void cross_entropy_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add(fmt::format("cross_entropy/bf16/{}x{}", rows, columns), bytes(4.0 * n), [=](Bench& bench) {
    auto &logits = bench.normal<bf16>(n), &gradient = bench.output<bf16>(n);
    auto& labels = bench.random<int>(rows, [=](Random& source) { return source.below(columns); });
    auto& losses = bench.output<float>(rows);
    const std::vector<double> totals = totals_of(logits.host, rows, columns);
    const auto run = [&](const Tiling& tiling) {
      cross_entropy(bench.stream, logits.device, labels.device, losses.device, gradient.device, rows, columns, tiling);
    };
    const auto loss = [&](int64_t i) { return std::log(totals[i]) - logits.host[i * columns + labels.host[i]]; };
    const auto slope = [&](int64_t i, std::span<double> expected) {
      for (int64_t j = 0; j < columns; ++j) expected[j] = std::exp(float(logits.host[i * columns + j])) / totals[i];
      expected[labels.host[i]] -= 1;
    };
    const auto check = [&] {
      check_elements(losses.host, loss, {.relative = 1e-5});
      check_rows(gradient.host, columns, slope, {.relative = 1e-2});
    };
    measure_tiled(bench, run, check, chunked_tilings());
  });
}

void norm_case(Cases& cases, bool centred, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  const char* family = centred ? "layer_norm" : "rms_norm";
  cases.add(fmt::format("{}/bf16/{}x{}", family, rows, columns), bytes(4.0 * n), [=](Bench& bench) {
    constexpr double kEpsilon = 1e-5;
    auto &in = bench.normal<bf16>(n), &out = bench.output<bf16>(n);
    auto &weight = bench.normal<bf16>(columns), &bias = bench.normal<bf16>(columns);
    const auto run = [&](const Tiling& tiling) {
      if (!centred)
        return rms_norm(bench.stream, in.device, weight.device, out.device, rows, columns, kEpsilon, tiling);
      layer_norm(bench.stream, in.device, weight.device, bias.device, out.device, rows, columns, kEpsilon, tiling);
    };
    const auto reference = [&](int64_t row, std::span<double> expected) {
      const auto x = in.host.subspan(row * columns, columns);
      const auto length = static_cast<double>(columns);
      double mean = 0, squares = 0;
      for (const float value : x) mean += centred ? value / length : 0;
      for (const float value : x) squares += (value - mean) * (value - mean);
      const double scale = 1 / std::sqrt(squares / length + kEpsilon);
      for (int64_t j = 0; j < columns; ++j) {
        expected[j] = (x[j] - mean) * scale * weight.host[j] + (centred ? float(bias.host[j]) : 0);
      }
    };
    measure_tiled(
        bench, run, [&] { check_rows(out.host, columns, reference, {.relative = 1e-2, .absolute = 1e-4}); },
        columns <= 8192 ? whole_row_tilings(columns) : chunked_tilings());
  });
}

struct Size {
  int64_t rows, columns;
};

const Registration kRowsCases([](Cases& cases) {
  for (const Size size :
       cases.sizes<Size>({{16384, 1024}, {4096, 4096}, {4096, 4093}, {2048, 32768}, {2048, 50257}, {8, 128256}},
                         {{16, 1021}, {3, 20011}})) {
    softmax_case<bf16>(cases, size.rows, size.columns);
  }
  for (const Size size : cases.sizes<Size>({{4096, 4096}, {1, 4194304}}, {{16, 256}})) {
    softmax_case<float>(cases, size.rows, size.columns);
  }
  for (const Size size : cases.sizes<Size>({{4096, 128256}}, {{4, 5003}})) {
    cross_entropy_case(cases, size.rows, size.columns);
  }
  for (const Size size : cases.sizes<Size>({{16384, 4096}}, {{16, 1000}})) {
    norm_case(cases, true, size.rows, size.columns);
    norm_case(cases, false, size.rows, size.columns);
  }
  if (!cases.small()) norm_case(cases, true, 8, 1048576);
});

}  // namespace
}  // namespace tegula::bench
