#include <cmath>

#include "epilogue.tg.hpp"
#include "reference.hpp"

namespace tegula::test {
namespace {

struct ProductProblem {
  std::int64_t m, n, k, batch = 1;
  bool a_transposed = false, b_transposed = false, b_shared = false;
  std::int64_t pitch = 0;  // of both operands, if not their rows' own length
  MatmulOptions options = {};
};

/// A batch of matrices in guarded memory, whose gaps hold NaN where the type has one.
template <class T>
class Operand {
 public:
  Operand(const Stream& stream, std::int64_t batch, std::int64_t rows, std::int64_t columns, bool transposed,
          std::int64_t pitch, std::uint64_t seed)
      : extents_(batch, rows, columns),
        strides_(strides_for(transposed ? columns : rows,
                             pitch != 0   ? pitch
                             : transposed ? rows
                                          : columns,
                             transposed)),
        memory_(stream, values(batch * strides_[0], transposed ? rows : columns, seed)),
        host_(doubles(memory_.read())) {}

  [[nodiscard]] Tensor<const T> tensor() const { return {memory_, extents_, strides_}; }
  [[nodiscard]] auto matrix(std::int64_t batch) const {
    return [this, first = batch % extents_[0] * strides_[0]](std::int64_t i, std::int64_t j) {
      return host_[first + i * strides_[1] + j * strides_[2]];
    };
  }

 private:
  static Dimensions strides_for(std::int64_t lines, std::int64_t pitch, bool transposed) {
    return {lines * pitch, transposed ? 1 : pitch, transposed ? pitch : 1};
  }
  std::vector<T> values(std::int64_t count, std::int64_t used, std::uint64_t seed) const {
    auto all = random_values<T>(count, seed, std::is_integral_v<T> ? -100 : -1);
    for (std::int64_t i = 0; i < count && !std::is_integral_v<T>; ++i) {
      if (i % std::max(strides_[1], strides_[2]) >= used) all[i] = T(NAN);
    }
    return all;
  }

  Dimensions extents_, strides_;
  Guarded<T> memory_;
  Doubles host_;
};

/// Runs `launch(a, b, c)`, and compares with epilogue(sum, i, j).
template <class T, class Out, class Launch, class Epilogue>
void check_product(const Stream& stream, const ProductProblem& p, const Launch& launch, const Epilogue& epilogue) {
  INFO(p.batch << " of " << p.m << "x" << p.n << "x" << p.k << " in " << name_of(element_type_of<T>));
  const Operand<T> a(stream, p.batch, p.m, p.k, p.a_transposed, p.pitch, 1);
  const Operand<T> b(stream, p.b_shared ? 1 : p.batch, p.k, p.n, p.b_transposed, p.pitch, 2);
  const Guarded<Out> c(stream, p.batch * p.m * p.n);
  launch(a.tensor(), b.tensor(), Tensor<Out>(c, {p.batch, p.m, p.n}));
  Doubles expected;
  for (std::int64_t batch = 0; batch < p.batch; ++batch) {
    const Doubles sums = product(p.m, p.n, p.k, a.matrix(batch), b.matrix(batch));
    for (std::int64_t at = 0; at < std::ssize(sums); ++at) expected.push_back(epilogue(sums[at], at / p.n, at % p.n));
  }
  // Next to the result's own rounding: that of TF32's operands, and of the tensor cores' sums of 8-bit floats.
  const double rough = p.options.tf32 ? 300 : sizeof(T) == 1 && sizeof(Out) == 4 ? 100 : 0.1;
  check_close(c, expected, rough * std::sqrt(p.k));
}

template <class T, class Out = T>
void check_matmul(const Stream& stream, const ProductProblem& p) {
  check_product<T, Out>(
      stream, p, [&](const auto& a, const auto& b, const auto& c) { matmul(stream, a, b, c, p.options); },
      [](double sum, std::int64_t, std::int64_t) { return sum; });
}

double gelu_of(double x) { return 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

constexpr MatmulOptions kLargeTile{.rows = 128, .columns = 256, .depth = 64, .stages = 3, .warps = 8, .programs = 2};

TEST_CASE("matmul at awkward sizes") {
  on_every_architecture([](const Stream& stream) {
    for (const ProductProblem& p : {ProductProblem{1, 1, 1},
                                    {127, 129, 65},
                                    {0, 8, 8},
                                    {5, 8, 0},
                                    {.m = 9, .n = 33, .k = 70, .pitch = 4001},
                                    {.m = 70, .n = 41, .k = 67, .pitch = 72}}) {
      check_matmul<bf16>(stream, p);
    }
  });
}

TEST_CASE("a program's loads run on from one tile into the next") {
  on_every_architecture(
      [](const Stream& stream) { check_matmul<bf16>(stream, {.m = 136, .n = 264, .k = 136, .options = kLargeTile}); });
}

TEST_CASE("matmul of batches, with either operand transposed") {
  on_every_architecture([](const Stream& stream) {
    const MatmulOptions tile{.rows = 64, .columns = 64, .depth = 32, .stages = 4, .warps = 4, .programs = 3};
    check_matmul<f16, float>(stream, {72, 80, 104, 2, true, false, true, 0, tile});
    check_matmul<f16, float>(stream, {72, 80, 104, 2, false, true, false, 0, tile});
  });
}

TEST_CASE("matmul of the other element types") {
  on_every_architecture([](const Stream& stream) {
    check_matmul<float>(stream, {70, 36, 44});
    check_matmul<double>(stream, {33, 18, 21});
    check_matmul<double>(stream, {.m = 70, .n = 66, .k = 72, .options = {.rows = 64, .columns = 32, .depth = 16}});
    check_matmul<float>(stream, {.m = 64, .n = 72, .k = 44, .options = {.tf32 = true}});
    check_matmul<std::int8_t, std::int32_t>(stream, {.m = 65, .n = 72, .k = 160, .b_transposed = true});
    check_matmul<f8e4m3, float>(stream, {.m = 65, .n = 72, .k = 160, .b_transposed = true});
  });
}

TEST_CASE("a product that is split along K repeats its bits, in whatever order its programs run") {
  on_every_device([](const Stream& stream) {
    // Six tiles of 10 steps, the last of them short.
    ProductProblem p{72, 168, 296};
    std::vector<std::vector<float>> results;
    const auto launch = [&](const auto& a, const auto& b, const auto& c) {
      matmul(stream, a, b, c, p.options);
      results.push_back(stream.download(Span<float>(c.view().data)));
    };
    // A program for each part; two programs for the 12 tails; one program for them; a whole wave before the parts.
    for (const int programs : {0, 0, 8, 7, 4}) {
      p.options = {.rows = 64, .columns = 64, .depth = 32, .stages = 3, .warps = 4, .splits = 3, .programs = programs};
      check_product<bf16, float>(stream, p, launch, [](double sum, auto, auto) { return sum; });
    }
    for (int run = 1; run < 4; ++run) CHECK(results[run] == results[0]);
  });
}

TEST_CASE("batches, plain loops and more parts than steps are split too") {
  on_every_device([](const Stream& stream) {
    const MatmulOptions plain_loop{.rows = 64, .columns = 32, .depth = 32, .warps = 4, .splits = 50};
    check_matmul<std::int8_t, std::int32_t>(stream, {40, 40, 112, 2, false, true, true, 0, plain_loop});
  });
}

TEST_CASE("a tile of any multiple of 8 rows is made as its transpose") {
  on_every_device([](const Stream& stream) {
    const MatmulOptions swapped{
        .rows = 24, .columns = 64, .depth = 32, .stages = 3, .warps = 4, .splits = 2, .swapped = true};
    // The epilogue still sees rows as rows.
    const auto biases = random_values<bf16>(88, 3);
    const Guarded<bf16> bias(stream, biases);
    check_product<bf16, bf16>(
        stream, {.m = 41, .n = 88, .k = 136, .b_transposed = true},
        [&](const auto& a, const auto& b, const auto& c) { matmul_bias_gelu(stream, a, b, bias, c, swapped); },
        [&](double sum, std::int64_t, std::int64_t j) { return gelu_of(sum + biases[j]); });
    MatmulOptions by_threads = swapped;
    by_threads.depth = 8;
    check_matmul<float>(stream, {.m = 41, .n = 88, .k = 36, .options = by_threads});
  });
}

TEST_CASE("epilogues") {
  on_every_device([](const Stream& stream) {
    const ProductProblem p{72, 88, 136};
    const MatmulOptions split{.rows = 64, .columns = 64, .depth = 32, .stages = 3, .warps = 4, .splits = 2};
    const auto biases = random_values<bf16>(p.n, 3);
    const Guarded<bf16> bias(stream, biases);
    check_product<bf16, bf16>(
        stream, p, [&](const auto& a, const auto& b, const auto& c) { matmul_bias_gelu(stream, a, b, bias, c, split); },
        [&](double sum, std::int64_t, std::int64_t j) { return gelu_of(sum + biases[j]); });
    check_product<bf16, float>(
        stream, p,
        [&](const auto& a, const auto& b, const auto& c) { matmul_with<LowerTriangle>(stream, a, b, c, {0.5}); },
        [](double sum, std::int64_t i, std::int64_t j) { return j <= i ? 0.5 * sum : 0; });
  });
}

TEST_CASE("matmul at a GPU's sizes, with and without wgmma") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const bool portable : {false, true}) {
      for (ProductProblem p : {ProductProblem{2048, 2040, 16}, {1024, 1000, 40}, {16, 1024, 2048}, {64, 64, 8192}}) {
        p.options.portable = portable;
        check_matmul<bf16>(stream, p);
      }
    }
    // Programs with no tile take the ends of several.
    const MatmulOptions few{.rows = 64, .columns = 64, .depth = 64, .stages = 4, .warps = 4, .programs = 7};
    check_matmul<bf16>(stream, {.m = 192, .n = 256, .k = 4096, .options = few});
  }
}

TEST_CASE("matmul by mma.sync in three large stages, with several tiles to a program") {
  on_every_device([](const Stream& stream) {
    const MatmulOptions large{.portable = true,
                              .rows = 128,
                              .columns = 256,
                              .depth = 64,
                              .stages = 3,
                              .warps = 8,
                              .splits = 1,
                              .programs = 1};
    if (stream.device().properties().shared_bytes_per_program < 150 << 10) return;
    check_matmul<bf16>(stream, {.m = 130, .n = 136, .k = 264, .options = large});
  });
}

TEST_CASE("matmul in tiles whose extents are not powers of two, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    if (device.properties().architecture != 90) continue;
    const auto in_tiles = [](int rows, int columns, int bytes, int warps, bool swapped) {
      ProductProblem p{.m = 2 * rows - 3, .n = 2 * columns - 8, .k = 592, .b_transposed = true};
      p.options = {.rows = rows, .columns = columns, .depth = 128 / bytes, .stages = 4, .warps = warps};
      p.options.splits = 2, p.options.swapped = swapped;
      return p;
    };
    check_matmul<bf16>(stream, in_tiles(128, 144, 2, 8, false));
    check_matmul<bf16>(stream, in_tiles(208, 128, 2, 8, true));
    check_matmul<bf16>(stream, in_tiles(8, 64, 2, 4, true));
    check_matmul<f8e4m3, bf16>(stream, in_tiles(96, 128, 1, 8, true));
    check_matmul<std::int8_t, std::int32_t>(stream, in_tiles(24, 64, 1, 4, true));
    check_matmul<bf16>(stream, {.m = 136, .n = 4096, .k = 256});
  }
}

TEST_CASE("matmul of operands that are copied or swapped, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_matmul<bf16>(stream, {515, 513, 517});
    check_matmul<float>(stream, {300, 400, 200, 2, true, false, true, 0, {.tf32 = true}});
    check_matmul<float>(stream, {.m = 400, .n = 1024, .k = 256, .options = {.tf32 = true}});
    check_matmul<std::int8_t, std::int32_t>(stream, {.m = 300, .n = 333, .k = 777, .a_transposed = true});
    check_matmul<f8e5m2, bf16>(stream, {1500, 1536, 16});
  }
}

TEST_CASE("matmul of floats and doubles, at a GPU's sizes") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_matmul<float>(stream, {2048, 2048, 12});
    check_matmul<float>(stream, {100, 200, 4096});
    for (const int rows : {23, 45, 90}) {  // These are made as their transposes.
      check_matmul<float>(stream, {.m = rows, .n = 4100, .k = 260, .b_transposed = rows == 45});
      check_matmul<double>(stream, {.m = rows, .n = 4100, .k = 260, .b_transposed = rows != 45});
    }
    check_matmul<double>(stream, {1400, 1408, 36});
    check_matmul<double>(stream, {128, 256, 4096});
    check_matmul<double>(stream, {.m = 1000, .n = 1001, .k = 71, .b_transposed = true});
  }
}

TEST_CASE("matmul refuses what does not fit together") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<float>(64), y = stream.alloc<float>(64);
  const Tensor<float> a(x, {4, 6}), c(y, {4, 4});
  CHECK_ERROR(InvalidArgument, "a is 4x6, b is 4x6", matmul(stream, a, a, c));
  CHECK_ERROR(InvalidArgument, "overlap", matmul(stream, c, c, c));
  CHECK_ERROR(InvalidArgument, "negative", matmul(stream, a, Tensor<float>(x, {6, 4}), c, {.splits = -1}));
  CHECK_ERROR(InvalidArgument, "takes no `Split`",
              matmul_with<LowerTriangle>(stream, a, Tensor<float>(x, {6, 4}), c, {0.5}, {.splits = 2}));
  CHECK_ERROR(InvalidArgument, "together", matmul(stream, a, Tensor<float>(x, {6, 4}), c, {.rows = 4}));
}

}  // namespace
}  // namespace tegula::test
