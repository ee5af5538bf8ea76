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

}  // namespace
}  // namespace tegula::test
