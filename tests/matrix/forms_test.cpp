#include "forms.tg.hpp"

#include <numeric>
#include <tegula/report.hpp>

#include "reference.hpp"
#include "support/random.hpp"

namespace tegula::test {
namespace {

template <class T>
std::vector<T> few_bits(int count, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<float>(random.integer(-3, 3)));
  return values;
}

/// Element (i, j) of the matrix that starts at `first`.
template <class T>
auto matrix_in(const std::vector<T>& values, std::int64_t first, std::int64_t down, std::int64_t across = 1) {
  return [=, &values](std::int64_t i, std::int64_t j) {
    return static_cast<double>(values[first + i * down + j * across]);
  };
}

Doubles as_doubles(const std::vector<float>& values) { return {values.begin(), values.end()}; }

TEST_CASE("views made in a kernel keep to their own rows") {
  constexpr int kDepth = 80, kColumns = 48;
  const std::vector<int> starts = {0, 37, 37, 170, 171};
  const auto a = few_bits<f16>(171 * kDepth, 1), b = few_bits<f16>(4 * kDepth * kColumns, 2);
  Doubles expected;
  for (int g = 0; g < 4; ++g) {
    const Doubles part = product(starts[g + 1] - starts[g], kColumns, kDepth, matrix_in(a, starts[g] * kDepth, kDepth),
                                 matrix_in(b, g * kDepth * kColumns, 1, kDepth));
    expected.insert(expected.end(), part.begin(), part.end());
  }
  expected.resize(expected.size() + 64 * kColumns, -7);
  on_every_device([&](const Stream& stream) {
    for (const int stages : {0, 2}) {
      const auto c = stream.upload(std::vector<float>(expected.size(), -7));
      forms::Grouped<>({stages})(stream, 4, stream.upload(a), stream.upload(b), c, stream.upload(starts), kDepth,
                                 kColumns);
      CHECK(as_doubles(stream.download(c)) == expected);
    }
  });
  if (has_nvrtc()) CHECK(forms::Grouped<>().dynamic().compile("sm_90").plan.rings.size() == 2);
}

TEST_CASE("a tile at any element offset has zeros outside its tensor") {
  constexpr int kRows = 13, kColumns = 48;
  std::vector<int> in(kRows * kColumns);
  std::iota(in.begin(), in.end(), 1);
  on_every_device([&](const Stream& stream) {
    const auto values = stream.upload(in);
    for (const auto& [row, column] : {std::pair(-3, -5), {7, 21}, {3, 7}, {-41, 3}}) {
      std::vector<int> expected(in.size(), -1);
      for (int i = std::max(row, -1); i < std::min(row + 8, kRows - 1); ++i) {
        for (int j = std::max(column, -1); j < std::min(column + 32, kColumns - 1); ++j)
          expected[(i + 1) * kColumns + j + 1] = i >= 0 && j >= 0 ? in[i * kColumns + j] : 0;
      }
      const auto out = stream.upload(std::vector<int>(in.size(), -1));
      forms::Window<>()(stream, 1, Tensor(values, {kRows, kColumns}), out, row, column);
      CHECK(stream.download(out) == expected);
    }
  });
}

TEST_CASE("a tile in shared memory serves many products with no conversion") {
  const auto a = few_bits<f16>(4096, 3), b = few_bits<f16>(3 * 4096, 4);
  Doubles expected(4096);
  for (int s = 0; s < 3; ++s) {
    const Doubles first = product(64, 64, 64, matrix_in(a, 0, 64), matrix_in(b, s * 4096, 64));
    const Doubles second = product(64, 64, 64, matrix_in(b, s * 4096, 64), matrix_in(a, 0, 1, 64));
    for (int k = 0; k < 4096; ++k) expected[k] += 2 * first[k] + second[k];
  }
  on_every_architecture([&](const Stream& stream) {
    const auto c = stream.alloc<float>(4096);
    forms::Resident<>()(stream, 1, stream.upload(a), stream.upload(b), c, 3);
    CHECK(as_doubles(stream.download(c)) == expected);
  });
  if (!has_nvrtc()) return;
  for (const Finding& finding : inspect(forms::Resident<>(), "sm_90").findings)
    CHECK(!(finding.kind == Finding::Kind::Conversion && finding.in_loop));
}

TEST_CASE("a transposed left operand of TF32 is multiplied where it lies") {
  const auto source = Source::string(R"(#include <tegula/dsl.hpp>
  using namespace tg;
  void k(Tiled<const float, 32, 128> a, Tiled<const float, 48, 32> b, Tiled<float, 128, 48> c) {
    auto acc = zeros<float, 128, 48>();
    for (int s = 0; s < tile_count<0>(a); ++s) acc += dot<as_tf32>(trans(load(a, s, 0)), trans(load(b, 0, s)));
    store(c, 0, 0, acc);
  })");
  const DynamicKernel kernel(source, "k");
  constexpr int kRows = 124, kColumns = 44, kDepth = 300;
  const auto a = few_bits<float>(std::size_t{kDepth} * kRows, 1),
             b = few_bits<float>(std::size_t{kColumns} * kDepth, 2);
  on_every_architecture([&](const Stream& stream) {
    const Guarded<float> x(stream, a), y(stream, b), c(stream, std::size_t{kRows} * kColumns);
    kernel.launch(stream, 1, {Tensor(x, {kDepth, kRows}), Tensor(y, {kColumns, kDepth}), Tensor(c, {kRows, kColumns})});
    check_close(c, product(
                       kRows, kColumns, kDepth, [&](auto i, auto k) { return a[k * kRows + i]; },
                       [&](auto k, auto j) { return b[j * kDepth + k]; }));
  });
  if (has_nvrtc()) CHECK(!has(kernel.compile("sm_90").ptx, "tg.convert shared"));
}

TEST_CASE("dot of batches") {
  const auto a = few_bits<f16>(3 * 16 * 32, 5), b = few_bits<f16>(3 * 32 * 8, 6);
  Doubles expected;
  for (int k = 0; k < 6; ++k) {
    for (const double sum : product(16, 8, 32, matrix_in(a, k % 3 * 512, 32), matrix_in(b, k < 3 ? k * 256 : 0, 8)))
      expected.push_back(sum + (k < 3 ? 1 : 0));
  }
  on_every_device([&](const Stream& stream) {
    const auto c = stream.alloc<float>(expected.size());
    forms::Batched<>()(stream, 1, stream.upload(a), stream.upload(b), c);
    CHECK(as_doubles(stream.download(c)) == expected);
  });
}

TEST_CASE("dot_scaled scales each group of the depth") {
  const auto a = few_bits<f8e4m3>(4096, 7), b = few_bits<f8e4m3>(4096, 8);
  const auto a_scales = few_bits<float>(128, 9), b_scales = few_bits<float>(128, 10);
  for (const int groups : {1, 2}) {
    const int depth = 64 / groups;
    const Doubles expected = product(
        64, 64, 64,
        [&](auto i, auto k) { return static_cast<double>(a[i * 64 + k]) * a_scales[i * groups + k / depth]; },
        [&](auto k, auto j) { return static_cast<double>(b[k * 64 + j]) * b_scales[k / depth * 64 + j]; });
    on_every_device([&](const Stream& stream) {
      const auto c = stream.alloc<float>(4096);
      forms::Scaled<>({groups})(stream, 1, stream.upload(a), stream.upload(b), stream.upload(a_scales),
                                stream.upload(b_scales), c);
      CHECK(as_doubles(stream.download(c)) == expected);
    });
  }
}

TEST_CASE("one dot chooses its own precision, whatever the option") {
  constexpr float kFine = 1 + 0x1p-14F;  // TF32 has 10 bits of fraction.
  for (const bool tf32 : {false, true}) {
    on_every_device([&](const Stream& stream) {
      const auto c = stream.alloc<float>(512);
      forms::Precisions<>({}, {.tf32 = tf32})(stream, 1, stream.upload(std::vector<float>(256, kFine)), c);
      const std::vector<float> sums = stream.download(c);
      CHECK(sums.front() == 16 * kFine);
      CHECK(sums.back() == (stream.device() == Device::cpu() ? 16 * kFine : 16));
    });
  }
}

}  // namespace
}  // namespace tegula::test
