#include <limits>

#include "kernels/guarded_rows.hpp"

namespace tegula::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// log(sum(exp(row))), less the row's maximum, and that maximum.
std::pair<double, double> log_total_and_peak(const double* row, int columns) {
  const double peak = *std::max_element(row, row + columns);
  double total = 0;
  for (int j = 0; j < columns; ++j) total += std::exp(row[j] - peak);
  return {std::log(total), peak};
}

Doubles plain_softmax(const Doubles& x, int columns) {
  Doubles result;
  for (std::size_t first = 0; first < x.size(); first += columns) {
    const auto [log_total, peak] = log_total_and_peak(&x[first], columns);
    for (int j = 0; j < columns; ++j)
      result.push_back(peak == -kInfinity ? 0 : std::exp(x[first + j] - peak - log_total));
  }
  return result;
}

/// Random rows, but that row 1 is all minus infinity, row 2 starts with three quarters of that, row 3 is far from 0,
/// and row 4 has a NaN. Nine rows start at every offset within a vector.
template <class T>
void check_softmax(const Stream& stream, int columns, const Tiling& tiling = {}, int skew = 0) {
  CAPTURE(columns);
  constexpr int kRows = 9;
  auto values = random_values<T>(kRows * columns, columns, -4, 4);
  std::fill_n(values.begin() + columns, columns + columns * 3 / 4, T(-kInfinity));
  for (int j = 0; j < columns; ++j) values[3 * columns + j] = T(values[3 * columns + j] - 10000);
  if (columns > 0) values[4 * columns + columns / 2] = T(std::nan(""));
  const Guarded data(stream, values, skew);
  softmax(stream, data, data, kRows, columns, tiling);
  check_close(data, plain_softmax(doubles(values), columns), std::is_same_v<T, f16> ? 1e-4 : 0);
}

TEST_CASE("softmax of rows that a tile holds") {
  on_every_device([](const Stream& stream) {
    for (const int columns : {0, 1, 100, 1024}) check_softmax<float>(stream, columns);
    check_softmax<f16>(stream, 4096);
    check_softmax<double>(stream, 100);
  });
}

TEST_CASE("softmax of rows that are no whole number of vectors") {
  on_every_device([](const Stream& stream) {
    for (const int columns : {1185, 2047}) check_softmax<bf16>(stream, columns);
    check_softmax<float>(stream, 1185, {}, 1);
  });
}

TEST_CASE("softmax of rows that are read in chunks") {
  on_every_device([](const Stream& stream) {
    check_softmax<bf16>(stream, 50257);
    check_softmax<float>(stream, 32768);
    for (const int columns : {17, 19, 100}) check_softmax<bf16>(stream, columns, {.block = 16, .warps = 1});
  });
}

TEST_CASE("softmax of rows that are cut into parts") {
  on_every_device([](const Stream& stream) {
    // Parts of one chunk and of several, and a last part that takes in a few more columns.
    for (const int columns : {64 * 5 + 17, 64 * 3 + 5, 2001})
      check_softmax<bf16>(stream, columns, {.block = 64, .warps = 1, .programs = 9 * 6});
    if (!stream.device().is_cuda()) return;
    for (const int columns : {32768, 128256, 4096 * 600 + 3}) check_softmax<float>(stream, columns);
  });
}

template <class T>
void check_strided_softmax(const Stream& stream, int columns, int in_pitch, int out_pitch, const Tiling& tiling = {}) {
  INFO(columns << " columns, " << in_pitch << " and " << out_pitch << " apart");
  const auto values = random_values<T>(6 * columns, columns, -4, 4);
  const GuardedRows<T> in(stream, values, columns, in_pitch),
      out(stream, std::vector<T>(6 * columns), columns, out_pitch);
  softmax(stream, Tensor<T>(in.memory, {2, 3, columns}, {3 * in_pitch, in_pitch, 1}),
          Tensor<T>(out.memory, {2, 3, columns}, {3 * out_pitch, out_pitch, 1}), tiling);
  out.check(plain_softmax(doubles(values), columns));
}

TEST_CASE("softmax of strided rows") {
  on_every_device([](const Stream& stream) {
    check_strided_softmax<float>(stream, 100, 108, 104);
    check_strided_softmax<bf16>(stream, 1185, 1187, 1195);
    check_strided_softmax<bf16>(stream, 337, 339, 347, {.block = 64, .warps = 1, .programs = 6 * 6});
    if (is_simulator(stream)) return;
    check_strided_softmax<bf16>(stream, 1185, 1200, 1187);
    check_strided_softmax<bf16>(stream, 50257, 50304, 50264);
  });
}

TEST_CASE("a row function refuses tensors that are not rows of one shape") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<float>(64), y = stream.alloc<float>(64);
  CHECK_ERROR(InvalidArgument, "softmax: `out` is 8x4 and `in` is 4x8",
              softmax(stream, Tensor(x, {4, 8}), Tensor(y, {8, 4})));
  CHECK_ERROR(InvalidArgument, "`in` has a last stride of 8",
              softmax(stream, Tensor(x, {8, 8}).transposed(), Tensor(y, {8, 8})));
  CHECK_ERROR(InvalidArgument, "`in` has rows that are not evenly spaced",
              softmax(stream, Tensor(x, {2, 2, 8}, {32, 8, 1}), Tensor(y, {2, 2, 8})));
  CHECK_ERROR(InvalidArgument, "the elements of `out` overlap",
              softmax(stream, Tensor(x, {4, 8}), Tensor(y, {4, 8}, {4, 1})));
  CHECK_ERROR(InvalidArgument, "`in` and `out` overlap",
              softmax(stream, Tensor(x, {4, 8}), Tensor(x, {4, 8}, {16, 1})));
  const Tensor<float> a(x, {4, 8}, {16, 1}), b(x.subspan(8), {4, 8}, {16, 1});
  CHECK_ERROR(InvalidArgument, "`sum` and `out` overlap", rms_norm(stream, a, b, y, b, b));
  softmax(stream, Tensor(x, {0, 8}), Tensor(y, {0, 8}));
}

template <class T>
void check_cross_entropy(const Stream& stream, int columns, int padding = 0, const Tiling& tiling = {}) {
  CAPTURE(columns);
  const std::vector labels{0, columns - 1, columns / 2, -100, columns, columns / 3};
  const auto rows = std::ssize(labels);
  const auto values = random_values<T>(rows * columns, columns, -4, 4);
  const Doubles x = doubles(values);
  Doubles slopes = plain_softmax(x, columns), expected(rows);
  for (int i = 0; i < rows; ++i) {
    if (labels[i] < 0 || labels[i] >= columns) {
      expected[i] = labels[i] < 0 ? 0 : NAN;
      std::fill_n(slopes.begin() + i * columns, columns, expected[i]);
      continue;
    }
    const auto [log_total, peak] = log_total_and_peak(&x[i * columns], columns);
    expected[i] = log_total + peak - x[i * columns + labels[i]];
    slopes[i * columns + labels[i]] -= 1;
  }
  const GuardedRows logits(stream, values, columns, columns + padding);
  const Guarded<float> losses(stream, rows);
  if (padding == 0) {
    cross_entropy(stream, logits.memory, Guarded(stream, labels), losses, logits.memory, rows, columns, tiling);
  } else {
    cross_entropy(stream, logits.tensor(), Guarded(stream, labels), losses, logits.tensor(), tiling);
  }
  check_close(losses, expected, 1);
  logits.check(slopes, 1e-6);
}

TEST_CASE("cross-entropy, in place, with labels that are negative or too large") {
  on_every_device([](const Stream& stream) {
    for (const int columns : {0, 3, 1000}) check_cross_entropy<float>(stream, columns);
    check_cross_entropy<bf16>(stream, 50257);
    check_cross_entropy<bf16>(stream, 337, 2, {.block = 64, .warps = 1, .programs = 6 * 6});
    if (stream.device().is_cuda()) check_cross_entropy<bf16>(stream, 128256, 16, {.block = 8192, .warps = 8});
  });
}

TEST_CASE("row 16744 of a matrix with 128256 columns lies past 2^31 elements") {
  for (const Device device : gpu_if_any()) {
    constexpr std::int64_t kRows = 16745, kColumns = 128256;
    if (device.properties().memory_bytes < std::size_t{8} << 30) continue;
    const Stream stream(device);
    const auto data = stream.alloc<bf16>(kRows * kColumns);
    const auto last = data.subspan((kRows - 1) * kColumns);
    const auto values = random_values<bf16>(kColumns, 1, -4, 4);
    stream.fill(data, 0);
    stream.upload(last, values);
    add(stream, data, data, data, kRows * kColumns);
    softmax(stream, data, data, kRows, kColumns);
    Doubles doubled = doubles(values);
    for (double& x : doubled) x *= 2;
    check_close(Guarded(stream, stream.download(last)), plain_softmax(doubled, kColumns));
  }
}

}  // namespace
}  // namespace tegula::test
