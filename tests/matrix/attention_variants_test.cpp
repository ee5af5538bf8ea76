#include "attention_reference.hpp"
#include "variants.tg.hpp"

namespace tegula::test {
namespace {

double shown_if(bool seen, double score) { return seen ? score : -INFINITY; }

/// On the CPU a variant runs in one of the two kernels, and on a GPU in both.
void check_variant(const Stream& stream, bool paged, bool causal, const AttentionVariant& variant,
                   const ScoreRule& rule, const std::vector<float>& sinks = {}) {
  AttentionOptions options{.causal = causal, .variant = variant};
  const bool both = stream.device().is_cuda();
  if (paged || both) check_serving<bf16>(stream, {{{70, 500}, {1, 2300}, {3, 2}}, 2, 1, 64, 16, options, rule, sinks});
  options.queries = 128, options.keys = 64;  // which selects the kernel for many queries
  if (!paged || both) check_plain_batch<bf16>(stream, {{{620, 650}}, 2, 1, 64, 0, options, rule, sinks});
}

TEST_CASE("attention variant: a window with sinks") {
  on_every_device([](const Stream& stream) {
    check_variant(
        stream, false, true, kernels::WindowWithSinks{150, 4},
        [](double score, int, int, int query, int key) { return shown_if(key < 4 || query - key < 150, score); });
  });
}

TEST_CASE("attention variant: ALiBi and documents") {
  std::vector<std::int32_t> documents(3 * 2300);
  for (int i = 0; i < std::ssize(documents); ++i) documents[i] = static_cast<int>(std::sqrt(i) / 7);
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const Guarded<float> slopes(stream, std::vector{0.25F, 0.01F});
    check_variant(stream, false, false, kernels::Alibi{slopes.data()},
                  [](double score, int, int head, int query, int key) {
                    return score - (head == 0 ? 0.25 : 0.01) * std::abs(query - key);
                  });
    const Guarded<std::int32_t> numbers(stream, documents);
    check_variant(stream, false, false, kernels::DocumentMask{numbers.data(), 2300},
                  [&](double score, int s, int, int query, int key) {
                    return shown_if(documents[s * 2300 + query] == documents[s * 2300 + key], score);
                  });
  }
}

TEST_CASE("attention variant: a window, a soft cap and sink scores together") {
  const std::vector<float> sinks{3, -1};
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const Guarded<float> scores(stream, sinks);
    const auto rule = [](double score, int, int, int query, int key) {
      return shown_if(query - key < 200, 2 * std::tanh(score / 2));
    };
    check_variant(stream, true, true, CappedWindow{{200}, {2}, {scores.data()}}, rule, sinks);
  }
}

TEST_CASE("attention variant: a user's mask with holes") {
  std::vector<std::uint8_t> blocks(36);
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = i % 5 < 2 ? 1 : 0;
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const Guarded<std::uint8_t> table(stream, blocks);
    check_variant(stream, true, false, Stripes{table.as<bool>().data()},
                  [&](double score, int, int head, int query, int key) {
                    return shown_if((key / 100 + head) % 3 != 0 && (blocks[key / 64] != 0 || 2 * key > query), score);
                  });
  }
}

TEST_CASE("attention variant: hidden blocks are not read, and their pages may be freed") {
  constexpr int kKeys = 3000, kSeen = 40, kPages = 188;
  std::vector<std::int32_t> table(kPages, -1);
  for (int page = (kKeys - kSeen) / 16; page < kPages; ++page) table[page] = 1;
  std::fill_n(table.begin(), 100, 0);
  std::vector<bf16> cache(2 * 16 * 64, bf16(3));
  std::fill_n(cache.begin(), 16 * 64, bf16(NAN));  // Even a weight of 0 would pass this on.
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const Guarded<bf16> q(stream, std::vector<bf16>(64, 1)), kept(stream, cache), out(stream, 64);
    const Guarded<std::int32_t> pages(stream, table), length(stream, std::vector{kKeys});
    const Tensor<bf16> both(kept, {2, 1, 16, 64});
    paged_attention(stream, Tensor<bf16>(q, {1, 1, 64}), both, both, Tensor<std::int32_t>(pages, {1, kPages}), length,
                    Tensor<bf16>(out, {1, 1, 64}), {.variant = kernels::SlidingWindow{kSeen}});
    check_close(out, Doubles(64, 3));
  }
}

TEST_CASE("an interval holds every result of its operation") {
  using kernels::Interval;
  const auto expressions = [](auto a, auto b) {
    return std::array{a + b, a - b, a * b, -a, a / 3, a / -2, a % 4, kernels::distance(a, b)};
  };
  const auto conditions = [](auto a, auto b) {
    using Result = decltype(a < b);
    return std::array<Result, 8>{a<b, a <= b, a> b, a >= b, a == b, a != b, !(a < 0) && b < 2, a < 0 || b > 2};
  };
  std::mt19937 random(3);
  const auto draw = [&](std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const std::int64_t a = draw(-9, 9), b = draw(-9, 9);
    const Interval as(a - draw(0, 2), a + draw(0, 2)), bs(b - draw(0, 2), b + draw(0, 2));
    for (std::size_t i = 0; i < 8; ++i) {
      const Interval range = expressions(as, bs)[i];
      const kernels::Verdict verdict = conditions(as, bs)[i];
      REQUIRE(std::clamp(expressions(a, b)[i], range.low, range.high) == expressions(a, b)[i]);
      REQUIRE((conditions(a, b)[i] ? verdict.somewhere : !verdict.everywhere));
    }
  }
}

}  // namespace
}  // namespace tegula::test
