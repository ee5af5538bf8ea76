// The GPU code of attention.
#include <tegula/kernels/attention_variants.tg.hpp>

#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

constexpr std::int64_t kQueries = 4096;

Buffer<bf16> vast_heads(const Stream& s) { return s.alloc<bf16>(std::size_t{1} << 30); }
Tensor<bf16> heads_of(const Buffer<bf16>& x, int size) { return {x, {2, 16, kQueries, size}}; }

std::vector<int> head_sizes(int usual) {
  return tests_every_card() ? std::vector{64, 96, 128, 132, 192, 250, 256} : std::vector{usual};
}

// With it, ragged prefill may get no producer.
bool has_oldest_nvrtc() { return has_nvrtc() && toolchain().nvrtc_version < 12050; }

TEST_CASE("GPU code of attention") {
  const auto forward = [](int size, bool causal = true) {
    return [=](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const Tensor x = heads_of(in, size);
      attention(s, x, x, x, heads_of(out, size), nullptr, {.causal = causal});
    };
  };
  check_code(16, 4, forward(128));
  for (const int size : head_sizes(132)) check_fits(forward(size));
  if (!tests_every_card()) return;
  for (const int size : {64, 128}) check_fits(forward(size, false));
}

TEST_CASE("GPU code of attention's backward pass") {
  for (const int size : head_sizes(256)) {
    check_fits([&](const Stream& s) {
      const auto in = vast_heads(s), d_q = vast_heads(s), d_k = vast_heads(s), d_v = vast_heads(s);
      const auto sums = s.alloc<float>(32 * kQueries);
      const Tensor x = heads_of(in, size);
      attention_backward(s, x, x, x, x, sums, x, heads_of(d_q, size), heads_of(d_k, size), heads_of(d_v, size));
    });
  }
}

TEST_CASE("GPU code of paged attention") {
  for (const int size : head_sizes(256)) {
    check_fits([&](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const auto table = s.alloc<std::int32_t>(8 * 64);
      const Tensor cache(in, {512, 8, 32, size});
      paged_attention(s, Tensor(in, {8, 32, size}), cache, cache, Tensor(table, {8, 64}), table,
                      Tensor(out, {8, 32, size}));
    });
  }
}

TEST_CASE("GPU code of ragged prefill") {
  for (const int size : head_sizes(128)) {
    const auto runs = check_fits([&](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const auto table = s.alloc<std::int32_t>(8 * 64);
      const Tensor cache(in, {512, 8, 16, size});
      paged_attention(s, Tensor(in, {kQueries, 32, size}), cache, cache, Tensor(table, {8, 64}), table,
                      Tensor(out, {kQueries, 32, size}), {.causal = true, .query_starts = table});
    });
    for (const DryRun& run : runs) {
      REQUIRE(run.launches.size() == 1);
      const DryLaunch& launch = run.launches[0];
      if (has_oldest_nvrtc()) continue;
      CHECK(has(launch.name, "OWN_STAGES=0") == (launch.code->plan.stages > 1));  // Producer warps make its loads.
    }
  }
}

TEST_CASE("with mma.sync, a product that feeds another keeps whole rows in a warp") {
  if (!has_nvrtc()) return;
  const DryRun run = dry_run(80, [](const Stream& s) {
    const auto in = vast_heads(s), out = vast_heads(s);
    const Tensor x = heads_of(in, 128);
    attention(s, x, x, x, heads_of(out, 128), nullptr, {.queries = 128, .keys = 32});
  });
  const Code& code = *run.launches.at(0).code;
  CHECK(code.threads == 128);
  CHECK(code.plan.chains_products);
  CHECK(code.dynamic_shared_bytes <= (2 * 2 * 32 + 128) * 256 + 1024);  // The weights take none.
}

TEST_CASE("a variant's outer product of positions leaves the loads running ahead") {
  if (!has_nvrtc()) return;
  const DryRun run = dry_run(90, [](const Stream& s) {
    const auto in = vast_heads(s), out = vast_heads(s);
    const auto slopes = s.alloc<float>(16);
    const Tensor x = heads_of(in, 128);
    attention(s, x, x, x, heads_of(out, 128), nullptr, {.causal = true, .variant = kernels::Alibi{slopes.data()}});
  });
  CHECK(run.launches.at(0).code->plan.stages > 1);
}

TEST_CASE("GPU code of attention's variants") {
  const auto check = [](const auto& variant_of) {
    check_fits([&](const Stream& s) {
      const auto in = vast_heads(s), out = vast_heads(s);
      const auto slopes = s.alloc<float>(16);
      const auto documents = s.alloc<std::int32_t>(kQueries);
      const Tensor x = heads_of(in, 128);
      attention(s, x, x, x, heads_of(out, 128), nullptr,
                {.causal = true, .variant = variant_of(slopes.data(), documents.data())});
    });
  };
  check([](auto slopes, auto /*documents*/) { return kernels::Alibi{slopes}; });
  check([](auto... /*tables*/) { return kernels::WindowWithSinks{1024, 4}; });
  if (!tests_every_card()) return;
  check([](auto... /*tables*/) { return kernels::SlidingWindow{1024}; });
  check([](auto... /*tables*/) { return kernels::SoftCap{30}; });
  check([](auto slopes, auto /*documents*/) { return kernels::SinkScores{slopes}; });
  check([](auto /*slopes*/, auto documents) { return kernels::DocumentMask{documents, 0}; });
}

}  // namespace
}  // namespace tegula::test
