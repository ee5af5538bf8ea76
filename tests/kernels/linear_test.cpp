
#include "kernels/arrays.hpp"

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
  const Doubles results = doubles(y.device.read());
  for (int t = 0; t < c.tokens; ++t) {
    if (c.tokens > 256 && (c.tokens - 1 - t) % 11 != 0) {  // The reference is slow, so it samples a large batch.
      std::copy_n(results.begin() + t * y.stride, c.features, expected.begin() + t * y.stride);
      continue;
    }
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
        stream, {.tokens = 2, .features = 7, .depth = 301, .gap = 3, .norm = true, .bias = true, .swiglu = true});
  });
}

TEST_CASE("linear on the tensor cores, with the depth in parts") {
  for (const Device device : every_device(Simulators::HopperAndAmpere)) {
    CAPTURE(device);
    const Stream stream(device);
    check_linear<bf16>(stream, {.tokens = 11,
                                .features = 72,
                                .depth = 296,
                                .gap = 8,
                                .norm = true,
                                .bias = true,
                                .swiglu = true,
                                .residual = true,
                                .tiling = {.tokens = 16, .features = 64, .depth = 64, .stages = 3, .splits = 3}});
  }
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

void check_every_linear_on_gpu(int tokens, int features, int depth) {
  for (const Device device : gpu_if_any()) check_every_linear(Stream(device), tokens, features, depth);
}

TEST_CASE("linear of each kind, for one token on a GPU") { check_every_linear_on_gpu(1, 256, 2176); }
TEST_CASE("linear of each kind, for a small batch on a GPU") { check_every_linear_on_gpu(13, 256, 2176); }
TEST_CASE("linear of each kind, for a middling batch on a GPU") { check_every_linear_on_gpu(50, 256, 2176); }
TEST_CASE("linear of each kind, for a large batch on a GPU") { check_every_linear_on_gpu(1100, 1024, 640); }

TEST_CASE("linear of awkward sizes, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const int tokens : {1, 20, 500}) {
      check_linear<f16>(stream, {.tokens = tokens, .features = 3001, .depth = 77, .gap = 1, .residual = true});
      check_linear<bf16>(stream, {.tokens = tokens, .features = 4000, .depth = 200, .swiglu = true});
      check_linear<bf16, Words>(stream, {.tokens = tokens, .features = 2200, .depth = 24 * 51, .group = 24});
    }
  }
}

TEST_CASE("linear of uneven blocks and long rows, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_linear<bf16>(stream, {.tokens = 1500, .features = 2001, .depth = 72, .swiglu = true, .residual = true});
    check_linear<bf16>(stream, {.tokens = 1, .features = 4099, .depth = 2048, .swiglu = true});
    check_linear<bf16>(stream, {.tokens = 1, .features = 3, .depth = 9000, .norm = true, .swiglu = true});
    check_linear<bf16>(stream, {.tokens = 2, .features = 1001, .depth = 1104, .norm = true, .residual = true});
    check_linear<f8e5m2, f8e5m2, f16>(
        stream,
        {.tokens = 4300, .features = 200, .depth = 656, .x_scales = ScalesBy::Block, .w_scales = ScalesBy::Block});
    check_linear<bf16, f8e4m3>(stream, {.tokens = 1, .features = 200, .depth = 656, .w_scales = ScalesBy::Block});
    check_linear<bf16, f8e4m3>(stream, {.tokens = 4300, .features = 200, .depth = 656, .w_scales = ScalesBy::Block});
    check_linear<bf16, f8e4m3>(stream, {.tokens = 400, .features = 2200, .depth = 144, .w_scales = ScalesBy::Block});
    check_linear<float>(stream, {.tokens = 70, .features = 100, .depth = 1000, .norm = true, .swiglu = true});
    check_linear<bf16>(stream, {.tokens = 20, .features = 8, .depth = 0, .bias = true});
  }
}

/// The first token's result, in a batch of each of these sizes.
template <class X, class W>
void check_invariance(const Stream& stream, LinearCase c, std::initializer_list<int> batches) {
  using T = std::conditional_t<sizeof(X) == 1, float, X>;
  const LinearInput<W, X> w(stream, c, c.features * (c.swiglu ? 2 : 1), c.w_scales, 128, 20);
  const GappedMatrix<T> vector(stream, 1, std::max(c.depth, 2 * c.features), 0, 1);
  std::vector<std::vector<float>> firsts;
  for (const int tokens : batches) {
    const LinearInput<X, X> x(stream, c, tokens, c.x_scales, 1, 10);
    const GappedMatrix<float> y(stream, tokens, c.features, 0, 3);
    LinearOptions<T, float> options{
        .bias = vector.device, .swiglu = c.swiglu, .residual = y.tensor, .batch_invariant = true};
    if (c.norm) options.norm = vector.device;
    linear(stream, x.operand(), w.operand(), y.tensor, options);
    firsts.push_back(stream.download(y.device.subspan(0, c.features)));
    CHECK_MESSAGE(firsts.back() == firsts.front(), tokens << " tokens of " << name_of(element_type_of<W>));
  }
  CHECK(firsts.front()[0] != firsts.front()[1]);
}

TEST_CASE("a batch-invariant linear gives a row the same bits in any batch") {
  const LinearCase fused{.tokens = 0, .features = 256, .depth = 2176, .norm = true, .swiglu = true};
  check_invariance<bf16, bf16>(Stream(Device::cpu()), fused, {1, 40});
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_invariance<bf16, bf16>(stream, fused, {1, 40, 9000});
    check_invariance<bf16, Words>(stream, {0, 256, 2176}, {1, 9000});
    check_invariance<f8e4m3, f8e4m3>(stream, {0, 256, 2176}, {1, 9000});
    check_invariance<f8e4m3, f8e4m3>(
        stream, {.tokens = 0, .features = 256, .depth = 2176, .x_scales = ScalesBy::Block, .w_scales = ScalesBy::Block},
        {1, 9000});
  }
}

TEST_CASE("a chain of linear layers gives the same bits at each replay of its graph") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    constexpr int kWidth = 2048;
    const GappedMatrix<bf16> w(stream, kWidth, kWidth, 0, 1, -0.03, 0.03), norm(stream, 1, kWidth, 0, 2);
    for (const int tokens : {1, 20}) {
      const GappedMatrix<bf16> state(stream, tokens, kWidth, 0, 3), inner(stream, tokens, kWidth, 0, 4);
      const auto layers = [&](bool apart) {
        for (int layer = 0; layer < 8; ++layer) {
          linear(stream, state.tensor, w.tensor, inner.tensor, {.norm = norm.device, .constant_weights = true});
          if (apart) stream.sync();
          linear(stream, inner.tensor, w.tensor, state.tensor, {.residual = state.tensor, .constant_weights = true});
          if (apart) stream.sync();
        }
      };
      layers(true);
      const Doubles expected = doubles(state.device.read());
      const Graph graph = Graph::capture(stream, [&] { layers(false); });
      for (int replay = 0; replay < 20; ++replay) {
        stream.upload(state.device, state.host);
        graph.replay(stream);
        CHECK(doubles(state.device.read()) == expected);
      }
    }
  }
}

TEST_CASE("linear names what is wrong with its arguments") {
  const Stream stream(Device::cpu());
  const auto inputs = stream.alloc<bf16>(4096), results = stream.alloc<bf16>(64);
  const auto narrow = stream.alloc<f8e4m3>(4096);
  const auto scales = stream.alloc<float>(64);
  const auto words = stream.alloc<Words>(512);
  const auto bytes = stream.alloc<std::uint8_t>(64);
  const Tensor x(inputs, {2, 256}), w(inputs, {8, 256}), y(results, {2, 8});
  const auto scaled = [&](int rows, const Dimensions& shape) {
    return Scaled{Tensor(narrow, {rows, 256}), Tensor(scales, shape)};
  };
  const Tensor packed(words, {8, 32});
  CHECK_ERROR(InvalidArgument, "x is 2x256, w is 8x255 and y is 2x8", linear(stream, x, Tensor(inputs, {8, 255}), y));
  CHECK_ERROR(InvalidArgument, "[2 * out, in]", linear(stream, x, w, y, {.swiglu = true}));
  CHECK_ERROR(InvalidArgument, "`w` has a last stride of 8",
              linear(stream, x, Tensor(inputs, {256, 8}).transposed(), y));
  CHECK_ERROR(InvalidArgument, "`x` and `y` overlap", linear(stream, x, w, Tensor(inputs, {2, 8})));
  CHECK_ERROR(InvalidArgument, "`residual` is 2x256", linear(stream, x, w, y, {.residual = x}));
  CHECK_ERROR(InvalidArgument, "`residual` and `y` overlap",
              linear(stream, x, w, y, {.residual = Tensor(results.subspan(1), {2, 8})}));
  CHECK_ERROR(InvalidArgument, "`bias` holds 7 elements", linear(stream, x, w, y, {.bias = inputs.subspan(0, 7)}));
  CHECK_ERROR(InvalidArgument, "must be 1x1, 8x1 or 1x2", linear(stream, x, scaled(8, {8, 2}), y));
  CHECK_ERROR(InvalidArgument, "take no `norm`",
              linear(stream, scaled(2, {1, 1}), scaled(8, {1, 1}), y, {.norm = inputs}));
  CHECK_ERROR(InvalidArgument, "needs a multiple of 128", linear(stream, x, scaled(16, {1, 2}), y, {.swiglu = true}));
  CHECK_ERROR(InvalidArgument, "a whole number of words", linear(stream, x, Int4{packed, Tensor(inputs, {8, 3})}, y));
  CHECK_ERROR(InvalidArgument, "the same extents and strides",
              linear(stream, x, Int4{packed, Tensor(inputs, {8, 2}), Tensor(bytes, {8, 1})}, y));
  CHECK_ERROR(InvalidArgument, "powers of two", linear(stream, x, w, y, {.tiling = {.tokens = 3}}));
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
