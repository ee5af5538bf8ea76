// Attention at shapes from a seeded generator, and its variants. tools/peers/families/attention_shapes.py draws the
// same.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tegula/kernels.hpp>
#include <tegula/kernels/attention_variants.tg.hpp>

#include "bench/case.hpp"

namespace tegula::bench {
namespace {

struct DrawnHeads {
  std::int64_t batch, heads, shared_heads, queries, keys, size;
  bool causal;

  bool operator==(const DrawnHeads&) const = default;
};

std::vector<DrawnHeads> draw_heads(std::uint64_t seed) {
  // Heads, shared heads and head size.
  constexpr std::int64_t kModels[][3] = {{12, 12, 64},  {32, 8, 64},  {32, 32, 96}, {28, 4, 128},
                                         {32, 32, 128}, {32, 8, 128}, {64, 8, 128}, {16, 8, 256}};
  Random random(seed, 0);
  const auto length = [&](std::int64_t low, int octaves) {
    const std::int64_t step = random.below(8 * octaves);
    return (8 + step % 8) * low / 8 << step / 8;
  };
  std::vector<DrawnHeads> drawn{
      {1, 32, 8, 1, 8192, 128, false}, {2, 16, 16, 4096, 4096, 256, true}, {8, 32, 32, 1024, 1024, 128, true}};
  for (int place = 0; place < 17; ++place) {
    const auto [heads, shared_heads, size] = kModels[random.below(std::size(kModels))];
    DrawnHeads shape{1, heads, shared_heads, 1, 1, size, false};
    if (place < 5) {  // decode
      shape.batch <<= random.below(7), shape.keys = length(512, 6);
    } else if (place < 8) {  // a few queries, as in speculation or a chunk of a prompt
      shape.batch <<= random.below(3), shape.queries = length(4, 7), shape.keys = length(2048, 3);
    } else {
      shape.batch <<= random.below(5), shape.queries = shape.keys = length(place < 13 ? 256 : 2048, 3);
      shape.causal = random.below(3) != 0;
    }
    const std::int64_t each = std::max(heads * shape.queries, shared_heads * shape.keys) * size;
    while (shape.batch > 1 && shape.batch * each > 1 << 25) shape.batch /= 2;
    if (std::ranges::count(drawn, shape) == 0) drawn.push_back(shape);
  }
  return drawn;
}

/// What becomes of a scaled score. Minus infinity hides its key.
using ScoreChange = std::function<double(double score, std::int64_t head, std::int64_t query, std::int64_t key)>;

void measure_heads(Bench& bench, const DrawnHeads& s, const AttentionVariant& variant = {},
                   const ScoreChange& change = nullptr) {
  const std::int64_t rows = s.batch * s.heads * s.queries, cached = s.batch * s.shared_heads * s.keys * s.size;
  const Array<bf16>&q = bench.normal<bf16>(rows * s.size), &k = bench.normal<bf16>(cached);
  const Array<bf16>&v = bench.normal<bf16>(cached), &out = bench.output<bf16>(rows * s.size);
  const auto reference = [&](std::int64_t row, std::span<double> mixed) {
    const std::int64_t query = row % s.queries, first = row / s.queries / (s.heads / s.shared_heads) * s.keys;
    double total = 0;
    for (std::int64_t key = 0; key < (s.causal ? query + 1 : s.keys); ++key) {
      double score = 0;
      for (std::int64_t d = 0; d < s.size; ++d) score += q.host[row * s.size + d] * k.host[(first + key) * s.size + d];
      score /= std::sqrt(s.size);
      const double weight = std::exp(change ? change(score, row / s.queries % s.heads, query, key) : score);
      for (std::int64_t d = 0; d < s.size; ++d) mixed[d] += weight * v.host[(first + key) * s.size + d];
      total += weight;
    }
    for (double& one : mixed) one /= total;
  };
  const SampledRows expected(rows, s.size, reference, 32);
  const Dimensions of_q(s.batch, s.heads, s.queries, s.size), of_k(s.batch, s.shared_heads, s.keys, s.size);
  const auto run = [&] {
    attention(bench.stream, Tensor(q.device, of_q), Tensor(k.device, of_k), Tensor(v.device, of_k),
              Tensor(out.device, of_q), nullptr, {.causal = s.causal, .variant = variant});
  };
  bench.measure({run, [&] { expected.check(out.host, 1e-2); }});
}

void add_variants(Cases& cases) {
  const auto add = [&](std::string_view name, std::int64_t length, auto body) {
    const DrawnHeads s =
        cases.small() ? DrawnHeads{1, 2, 2, 128, 128, 32, true} : DrawnHeads{2, 16, 16, length, length, 128, true};
    cases.add(fmt::format("attention_variant/bf16/{}", name),
              bytes(8. * static_cast<double>(s.batch * s.heads * s.keys * s.size)),
              [=](Bench& bench) { body(bench, s); });
  };
  add("sliding_window", 8192, [](Bench& bench, const DrawnHeads& s) {
    const int size = static_cast<int>(s.keys / 8);
    measure_heads(bench, s, kernels::SlidingWindow{size},
                  [=](double score, auto /*head*/, auto i, auto j) { return i - j < size ? score : -INFINITY; });
  });
  add("sinks", 8192, [](Bench& bench, const DrawnHeads& s) {
    const int size = static_cast<int>(s.keys / 8);
    measure_heads(bench, s, kernels::WindowWithSinks{size, 4}, [=](double score, auto /*head*/, auto i, auto j) {
      return i - j < size || j < 4 ? score : -INFINITY;
    });
  });
  add("documents", 8192, [](Bench& bench, const DrawnHeads& s) {
    const auto& documents = bench.input<std::int32_t>(s.keys, [](std::span<std::int32_t> all) {
      for (int i = 0; i < std::ssize(all); ++i) all[i] = static_cast<int>(std::sqrt(i / 100.));
    });
    measure_heads(bench, s, kernels::DocumentMask{documents.device.data(), 0},
                  [&](double score, auto /*head*/, auto i, auto j) {
                    return documents.host[i] == documents.host[j] ? score : -INFINITY;
                  });
  });
  add("soft_cap", 4096, [](Bench& bench, const DrawnHeads& s) {
    measure_heads(bench, s, kernels::SoftCap{30},
                  [](double score, auto... /*place*/) { return 30 * std::tanh(score / 30); });
  });
  add("alibi", 4096, [](Bench& bench, const DrawnHeads& s) {
    const auto& slopes = bench.input<float>(s.heads, [](std::span<float> all) {
      for (std::size_t h = 0; h < all.size(); ++h)
        all[h] = std::exp2(-8 * static_cast<float>(h + 1) / static_cast<float>(all.size()));
    });
    measure_heads(bench, s, kernels::Alibi{slopes.device.data()}, [&](double score, auto head, auto i, auto j) {
      return score + slopes.host[head] * static_cast<double>(j - i);
    });
  });
}

const Registration kAttentionShapeCases([](Cases& cases) {
  const std::vector<DrawnHeads> shapes =
      cases.small() ? std::vector<DrawnHeads>{{2, 4, 2, 1, 300, 32, false}} : draw_heads(shape_seed());
  for (const DrawnHeads& s : shapes) {
    cases.add(fmt::format("attention_shapes/bf16/{}x{}x{}x{}x{}x{}{}", s.batch, s.heads, s.shared_heads, s.queries,
                          s.keys, s.size, s.causal ? "_causal" : ""),
              flops((s.causal ? 2. : 4.) * static_cast<double>(s.batch * s.heads * s.queries * s.keys * s.size)),
              [s](Bench& bench) { measure_heads(bench, s); });
  }
  add_variants(cases);
});

}  // namespace
}  // namespace tegula::bench
