// Small array operations, each one call of `transform` or `transform_reduce`.
#include <algorithm>
#include <cmath>
#include <tegula/kernels.hpp>

#include "bench/case.hpp"
#include "bench/host_timing.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

constexpr Tolerance kOfFloat = {.relative = 1e-5, .absolute = 1e-5}, kOfBf16 = {.relative = 1e-2, .absolute = 1e-5};

struct Extents {
  [[nodiscard]] int64_t count() const { return rows * columns; }
  int64_t rows, columns;
};

template <class T, class Expected>
Workload workload(std::function<void()> run, const Array<T>& out, Expected expected, Tolerance tolerance) {
  return {.run = std::move(run), .check = [=, &out] { check_elements(out.host, expected, tolerance); }};
}

Workload axpy_sin(Bench& bench, Extents size) {
  const int64_t n = size.count();
  auto &x = bench.normal<float>(n), &y = bench.normal<float>(n), &out = bench.output<float>(n);
  const auto f = TG_LAMBDA((auto x, auto y, float a) { return a * x + sin(y); });
  return workload([&, f] { transform(bench.stream, f, out.device, x.device, y.device, 2.5F); }, out,
                  [&](int64_t i) { return 2.5 * x.host[i] + std::sin(y.host[i]); }, kOfFloat);
}

Workload bias_relu(Bench& bench, Extents size) {
  auto &x = bench.normal<bf16>(size.count()), &bias = bench.normal<bf16>(size.columns);
  auto& out = bench.output<bf16>(size.count());
  const auto f = TG_LAMBDA((auto x, auto bias) { return max(x + bias, 0); });
  const Tensor matrix(x.device, {size.rows, size.columns});
  return workload(
      [&, f, matrix] { transform(bench.stream, f, out.device, matrix, bias.device); }, out,
      [&, size](int64_t i) { return std::max(float(x.host[i]) + float(bias.host[i % size.columns]), 0.0F); }, kOfBf16);
}

Workload scale_rows(Bench& bench, Extents size) {
  auto &x = bench.normal<float>(size.count()), &scales = bench.normal<float>(size.rows);
  auto& out = bench.output<float>(size.count());
  const auto f = TG_LAMBDA((auto x, auto scale) { return x * scale; });
  const Tensor matrix(x.device, {size.rows, size.columns}), column(scales.device, {size.rows, 1});
  return workload([&, f, matrix, column] { transform(bench.stream, f, out.device, matrix, column); }, out,
                  [&, size](int64_t i) { return x.host[i] * scales.host[i / size.columns]; }, kOfFloat);
}

Workload outer(Bench& bench, Extents size) {
  auto &a = bench.normal<float>(size.rows), &b = bench.normal<float>(size.columns);
  auto& out = bench.output<float>(size.count());
  const auto f = TG_LAMBDA((auto a, auto b) { return exp(-(a - b) * (a - b)); });
  const Tensor column(a.device, {size.rows, 1});
  const auto expected = [&, size](int64_t i) {
    return std::exp(-std::pow(a.host[i / size.columns] - b.host[i % size.columns], 2));
  };
  return workload([&, f, column] { transform(bench.stream, f, out.device, column, b.device); }, out, expected,
                  kOfFloat);
}

Workload strided(Bench& bench, Extents size) {
  const int64_t n = size.count();
  auto &x = bench.normal<float>(2 * n), &out = bench.output<float>(n);
  const auto f = TG_LAMBDA((auto even, auto odd) { return even * odd; });
  const Tensor even(x.device, {n}, {2}), odd(x.device.subspan(1), {n}, {2});
  return workload([&, f, even, odd] { transform(bench.stream, f, out.device, even, odd); }, out,
                  [&](int64_t i) { return x.host[2 * i] * x.host[2 * i + 1]; }, kOfFloat);
}

Workload transposed(Bench& bench, Extents size) {
  const int64_t n = size.count();
  auto &a = bench.normal<float>(n), &b = bench.normal<float>(n), &out = bench.output<float>(n);
  const auto f = TG_LAMBDA((auto a, auto b) { return a + b; });
  const Tensor left(a.device, {size.rows, size.columns}), right(b.device, {size.columns, size.rows});
  return workload([&, f, left, right] { transform(bench.stream, f, out.device, left, right.transposed()); }, out,
                  [&, size](int64_t i) { return a.host[i] + b.host[i % size.columns * size.rows + i / size.columns]; },
                  kOfFloat);
}

Workload mixed_types(Bench& bench, Extents size) {
  const int64_t n = size.count();
  auto& q = bench.random<std::int8_t>(n, [](Random& source) { return source.bits(); });
  auto& offset = bench.normal<f16>(n);
  auto& out = bench.output<bf16>(n);
  const auto f = TG_LAMBDA((auto q, auto offset, float scale) { return q * scale + offset; });
  return workload([&, f] { transform(bench.stream, f, out.device, q.device, offset.device, 0.125F); }, out,
                  [&](int64_t i) { return q.host[i] * 0.125 + float(offset.host[i]); }, kOfBf16);
}

Workload to_polar(Bench& bench, Extents size) {
  const int64_t n = size.count();
  auto &x = bench.normal<float>(n), &y = bench.normal<float>(n);
  auto &length = bench.output<float>(n), &angle = bench.output<float>(n);
  const auto f = TG_LAMBDA((auto x, auto y) { return tuple(hypot(x, y), atan2(y, x)); });
  const auto length_of = [&](int64_t i) { return std::hypot(x.host[i], y.host[i]); };
  const auto angle_of = [&](int64_t i) { return std::atan2(y.host[i], x.host[i]); };
  return {.run = [&, f] { transform(bench.stream, f, std::tie(length.device, angle.device), x.device, y.device); },
          .check =
              [=, &length, &angle] {
                check_elements(length.host, length_of, kOfFloat);
                check_elements(angle.host, angle_of, kOfFloat);
              }};
}

Workload dot_product(Bench& bench, Extents size) {
  const auto draw = [](Random& source) { return source.uniform(); };
  auto &x = bench.random<float>(size.count(), draw), &y = bench.random<float>(size.count(), draw);
  auto& total = bench.output<float>(1);
  const auto f = TG_LAMBDA((auto x, auto y) { return x * y; });
  double expected = 0;
  for (int64_t i = 0; i < size.count(); ++i) expected += double(x.host[i]) * y.host[i];
  return workload([&, f] { transform_reduce(bench.stream, f, plus, total.device, x.device, y.device); }, total,
                  [=](int64_t) { return expected; }, kOfFloat);
}

Workload row_squares(Bench& bench, Extents size) {
  auto& x = bench.normal<bf16>(size.count());
  auto& out = bench.output<float>(size.rows);
  const auto f = TG_LAMBDA((auto x) { return x * x; });
  const Tensor matrix(x.device, {size.rows, size.columns});
  const auto expected = [&, size](int64_t row) {
    double total = 0;
    for (const float value : x.host.subspan(row * size.columns, size.columns)) total += double(value) * value;
    return total;
  };
  return workload([&, f, matrix] { transform_reduce(bench.stream, f, plus, Along{1}, out.device, matrix); }, out,
                  expected, kOfFloat);
}

Workload column_peaks(Bench& bench, Extents size) {
  auto &x = bench.normal<float>(size.count()), &out = bench.output<float>(size.columns);
  const auto f = TG_LAMBDA((auto x) { return abs(x); });
  const Tensor matrix(x.device, {size.rows, size.columns});
  std::vector<float> peaks(size.columns);
  for (int64_t i = 0; i < size.count(); ++i)
    peaks[i % size.columns] = std::max(peaks[i % size.columns], std::abs(x.host[i]));
  return workload([&, f, matrix] { transform_reduce(bench.stream, f, maximum, Along{0}, out.device, matrix); }, out,
                  [peaks](int64_t j) { return peaks[j]; }, {});
}

// Each row is an image of interleaved colours.
Workload to_planes(Bench& bench, Extents size) {
  const int64_t pixels = size.columns / 3;
  auto& x = bench.random<std::uint8_t>(size.count(), [](Random& source) { return source.bits(); });
  auto &means = bench.normal<float>(3), &out = bench.output<float>(size.count());
  const auto f = TG_LAMBDA((auto x, auto mean) { return x * (1 / 255.0F) - mean; });
  const Tensor images(x.device, {size.rows, pixels, 3});
  const Tensor column(means.device, {3, 1});
  const auto expected = [&, pixels](int64_t i) {
    const int64_t colour = i / pixels % 3;
    return x.host[(i / pixels / 3 * pixels + i % pixels) * 3 + colour] / 255.0 - means.host[colour];
  };
  return workload([&, f, images, column] { transform(bench.stream, f, out.device, images.transposed(), column); }, out,
                  expected, kOfFloat);
}

struct OneLiner {
  const char* name;
  Workload (*pose)(Bench&, Extents);
  Extents size;
  double bytes_an_element;
};

constexpr OneLiner kOneLiners[] = {
    {"f32/axpy_sin", axpy_sin, {1, 1 << 26}, 12},
    {"bf16/bias_relu", bias_relu, {16384, 4096}, 4},
    {"f32/scale_rows", scale_rows, {12000, 5001}, 8},
    {"f32/outer", outer, {8192, 8192}, 4},
    {"f32/strided", strided, {1, 1 << 25}, 12},
    {"f32/transposed", transposed, {8192, 6000}, 12},
    {"bf16/mixed_types", mixed_types, {1, (1 << 26) + 3}, 5},
    {"f32/to_polar", to_polar, {1, 1 << 25}, 16},
    {"f32/dot_product", dot_product, {1, 1 << 26}, 8},
    {"bf16/row_squares", row_squares, {32768, 2048}, 2},
    {"f32/column_peaks", column_peaks, {16384, 4096}, 4},
    {"f32/to_planes", to_planes, {64, int64_t{512} * 512 * 3}, 5},
};

void time_first_result(Bench& bench) {
  const Workload first = axpy_sin(bench, {1, 1024});
  bench.stream.sync();
  const double microseconds = host_microseconds([&] {
    first.run();
    bench.stream.sync();
  });
  bench.verify(first.run, first.check);
  bench.report(microseconds);
}

const Registration kOneLinerCases([](Cases& cases) {
  for (const OneLiner& each : kOneLiners) {
    const Extents size = cases.small() ? Extents{7, 1533} : each.size;
    cases.add(std::string("one_liner/") + each.name, bytes(each.bytes_an_element * size.count()),
              [=](Bench& bench) { bench.measure(each.pose(bench, size)); });
  }
  cases.add("one_liner_first/axpy_sin", {}, time_first_result, Process::EmptyCache);
});

}  // namespace
}  // namespace tegula::bench
