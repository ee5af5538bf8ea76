// The GPU code of the products and of attention.
#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

// At the limit of 255 registers, the compiler may keep a few words on the stack.
constexpr std::size_t kFewWords = 16;

template <class In, class Out>
void check_product(int store_bytes, std::int64_t m, bool b_transposed = false, const MatmulOptions& options = {}) {
  constexpr std::int64_t kSide = 4096;
  const auto work = [&](const Stream& s) {
    const auto a = s.alloc<In>(m * kSide), b = s.alloc<In>(kSide * kSide);
    const auto c = s.alloc<Out>(m * kSide);
    const Tensor right(b, {kSide, kSide});
    matmul(s, Tensor(a, {m, kSide}), b_transposed ? right.transposed() : right, Tensor(c, {m, kSide}), options);
  };
  for (const DryRun& run : check_fits(std::is_same_v<In, f8e4m3> ? kFewWords : 0, work)) {
    CHECK(run.launches[0].widest("load") == 16);
    CHECK(run.launches[0].widest("store") >= store_bytes);
  }
}

TEST_CASE("GPU code of matmul") {
  for (const std::int64_t m : {4096, 256, 16}) check_product<bf16, bf16>(4, m);
  check_product<float, float>(8, 4096);
  check_product<float, float>(8, 4096, true, {.tf32 = true});
  check_product<double, double>(16, 4096);
  check_product<f8e4m3, bf16>(4, 4096, true);
  check_product<std::int8_t, std::int32_t>(8, 4096, true);
}

TEST_CASE("an A100's large tile has three stages") {
  if (!has_nvrtc()) return;
  const DryRun run = dry_run(80, [](const Stream& s) {
    const auto in = s.alloc<bf16>(1 << 24), out = s.alloc<bf16>(1 << 24);
    matmul(s, Tensor(in, {4096, 4096}), Tensor(in, {4096, 4096}), Tensor(out, {4096, 4096}));
  });
  CHECK_MESSAGE(has(run.launches.at(0).name, "BM=256, BN=128, BK=64, STAGES=3"), run.launches.at(0).name);
}

constexpr std::int64_t kQueries = 4096;

Buffer<bf16> vast_heads(const Stream& s) { return s.alloc<bf16>(std::size_t{1} << 30); }
Tensor<bf16> heads_of(const Buffer<bf16>& x, int size) { return {x, {2, 16, kQueries, size}}; }

std::vector<int> head_sizes(int usual) {
  return tests_every_card() ? std::vector{64, 128, 132, 192, 256} : std::vector{usual};
}

TEST_CASE("GPU code of attention") {
  const auto forward = [](int size) {
    return [size](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const Tensor x = heads_of(in, size);
      attention(s, x, x, x, heads_of(out, size), nullptr, {.causal = true});
    };
  };
  check_code(16, 4, forward(128));
  for (const int size : head_sizes(132)) check_fits(kFewWords, forward(size));
}

TEST_CASE("GPU code of attention's backward pass") {
  for (const int size : head_sizes(256)) {
    check_fits(kFewWords, [&](const Stream& s) {
      const auto in = vast_heads(s), d_q = vast_heads(s), d_k = vast_heads(s), d_v = vast_heads(s);
      const auto sums = s.alloc<float>(32 * kQueries);
      const Tensor x = heads_of(in, size);
      attention_backward(s, x, x, x, x, sums, x, heads_of(d_q, size), heads_of(d_k, size), heads_of(d_v, size));
    });
  }
}

TEST_CASE("GPU code of paged attention") {
  for (const int size : head_sizes(256)) {
    check_fits(kFewWords, [&](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const auto table = s.alloc<std::int32_t>(8 * 64);
      const Tensor cache(in, {512, 8, 32, size});
      paged_attention(s, Tensor(in, {8, 32, size}), cache, cache, Tensor(table, {8, 64}), table,
                      Tensor(out, {8, 32, size}));
    });
  }
}

}  // namespace
}  // namespace tegula::test
