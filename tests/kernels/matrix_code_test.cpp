// The GPU code of the products.
#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

template <class In, class Out>
void check_product(int store_bytes, std::int64_t m, bool b_transposed = false, const MatmulOptions& options = {}) {
  constexpr std::int64_t kSide = 4096;
  const auto work = [&](const Stream& s) {
    const auto a = s.alloc<In>(m * kSide), b = s.alloc<In>(kSide * kSide);
    const auto c = s.alloc<Out>(m * kSide);
    const Tensor right(b, {kSide, kSide});
    matmul(s, Tensor(a, {m, kSide}), b_transposed ? right.transposed() : right, Tensor(c, {m, kSide}), options);
  };
  for (const DryRun& run : check_fits(work)) {
    CHECK(run.launches[0].widest("load") == 16);
    CHECK(run.launches[0].widest("store") >= store_bytes);
  }
}

TEST_CASE("GPU code of matmul") {
  for (const std::int64_t m : {4096, 256}) check_product<bf16, bf16>(4, m);
  check_product<bf16, bf16>(2, 16);  // A tile that is made as its transpose is stored an element at a time.
  check_product<float, float>(4, 4096);
  for (const std::int64_t m : tests_every_card() ? std::vector{24, 40, 96, 168, 320, 672} : std::vector<int>()) {
    for (const bool b_transposed : {false, true}) {
      check_product<float, float>(4, m, b_transposed);
      check_product<double, double>(8, m, b_transposed);
    }
  }
  check_product<float, float>(8, 4096, true, {.tf32 = true});
  check_product<double, double>(8, 4096);
  // The model may swap floats and doubles. A tile that is not swapped stores pairs.
  check_product<float, float>(8, 4096, false, {.rows = 128, .columns = 64, .depth = 32});
  check_product<double, double>(16, 4096, false, {.rows = 64, .columns = 64, .depth = 16});
  check_product<f8e4m3, bf16>(4, 4096, true);
  check_product<std::int8_t, std::int32_t>(8, 4096, true);
}

TEST_CASE("GPU code of products whose operands are awkward") {
  if (!has_nvrtc()) return;
  const auto in_tf32 = [](std::int64_t m, std::int64_t n, std::int64_t k) {
    return [=](const Stream& s) {
      const auto a = s.alloc<float>(m * k), b = s.alloc<float>(k * n), c = s.alloc<float>(m * n);
      matmul(s, Tensor(a, {m, k}), Tensor(b, {k, n}), Tensor(c, {m, n}), {.tf32 = true});
    };
  };
  // Row-major operands are swapped, so that neither need be transposed.
  CHECK(dry_run(90, in_tf32(256, 4096, 4096)).launches.size() == 1);
  // The rows of a are copied to where they are aligned.
  for (const DryRun& run : check_fits(in_tf32(72, 4096, 1001))) {
    REQUIRE(run.launches.size() == 2);
    CHECK(run.launches[1].widest("load") == 16);
  }
}

TEST_CASE("an A100's large tile has three stages") {
  if (!has_nvrtc()) return;
  const DryRun run = dry_run(80, [](const Stream& s) {
    const auto in = s.alloc<bf16>(1 << 24), out = s.alloc<bf16>(1 << 24);
    matmul(s, Tensor(in, {4096, 4096}), Tensor(in, {4096, 4096}), Tensor(out, {4096, 4096}));
  });
  CHECK_MESSAGE(has(run.launches.at(0).name, "BM=128, BN=256, BK=64, STAGES=3"), run.launches.at(0).name);
}

}  // namespace
}  // namespace tegula::test
