// A new user's first kernels, with every option at its default.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bench/case.hpp"
#include "bench/kernels/untuned.tg.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

void bias_gelu_residual_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add("untuned/bf16/bias_gelu_residual", bytes(6.0 * n), [=](Bench& bench) {
    auto &x = bench.normal<bf16>(n), &bias = bench.normal<bf16>(columns), &residual = bench.normal<bf16>(n);
    auto& out = bench.output<bf16>(n);
    const untuned::BiasGeluResidual<> kernel;
    const auto run = [&] {
      kernel(bench.stream, {cdiv(columns, kernel.constants.BLOCK), rows}, x.device, bias.device, residual.device,
             out.device, columns);
    };
    const auto expected = [&](int64_t i) {
      const double v = float(x.host[i]) + float(bias.host[i % columns]);
      const double inner = std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v);
      return float(residual.host[i]) + 0.5 * v * (1 + std::tanh(inner));
    };
    bench.measure(
        {.run = run, .check = [&] { check_elements(out.host, expected, {.relative = 1e-2, .absolute = 1e-4}); }});
  });
}

void quantise_rows_case(Cases& cases, int64_t rows, int64_t columns) {
  const int64_t n = rows * columns;
  cases.add("untuned/bf16/quantise_rows", bytes(3.0 * n), [=](Bench& bench) {
    auto& x = bench.normal<bf16>(n);
    auto& q = bench.output<std::int8_t>(n);
    auto& scales = bench.output<float>(rows);
    const untuned::QuantiseRows<> kernel;
    const auto scale = [&](int64_t row) {
      float peak = 0;
      for (const float value : x.host.subspan(row * columns, columns)) peak = std::max(peak, std::abs(value));
      return peak / 127;
    };
    const auto level = [&](int64_t i) { return std::nearbyint(float(x.host[i]) / scales.host[i / columns]); };
    // Division rounds correctly, so both are exact.
    const auto check = [&] {
      check_elements(scales.host, scale);
      check_elements(q.host, level);
    };
    bench.measure(
        {.run = [&] { kernel(bench.stream, rows, x.device, q.device, scales.device, columns); }, .check = check});
  });
}

void embedding_bag_case(Cases& cases, int64_t bags, int64_t bag_size, int64_t rows, int64_t width) {
  cases.add("untuned/f32/embedding_bag", bytes(4.0 * bags * (bag_size * width + bag_size + width)), [=](Bench& bench) {
    auto &table = bench.normal<float>(rows * width), &out = bench.output<float>(bags * width);
    auto& indices = bench.random<int>(bags * bag_size, [=](Random& source) { return source.below(rows); });
    const untuned::EmbeddingBag<> kernel;
    const auto reference = [&](int64_t bag, std::span<double> expected) {
      for (const int index : indices.host.subspan(bag * bag_size, bag_size)) {
        for (int64_t j = 0; j < width; ++j) expected[j] += table.host[index * width + j];
      }
    };
    bench.measure(
        {.run = [&] { kernel(bench.stream, bags, table.device, indices.device, out.device, bag_size, width); },
         .check = [&] { check_rows(out.host, width, reference, {.absolute = 1e-4}); }});
  });
}

void n_body_case(Cases& cases, int64_t n) {
  cases.add("untuned/f32/n_body", flops(20.0 * n * n), [=](Bench& bench) {
    constexpr float kSoftening = 0.01F;
    auto &x = bench.normal<float>(n), &y = bench.normal<float>(n), &z = bench.normal<float>(n);
    auto& mass = bench.random<float>(n, [](Random& source) { return source.uniform(); });
    auto &ax = bench.output<float>(n), &ay = bench.output<float>(n), &az = bench.output<float>(n);
    const untuned::NBody<> kernel;
    const auto run = [&] {
      kernel(bench.stream, cdiv(n, kernel.constants.TARGETS), x.device, y.device, z.device, mass.device, ax.device,
             ay.device, az.device, n, kSoftening);
    };
    const SampledRows reference(n, 3, [&](int64_t i, std::span<double> expected) {
      for (int64_t j = 0; j < n; ++j) {
        const std::array<double, 3> d = {x.host[j] - x.host[i], y.host[j] - y.host[i], z.host[j] - z.host[i]};
        const double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + kSoftening;
        for (int axis = 0; axis < 3; ++axis) expected[axis] += mass.host[j] * d[axis] / (squared * std::sqrt(squared));
      }
    });
    // One component may cancel, so each body's three are judged together.
    const auto check = [&] {
      std::vector<float> vectors;
      for (int64_t i = 0; i < n; ++i) vectors.insert(vectors.end(), {ax.host[i], ay.host[i], az.host[i]});
      reference.check<float>(vectors, 1e-3);
    };
    bench.measure({.run = run, .check = check});
  });
}

void blur_case(Cases& cases, int64_t height, int64_t width) {
  const int64_t n = height * width;
  cases.add("untuned/f32/blur", bytes(8.0 * n), [=](Bench& bench) {
    auto &in = bench.normal<float>(n), &out = bench.output<float>(n);
    const untuned::Blur<> kernel;
    const auto run = [&] {
      kernel(bench.stream, {cdiv(width, kernel.constants.COLUMNS), cdiv(height, kernel.constants.ROWS)}, in.device,
             out.device, height, width);
    };
    const auto expected = [&](int64_t at) {
      const int64_t i = at / width, j = at % width;
      double total = 0;
      for (int64_t y = std::max<int64_t>(i - 1, 0); y < std::min(i + 2, height); ++y) {
        for (int64_t x = std::max<int64_t>(j - 1, 0); x < std::min(j + 2, width); ++x) total += in.host[y * width + x];
      }
      return total / 9;
    };
    bench.measure({.run = run, .check = [&] { check_elements(out.host, expected, {.absolute = 1e-5}); }});
  });
}

const Registration kUntunedCases([](Cases& cases) {
  if (cases.small()) {
    bias_gelu_residual_case(cases, 7, 1531);
    quantise_rows_case(cases, 7, 1531);
    embedding_bag_case(cases, 13, 19, 1000, 101);
    n_body_case(cases, 203);
    blur_case(cases, 45, 71);
  } else {
    bias_gelu_residual_case(cases, 16384, 4096);
    quantise_rows_case(cases, 16384, 4096);
    embedding_bag_case(cases, 32768, 32, 1000000, 128);
    n_body_case(cases, 32768);
    blur_case(cases, 8192, 8192);
  }
});

}  // namespace
}  // namespace tegula::bench
