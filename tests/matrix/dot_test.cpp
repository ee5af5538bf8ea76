// `dot` and `pipeline` in users' kernels.
#include <array>
#include <numeric>
#include <string>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/report.hpp>

#include "reference.hpp"

namespace tegula::test {
namespace {

// Each product of the first kernel writes M * N sums after those of the one before. Operands are small integers, which
// every type holds exactly.
constexpr const char* kText = R"(
#include <tegula/dsl.hpp>
using namespace tg;

template <class T, int M, int N, int K>
void products(const float* a, const float* b, float* c) {
  auto i = column(arange<0, M>());
  auto j = arange<0, N>();
  auto k = arange<0, K>();
  auto x = cast<T>(load(a + i * K + k));
  auto y = cast<T>(load(b + column(k) * N + j));
  auto x_turned = trans(cast<T>(load(a + arange<0, M>() * K + column(k))));
  auto y_turned = trans(cast<T>(load(b + k * N + column(j))));
  auto sums = dot(x, y);
  store(c + i * N + j, sums);
  store(c + M * N + i * N + j, dot(x_turned, y_turned, sums) - column(max<1>(sums)));
  if constexpr (sizeof(T) > 1) {
    store(c + 2 * M * N + i * N + j, dot(cast<T>(clamp(sums, -2, 2)), cast<T>(column(j) <= j)));
  }
}

template <class T, int STAGES>
void from_pointers(const T* a, const T* b_turned, const int* rows, float* c, int m, int depth, int stop) {
  auto i = column(arange<0, 64>());
  auto j = arange<0, 32>();
  auto row = column(load(rows + arange<0, 64>(), arange<0, 64>() < m));
  auto acc = zeros<float, 64, 32>();
  auto steps = pipeline<STAGES>(cdiv(depth, 32), [&](int step) {
    auto k = step * 32 + arange<0, 32>();
    return tuple(fetch(a + row * depth + k, i < m && k < depth), fetch(b_turned + j * depth + column(k), column(k) < depth));
  });
  for (auto [x, y] : steps) {
    if (steps.step() == stop) break;
    acc += dot(x, y);
  }
  store(c + i * 32 + j, acc, i < m);
}

// The refill converts `rows` in the arena, which is also where the left operand is staged.
inline void staged_by_gathered(const f16* a, const f16* b, const int* rows, float* c) {
  auto i = column(arange<0, 64>());
  auto j = arange<0, 64>();
  auto steps = pipeline<4>(6, [&](int step) { return fetch(b + column(load(rows + step * 64 + j)) * 64 + j); });
  auto x = load(a + i * 64 + j);
  auto acc = accumulator<64, 64>();
  for (auto y : steps) acc = dot(x, y, acc);
  store(c + i * 64 + j, acc);
}

// Round r adds up r + 1 tiles, but the second is left early. Then the stored tile is read back.
inline void rounds(Tiled<const float, 16, 32> a, Tiled<float, 64, 32> sums, float* totals) {
  auto steps = pipeline<3>(tiles(a), [](auto i, auto) { return i + 1; }, [&](auto, auto, int k) { return fetch(a, k, 0); });
  for (auto [i, j] : tiles(a)) {
    float total = 0;
    for (auto x : steps) {
      total += sum(x);
      if (i == 1) break;
    }
    store(sums, 0, 0, accumulator<64, 32>() + total);
    store(totals + i, max(load(sums, 0, 0)));
  }
}
)";

const Source& source() {
  static const Source text = Source::string(kText);
  return text;
}

std::vector<float> small_integers(std::size_t count, std::uint64_t seed, int low = -3) {
  const auto integers = random_values<int>(count, seed, low, 3);
  return {integers.begin(), integers.end()};
}

struct Shape {
  const char* type;
  int m, n, k, warps;
  bool tf32 = false;
};

void check_products(const Stream& stream, const Shape& s) {
  INFO(s.type << " " << s.m << "x" << s.n << "x" << s.k << " on " << s.warps << " warps");
  const std::string type = s.type;
  const int low = type == "uint8_t" ? 0 : -3;
  const auto a = small_integers(s.m * s.k, 1, low), b = small_integers(s.k * s.n, 2, low);
  const Doubles sums = product(
      s.m, s.n, s.k, [&](auto i, auto k) { return a[i * s.k + k]; }, [&](auto k, auto j) { return b[k * s.n + j]; });
  Doubles expected = sums;
  for (int at = 0; at < s.m * s.n; ++at) {
    const auto row = sums.begin() + at / s.n * s.n;
    expected.push_back(2 * sums[at] - *std::max_element(row, row + s.n));
  }
  for (int at = 0; at < s.m * s.n && type.find('8') == std::string::npos; ++at) {
    expected.push_back((at % s.n == 0 ? 0 : expected.back()) + std::clamp(sums[at], -2.0, 2.0));
  }
  const Guarded<float> x(stream, a), y(stream, b), c(stream, expected.size());
  DynamicKernel(source(), "products",
                {{"T", type}, {"M", std::to_string(s.m)}, {"N", std::to_string(s.n)}, {"K", std::to_string(s.k)}},
                {.warps = s.warps, .tf32 = s.tf32})
      .launch(stream, 1, {x, y, c});
  CHECK(doubles(c.read()) == expected);
}

TEST_CASE("dot of any tiles") {
  on_every_architecture([](const Stream& stream) {
    for (const Shape& shape : {Shape{"bf16", 64, 64, 32, 4},
                               {"f16", 100, 24, 21, 4},
                               {"bf16", 64, 96, 48, 8},
                               {"uint8_t", 64, 16, 40, 4},
                               {"f8e5m2", 70, 9, 32, 4},
                               {"float", 64, 32, 12, 4, true},
                               {"double", 64, 64, 32, 4},
                               {"double", 37, 24, 13, 2}}) {
      check_products(stream, shape);
    }
  });
  on_every_device([](const Stream& stream) {
    for (const Shape& shape : {Shape{"bf16", 1, 1, 1, 4},
                               {"f16", 16, 32, 16, 4},
                               {"float", 20, 37, 7, 2},
                               {"double", 8, 4, 6, 1},
                               {"f8e4m3", 20, 24, 40, 2},
                               {"int8_t", 32, 8, 64, 1}}) {
      check_products(stream, shape);
    }
  });
}

TEST_CASE("a pipeline of pointer tiles, gathered and transposed") {
  constexpr int kRows = 50, kColumns = 32;
  const auto rows = random_values<int>(kRows, 3, 0, kRows - 1);
  on_every_architecture([&](const Stream& stream) {
    for (const auto& [stages, each_depth, stop] :
         {std::array{1, 80, -1}, {4, 80, -1}, {4, 67, -1}, {4, 0, -1}, {4, 208, 2}}) {
      const int depth = each_depth, pitch = depth;
      CAPTURE(depth);
      const auto a = small_integers(kRows * depth, 1), b = small_integers(kColumns * depth, 2);
      const Guarded<f16> x(stream, {a.begin(), a.end()}), y(stream, {b.begin(), b.end()});
      const Guarded<float> c(stream, kRows * kColumns);
      DynamicKernel(source(), "from_pointers", {{"T", "f16"}, {"STAGES", std::to_string(stages)}})
          .launch(stream, 1, {x, y, Guarded<int>(stream, rows), c, kRows, depth, stop});
      CHECK(doubles(c.read()) == product(
                                     kRows, kColumns, stop < 0 ? depth : 32 * stop,
                                     [&](auto i, auto k) { return a[rows[i] * pitch + k]; },
                                     [&](auto k, auto j) { return b[j * pitch + k]; }));
    }
  });
}

TEST_CASE("a pipeline's refill leaves a staged operand alone") {
  constexpr int kSide = 64, kDepth = 6 * kSide;
  const auto rows = random_values<int>(kDepth, 3, 0, kSide - 1);
  const auto a = small_integers(kSide * kSide, 1), b = small_integers(kSide * kSide, 2);
  on_every_architecture([&](const Stream& stream) {
    const Guarded<f16> x(stream, {a.begin(), a.end()}), y(stream, {b.begin(), b.end()});
    const Guarded<float> c(stream, kSide * kSide);
    DynamicKernel(source(), "staged_by_gathered").launch(stream, 1, {x, y, Guarded<int>(stream, rows), c});
    CHECK(doubles(c.read()) == product(
                                   kSide, kSide, kDepth, [&](auto i, auto k) { return a[i * kSide + k % kSide]; },
                                   [&](auto k, auto j) { return b[rows[k] * kSide + j]; }));
  });
}

TEST_CASE("a pipeline's rounds may differ in length and end early, and a program sees its own stores") {
  constexpr int kTiles = 5, kTile = 16 * 32;
  const auto a = small_integers(kTiles * kTile, 1);
  Doubles expected;
  for (int round = 0; round < kTiles; ++round) {
    expected.push_back(std::accumulate(a.begin(), a.begin() + (round == 1 ? 1 : round + 1) * kTile, 0.0));
  }
  on_every_architecture([&](const Stream& stream) {
    const Guarded<float> x(stream, a), sums(stream, 64 * 32), totals(stream, kTiles);
    DynamicKernel(source(), "rounds")
        .launch(stream, 1, {Tensor<float>(x, {kTiles * 16, 32}), Tensor<float>(sums, {64, 32}), totals});
    CHECK(doubles(totals.read()) == expected);
  });
}

TEST_CASE("only a pipeline whose round can end early is compiled with the code to skip its steps") {
  if (!has_nvrtc()) return;
  const auto can_skip = [](const char* ending) {
    const Source text = Source::string(std::string(R"(
      #include <tegula/dsl.hpp>
      void rows(tg::Tiled<const float, 16, 32> a, float* out) {
        auto steps = tg::pipeline<2>(tg::tiles(a), 3, [&](auto i, auto, int k) { return tg::fetch(a, i, k); });
        for (auto [i, j] : tg::tiles(a)) {
          for (auto x : steps) {
            tg::store(out + i, tg::sum(x));)") +
                                       ending + "}}}");
    return !DynamicKernel(text, "rows").compile("sm_90").plan.whole_rounds;
  };
  CHECK(!can_skip(""));
  CHECK(can_skip("if (j == 1) break;"));
}

TEST_CASE("each architecture gets its instruction, and a sum from zeros is not converted") {
  if (!has_nvrtc()) return;
  const DynamicKernel kernel(source(), "from_pointers", {{"T", "bf16"}, {"STAGES", "3"}});
  CHECK(kernel.compile("sm_90").ptx.find("wgmma.mma_async") != std::string::npos);
  CHECK(kernel.with({}, {.portable = true}).compile("sm_90").ptx.find("wgmma") == std::string::npos);
  for (const char* architecture : {"sm_80", "sm_100"}) {
    const std::string ptx = kernel.compile(architecture).ptx;
    CHECK(ptx.find("mma.sync") != std::string::npos);
    CHECK(ptx.find("cp.async.cg") != std::string::npos);
    for (const Finding& finding : inspect(kernel, architecture).findings) {
      CHECK(!(finding.kind == Finding::Kind::Conversion && finding.in_loop));
    }
  }
}

}  // namespace
}  // namespace tegula::test
