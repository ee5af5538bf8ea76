#include "kernels/guarded_rows.hpp"

namespace tegula::test {
namespace {

constexpr double kEpsilon = 1e-3;

/// Rows with a mean of 0 if `centred`, and a mean square of about 1.
struct Normalised {
  Doubles values, scales;

  Normalised(const Doubles& x, int columns, bool centred) {
    for (std::size_t first = 0; first < x.size(); first += columns) {
      double mean = 0, variance = 0;
      for (int j = 0; j < columns && centred; ++j) mean += x[first + j] / columns;
      for (int j = 0; j < columns; ++j) variance += std::pow(x[first + j] - mean, 2) / columns;
      scales.push_back(1 / std::sqrt(variance + kEpsilon));
      for (int j = 0; j < columns; ++j) values.push_back((x[first + j] - mean) * scales.back());
    }
  }
};

template <class T>
void check_norm(const Stream& stream, bool centred, int columns, const Tiling& tiling = {}) {
  CAPTURE(centred);
  CAPTURE(columns);
  constexpr int kRows = 7;
  const auto x = random_values<T>(kRows * columns, 1, 2, 6);
  const auto weight = random_values<T>(columns, 2), bias = random_values<T>(columns, 3);
  Doubles expected = Normalised(doubles(x), columns, centred).values;
  for (int k = 0; k < kRows * columns; ++k) {
    expected[k] = expected[k] * weight[k % columns] + (centred ? double(bias[k % columns]) : 0);
  }
  const Guarded data(stream, x);
  if (centred) {
    layer_norm(stream, data, Guarded(stream, weight), Guarded(stream, bias), data, kRows, columns, kEpsilon, tiling);
  } else {
    rms_norm(stream, data, Guarded(stream, weight), data, kRows, columns, kEpsilon, tiling);
  }
  check_close(data, expected, sizeof(T) == 2 ? 0.01 : 1);
}

TEST_CASE("layer norm and RMS norm, in place") {
  on_every_device([](const Stream& stream) {
    for (const bool centred : {true, false}) {
      for (const int columns : {0, 100, 20011}) check_norm<float>(stream, centred, columns);
      check_norm<bf16>(stream, centred, 4096);
    }
    check_norm<double>(stream, true, 1185);
  });
}

constexpr Tiling kInParts{.block = 128, .warps = 1, .programs = 7 * 5};

// Each array has a pitch of its own, and the rows drift, so that their parts have different means.
template <class T>
void check_strided_norms(const Stream& stream, int columns, int padding, const Tiling& tiling = {}) {
  CAPTURE(columns);
  constexpr int kRows = 7;
  auto x = random_values<T>(kRows * columns, 1, 2, 6);
  const auto added = random_values<T>(x.size(), 4), weight = random_values<T>(columns, 2);
  std::vector<T> sums;
  for (int k = 0; k < kRows * columns; ++k) {
    x[k] = T(x[k] + 8.0 * (k % columns) / columns);
    sums.push_back(T(x[k] + added[k]));
  }
  const auto expected = [&](const std::vector<T>& rows, bool centred) {
    Doubles y = Normalised(doubles(rows), columns, centred).values;
    for (int k = 0; k < kRows * columns; ++k) y[k] = (y[k] + (centred ? 1 : 0)) * weight[k % columns];
    return y;
  };
  const Guarded w(stream, weight);
  const GuardedRows in(stream, x, columns, columns + padding), residual(stream, added, columns, columns + 2 * padding);
  const GuardedRows sum(stream, x, columns, columns + 3 * padding), out(stream, x, columns, columns + 4 * padding);
  const double scale = sizeof(T) == 2 ? 0.01 : 1;
  layer_norm(stream, in.tensor(), w, w, out.tensor(), kEpsilon, tiling);
  out.check(expected(x, true), scale);
  rms_norm(stream, in.tensor(), residual.tensor(), w, sum.tensor(), out.tensor(), kEpsilon, tiling);
  sum.check(doubles(sums));
  out.check(expected(sums, false), scale);
  rms_norm(stream, in.tensor(), residual.tensor(), w, residual.tensor(), in.tensor(), kEpsilon, tiling);
  residual.check(doubles(sums));
  in.check(expected(sums, false), scale);
}

TEST_CASE("norms of strided rows, and RMS norm with a residual") {
  on_every_device([](const Stream& stream) {
    check_strided_norms<bf16>(stream, 4096, 16);
    check_strided_norms<float>(stream, 1185, 3, kInParts);
    if (is_simulator(stream)) return;
    check_strided_norms<float>(stream, 100, 1);
    check_strided_norms<float>(stream, 600, 1, kInParts);
    check_strided_norms<float>(stream, 20011, 5);
    if (stream.device().is_cuda()) check_strided_norms<bf16>(stream, 100000, 16);
  });
}

template <class T>
void check_backward(const Stream& stream, int rows, int columns, const Tiling& tiling = {}, int padding = 0) {
  CAPTURE(columns);
  const auto x = random_values<T>(rows * columns, 1, 2, 6), dy = random_values<T>(rows * columns, 2);
  const auto weight = random_values<T>(columns, 3);
  const Doubles normal = Normalised(doubles(x), columns, true).values;
  Doubles d_weight(columns), d_bias(columns);
  for (int k = 0; k < rows * columns; ++k) {
    d_weight[k % columns] += dy[k] * normal[k];
    d_bias[k % columns] += dy[k];
  }
  const GuardedRows in(stream, x, columns, columns + padding), gradient(stream, dy, columns, columns + 2 * padding);
  const Guarded<T> weight_gradient(stream, columns), bias_gradient(stream, columns);
  layer_norm_backward(stream, in.tensor(), Guarded(stream, weight), gradient.tensor(), gradient.tensor(),
                      weight_gradient, bias_gradient, kEpsilon, tiling);
  check_close(weight_gradient, d_weight, 1);
  check_close(bias_gradient, d_bias, 1);

  // The input's gradient, by central differences of the forward pass at the ends and middle of each row.
  const Doubles found = doubles(gradient.read());
  for (int i = 0; i < rows; ++i) {
    const auto loss = [&](int moved, double by) {
      Doubles row(x.begin() + i * columns, x.begin() + (i + 1) * columns);
      row[moved] += by;
      const Doubles y = Normalised(row, columns, true).values;
      double total = 0;
      for (int j = 0; j < columns; ++j) total += y[j] * weight[j] * dy[i * columns + j];
      return total;
    };
    for (const int j : {0, columns / 2, columns - 1}) {
      CHECK(std::abs(found[i * columns + j] - (loss(j, 1e-4) - loss(j, -1e-4)) / 2e-4) < kError<T>);
    }
  }
}

TEST_CASE("layer norm backward") {
  on_every_device([](const Stream& stream) {
    check_backward<float>(stream, 0, 10);
    check_backward<float>(stream, 77, 100, {.block = 512, .programs = 3}, 4);
    check_backward<bf16>(stream, 5, 2048);
    check_backward<float>(stream, 7, 1185, {.block = 512, .programs = 3}, 2);
  });
}

/// Each row is `centre`, plus and minus `spread` in turn, so its normal form is 1 and -1, or 0 with no spread.
template <class T>
void check_extreme_row(const Stream& stream, int columns, double centre, double spread, double epsilon) {
  INFO(columns << " columns of " << centre << " and " << spread);
  constexpr int kRows = 3;
  std::vector<T> x;
  Doubles normal, d_weight;
  for (int k = 0; k < kRows * columns; ++k) {
    const double sign = k % 2 == 0 ? 1 : -1;
    x.push_back(T(centre + sign * spread));
    normal.push_back(spread == 0 ? 0 : sign / std::sqrt(1 + epsilon / spread / spread));
    if (k < columns) d_weight.push_back(kRows * normal.back());
  }
  const Guarded<T> in(stream, x), ones(stream, std::vector<T>(x.size(), 1)), zeros(stream, std::vector<T>(columns, 0));
  const Guarded<T> out(stream, x.size()), weight_gradient(stream, columns), bias_gradient(stream, columns);
  layer_norm(stream, in, ones, zeros, out, kRows, columns, epsilon);
  check_close(out, normal);
  if (columns > 1000) {
    for (const int programs : {35, 300}) {
      layer_norm(stream, in, ones, zeros, out, kRows, columns, epsilon,
                 {.block = 128, .warps = 1, .programs = programs});
      check_close(out, normal);
    }
  }
  layer_norm_backward(stream, in, ones, ones, out, weight_gradient, bias_gradient, kRows, columns, epsilon);
  check_close(weight_gradient, d_weight);
  if (centre != 0) return;
  rms_norm(stream, in, ones, out, kRows, columns, epsilon);
  check_close(out, normal);
}

TEST_CASE("norms of rows that are constant, nearly so, vast or tiny") {
  on_every_device([](const Stream& stream) {
    for (const int columns : {768, 9000}) {
      for (const double centre : {18968.012, -3.3e30}) check_extreme_row<float>(stream, columns, centre, 0, 1e-5);
      check_extreme_row<float>(stream, columns, 18968.01171875, 0x1p-9, 1e-5);
      check_extreme_row<float>(stream, columns, 0, 1e30, 1e-5);
      check_extreme_row<float>(stream, columns, 0, 1e-30, 0);
    }
    check_extreme_row<double>(stream, 768, 1e15 / 7, 0, 1e-5);
    check_extreme_row<double>(stream, 768, 0, 1e200, 1e-5);
  });
}

TEST_CASE("a norm refuses an epsilon that it would lose") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<float>(4), w = stream.alloc<float>(4);
  for (const double epsilon : {-1e-5, 1e-50, double{NAN}}) {
    CHECK_ERROR(InvalidArgument, "`epsilon`", rms_norm(stream, x, w, x, 1, 4, epsilon));
  }
}

template <class T>
void check_recurrence(const Stream& stream, int rows, int steps) {
  CAPTURE(steps);
  const auto a = random_values<T>(rows * steps, 1, 0.8, 1), b = random_values<T>(rows * steps, 2);
  Doubles expected;
  for (int k = 0; k < rows * steps; ++k) expected.push_back((k % steps == 0 ? 0 : a[k] * expected.back()) + b[k]);
  const GuardedRows factors(stream, a, steps, steps + 16), h(stream, b, steps, steps + 32);
  linear_recurrence(stream, factors.tensor(), h.tensor(), h.tensor());
  h.check(expected, 1);
}

TEST_CASE("a linear recurrence carries its state from chunk to chunk") {
  on_every_device([](const Stream& stream) {
    for (const int steps : {0, 1, 100, 5003}) check_recurrence<float>(stream, 19, steps);
    check_recurrence<bf16>(stream, 3, 4096);
  });
}

TEST_CASE("a linear recurrence is right where products of its factors overflow or cancel") {
  constexpr int kSteps = 1024 + 512;
  const auto check_rows = [](const Stream& stream, const std::vector<float>& a, const std::vector<float>& b,
                             const Tiling& tiling) {
    Doubles expected;
    for (std::size_t k = 0; k < a.size(); ++k) {
      expected.push_back(static_cast<float>((k % kSteps == 0 ? 0 : a[k] * expected.back()) + b[k]));
    }
    const Guarded h(stream, b);
    linear_recurrence(stream, Guarded(stream, a), h, h, std::ssize(a) / kSteps, kSteps, tiling);
    check_close(h, expected);
  };
  on_every_device([&](const Stream& stream) {
    std::vector<float> a(5 * kSteps, 2), b(a.size());  // Row 0 stays 0.
    b[kSteps] = 0x1p-120F;                             // Row 1 is finite for 248 steps.
    std::fill_n(b.begin() + 2 * kSteps, kSteps, -1);   // Row 2 stays 1.
    b[2 * kSteps] = 1;
    std::fill_n(a.begin() + 3 * kSteps, kSteps, 0.5F);  // Row 3 stays infinite.
    b[3 * kSteps] = INFINITY;
    for (int t = 0; t < kSteps; ++t)
      a[4 * kSteps + t] = (t + 3) % 4 < 2 ? 0x1p-100F : 0x1p100F;  // Row 4 dips and returns.
    b[4 * kSteps] = 0x1p120F;
    check_rows(stream, a, b, {.block = 256, .warps = 2});
    a.resize(kSteps), b.resize(kSteps);
    check_rows(stream, a, b, {});
  });
}

}  // namespace
}  // namespace tegula::test
