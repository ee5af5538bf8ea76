#include "kernels/arrays.hpp"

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

template <class T>
void check_backward(const Stream& stream, int rows, int columns, const Tiling& tiling = {}) {
  CAPTURE(columns);
  const auto x = random_values<T>(rows * columns, 1, 2, 6), dy = random_values<T>(rows * columns, 2);
  const auto weight = random_values<T>(columns, 3);
  const Doubles normal = Normalised(doubles(x), columns, true).values;
  Doubles d_weight(columns), d_bias(columns);
  for (int k = 0; k < rows * columns; ++k) {
    d_weight[k % columns] += dy[k] * normal[k];
    d_bias[k % columns] += dy[k];
  }
  const Guarded gradient(stream, dy);
  const Guarded<T> weight_gradient(stream, columns), bias_gradient(stream, columns);
  layer_norm_backward(stream, Guarded(stream, x), Guarded(stream, weight), gradient, gradient, weight_gradient,
                      bias_gradient, rows, columns, kEpsilon, tiling);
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
    check_backward<float>(stream, 77, 100, {.block = 512, .programs = 3});
    check_backward<bf16>(stream, 5, 2048);
    check_backward<float>(stream, 7, 1185, {.block = 512, .programs = 3});
  });
}

template <class T>
void check_recurrence(const Stream& stream, int rows, int steps) {
  CAPTURE(steps);
  const auto a = random_values<T>(rows * steps, 1, 0.8, 1), b = random_values<T>(rows * steps, 2);
  Doubles expected;
  for (int k = 0; k < rows * steps; ++k) expected.push_back((k % steps == 0 ? 0 : a[k] * expected.back()) + b[k]);
  const Guarded h(stream, b);
  linear_recurrence(stream, Guarded(stream, a), h, h, rows, steps);
  check_close(h, expected, 1);
}

TEST_CASE("a linear recurrence carries its state from chunk to chunk") {
  on_every_device([](const Stream& stream) {
    for (const int steps : {0, 1, 100, 5003}) check_recurrence<float>(stream, 19, steps);
    check_recurrence<bf16>(stream, 3, 4096);
  });
}

}  // namespace
}  // namespace tegula::test
