#include <cstring>
#include <optional>

#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

using Words = std::uint32_t;

enum class ScalesBy { Tensor, Row, Block };

struct LinearCase {
  int tokens, features, depth;
  int gap = 0;  // after each row of every matrix
  bool norm = false, bias = false, swiglu = false, residual = false;
  ScalesBy x_scales = ScalesBy::Row, w_scales = ScalesBy::Row;
  int group = 128;  // of 4-bit weights
  bool zero_points = false;
  LinearTiling tiling = {};
};

/// Random elements on the device, in rows with gaps.
template <class T>
struct GappedMatrix {
  GappedMatrix(const Stream& stream, int height, int width, int gap, int seed, double low = -1, double high = 1)
      : stride(width + gap),
        host(random_values<T>(std::size_t{1} * height * stride, seed, low, high)),
        device(stream, host),
        tensor(device, {height, width}, {stride, 1}) {}

  [[nodiscard]] double at(int i, int j) const { return static_cast<double>(host[std::size_t{1} * i * stride + j]); }

  int stride;
  std::vector<T> host;
  Guarded<T> device;
  Tensor<T> tensor;
};

/// An operand of `linear`, and the numbers that it stands for.
template <class T, class X>
struct LinearInput {
  static constexpr bool kInt4 = std::is_same_v<T, Words>;

  LinearInput(const Stream& stream, const LinearCase& c, int rows, ScalesBy by, int block_rows, int seed)
      : band(kInt4 || by == ScalesBy::Row ? 1
             : by == ScalesBy::Block      ? block_rows
                                          : rows),
        group(kInt4                   ? c.group
              : by == ScalesBy::Block ? 128
                                      : std::max(1, c.depth)),
        values(stream, rows, c.depth / (kInt4 ? 8 : 1), c.gap, seed, kInt4 ? 0 : -1, kInt4 ? 0xFFFFFFFF : 1.0),
        scales(stream, cdiv(rows, band), cdiv(c.depth, group), c.gap, seed + 1, kInt4 ? 0.05 : 0.5, kInt4 ? 0.1 : 1),
        zero_points(stream, cdiv(rows, band), cdiv(c.depth, group), c.gap, seed + 2, c.zero_points ? 0 : 8,
                    c.zero_points ? 15 : 8),
        has_zero_points(c.zero_points) {}

  [[nodiscard]] double at(int i, int j) const {
    if constexpr (kInt4) {
      const Words level = static_cast<Words>(values.at(i, j / 8)) >> j % 8 * 4 & 15;
      return (level - zero_points.at(i, j / group)) * scales.at(i, j / group);
    } else {
      return values.at(i, j) * (sizeof(T) == 1 ? scales.at(i / band, j / group) : 1);
    }
  }

  [[nodiscard]] auto operand() const {
    if constexpr (kInt4) {
      return has_zero_points ? Int4{values.tensor, scales.tensor, zero_points.tensor}
                             : Int4{values.tensor, scales.tensor};
    } else if constexpr (sizeof(T) == 1) {
      return Scaled{values.tensor, scales.tensor};
    } else {
      return values.tensor;
    }
  }

  int band, group;
  GappedMatrix<T> values;
  GappedMatrix<std::conditional_t<kInt4, X, float>> scales;
  GappedMatrix<std::uint8_t> zero_points;
  bool has_zero_points;
};

template <class X, class W = X, class Out = X>
void check_linear(const Stream& stream, const LinearCase& c) {
  INFO(c.tokens << " tokens, " << c.features << " features, depth " << c.depth << ", " << name_of(element_type_of<X>)
                << " by " << name_of(element_type_of<W>));
  using T = std::conditional_t<sizeof(X) == 1, Out, X>;
  const int rows = c.features * (c.swiglu ? 2 : 1);
  const LinearInput<X, X> x(stream, c, c.tokens, c.x_scales, 1, 10);
  const LinearInput<W, X> w(stream, c, rows, c.w_scales, 128, 20);
  const GappedMatrix<T> norm(stream, 1, c.depth, 0, 1), bias(stream, 1, rows, 0, 2);
  const GappedMatrix<Out> y(stream, c.tokens, c.features, c.gap, 3);

  LinearOptions<T, Out> options{.epsilon = 0.125, .swiglu = c.swiglu, .tiling = c.tiling};
  if (c.norm) options.norm = norm.device;
  if (c.bias) options.bias = bias.device;
  if (c.residual) options.residual = y.tensor;
  linear(stream, x.operand(), w.operand(), y.tensor, options);

  Doubles weights, expected = doubles(y.host);
  for (int i = 0; i < rows * c.depth; ++i) weights.push_back(w.at(i / c.depth, i % c.depth));
  for (int t = 0; t < c.tokens; ++t) {
    Doubles inputs(c.depth);
    double squares = 0;
    for (int k = 0; k < c.depth; ++k) squares += std::pow(inputs[k] = x.at(t, k), 2);
    for (int k = 0; k < c.depth && c.norm; ++k) inputs[k] *= norm.at(0, k) / std::sqrt(squares / c.depth + 0.125);
    const auto product = [&](int row) {
      double total = c.bias ? bias.at(0, row) : 0;
      for (int k = 0; k < c.depth; ++k) total += inputs[k] * weights[row * c.depth + k];
      return total;
    };
    for (int f = 0; f < c.features; ++f) {
      const double first = product(f), added = c.residual ? y.at(t, f) : 0;
      expected[t * y.stride + f] =
          added + (c.swiglu ? first / (1 + std::exp(-first)) * product(c.features + f) : first);
    }
  }
  // A sum is about this large. Normalised inputs and 4-bit weights may be rounded to x's type first.
  const double size = 1 + std::sqrt(c.depth) / 3, rounding = c.norm || sizeof(W) != sizeof(X) ? kError<T> : 0;
  check_close(y.device, expected, (c.swiglu ? 3 * size * size : size) * (1 + 2 * rounding / kError<Out>));
}

TEST_CASE("linear of a few tokens, with each epilogue") {
  on_every_device([](const Stream& stream) {
    check_linear<bf16>(stream, {.tokens = 1, .features = 13, .depth = 1200, .gap = 16, .bias = true, .residual = true});
    check_linear<bf16>(
        stream, {.tokens = 3, .features = 7, .depth = 301, .gap = 3, .norm = true, .bias = true, .swiglu = true});
  });
}

TEST_CASE("linear on the tensor cores, with the depth in parts") {
  on_every_device([](const Stream& stream) {
    check_linear<bf16>(stream, {.tokens = 11,
                                .features = 72,
                                .depth = 296,
                                .gap = 8,
                                .norm = true,
                                .bias = true,
                                .swiglu = true,
                                .residual = true,
                                .tiling = {.tokens = 16, .features = 64, .depth = 64, .stages = 3, .splits = 3}});
  });
}

TEST_CASE("linear of quantised weights") {
  on_every_device([](const Stream& stream) {
    check_linear<bf16, Words>(stream, {.tokens = 12, .features = 72, .depth = 256, .group = 64, .zero_points = true});
    check_linear<f8e4m3, f8e4m3, bf16>(
        stream,
        {.tokens = 12, .features = 136, .depth = 272, .x_scales = ScalesBy::Block, .w_scales = ScalesBy::Block});
  });
}

/// Each kind of operand and epilogue, for this many tokens.
void check_every_linear(const Stream& stream, int tokens, int features, int depth) {
  const LinearCase plain{tokens, features, depth};
  const auto with = [&](auto change) {
    LinearCase changed = plain;
    change(changed);
    return changed;
  };
  const LinearCase fused = with([](auto& c) { c.norm = c.bias = c.swiglu = c.residual = true, c.gap = 16; });
  check_linear<bf16>(stream, fused);
  check_linear<bf16, bf16, float>(stream, plain);
  check_linear<f16, f8e4m3>(stream, fused);
  check_linear<bf16, Words>(stream, with([&](auto& c) { c = fused, c.zero_points = true; }));
  check_linear<f8e4m3, f8e4m3, bf16>(stream, with([](auto& c) { c.x_scales = ScalesBy::Tensor, c.bias = true; }));
  check_linear<f8e4m3, f8e4m3, bf16>(stream,
                                     with([](auto& c) { c.x_scales = c.w_scales = ScalesBy::Block, c.swiglu = true; }));
}

TEST_CASE("linear of each kind, on the CPU") {
  const Stream stream(Device::cpu());
  for (const int tokens : {2, 35}) check_every_linear(stream, tokens, 256, 384);
  check_linear<bf16, bf16, float>(stream, {.tokens = 2, .features = 5, .depth = 0, .bias = true});
  check_linear<bf16, bf16, float>(stream, {.tokens = 35, .features = 5, .depth = 0, .bias = true});
}

TEST_CASE("linear of each kind and class of tokens, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const int tokens : {1, 3, 13, 50, 300}) check_every_linear(stream, tokens, 384, 2176);
  }
}

TEST_CASE("linear of awkward sizes, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const int tokens : {1, 20, 1500}) {
      check_linear<f16>(stream, {.tokens = tokens, .features = 3001, .depth = 77, .gap = 1, .residual = true});
      check_linear<bf16>(stream, {.tokens = tokens, .features = 4000, .depth = 200, .swiglu = true});
      check_linear<bf16, Words>(stream, {.tokens = tokens, .features = 100, .depth = 24 * 51, .group = 24});
    }
    check_linear<float>(stream, {.tokens = 70, .features = 100, .depth = 1000, .norm = true, .swiglu = true});
    check_linear<bf16>(stream, {.tokens = 20, .features = 8, .depth = 0, .bias = true});
  }
}

template <class T>
void check_gemv(const Stream& stream, int rows, int columns, int group) {
  CAPTURE(columns);
  const auto q = random_values<std::uint32_t>(rows * columns, 1, 0, 15);
  const auto scales = random_values<T>(rows * columns / group, 2, 0.01, 0.02), x = random_values<T>(columns, 3);
  std::vector<std::uint32_t> packed(q.size() / 8 + 1);
  Doubles expected(rows);
  for (int k = 0; k < rows * columns; ++k) {
    packed[k / 8] |= q[k] << k % 8 * 4;
    expected[k / columns] += (q[k] - 8.0) * scales[k / group] * x[k % columns];
  }
  const Guarded<T> y(stream, rows);
  gemv_int4(stream, Guarded(stream, packed), Guarded(stream, scales), Guarded(stream, x), y, rows, columns, group);
  check_close(y, expected, 1);
}

TEST_CASE("int4 GEMV") {
  on_every_device([](const Stream& stream) {
    check_gemv<float>(stream, 3, 0, 8);
    check_gemv<float>(stream, 37, 24 * 51, 24);
    check_gemv<f16>(stream, 16, 4096, 128);
    CHECK_ERROR(InvalidArgument, "`group` is 12", check_gemv<float>(stream, 2, 24, 12));
  });
}

}  // namespace
}  // namespace tegula::test
