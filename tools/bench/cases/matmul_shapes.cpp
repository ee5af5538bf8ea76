// Products at shapes from a seeded generator. tools/peers/families/matmul_draw.py draws the same ones.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tegula/kernels/matmul.hpp>

#include "bench/case.hpp"

namespace tegula::bench {
namespace {

/// `layout` has a letter for each operand: n if it is row-major, t if transposed.
struct DrawnProduct {
  std::string_view type, layout;
  std::int64_t m, n, k, batch = 1;

  friend bool operator==(const DrawnProduct&, const DrawnProduct&) = default;
};

/// The hidden size, the MLP's, and that of q, k and v together, from GPT-2 to Llama 2 13B.
constexpr std::int64_t kModelSizes[][3] = {
    {768, 3072, 2304},  {1024, 4096, 3072},  {1536, 8960, 2048},   {2048, 8192, 3072},  {2304, 9216, 4096},
    {3072, 8192, 9216}, {3584, 18944, 4608}, {4096, 11008, 12288}, {4096, 14336, 6144}, {5120, 13824, 15360}};

/// `count` shapes that cover from 2^low to 2^high tokens.
struct ProductGroup {
  std::string_view type, layout;
  int count, low, high;
  bool is_batch = false;
};
constexpr ProductGroup kProductGroups[] = {
    {"bf16", "nt", 13, 0, 13}, {"f16", "nt", 6, 1, 13},        {"bf16", "nn", 4, 1, 13},      {"bf16", "tn", 3, 10, 13},
    {"f16", "tt", 2, 7, 13},   {"bf16", "nt", 2, 6, 10, true}, {"f16", "nn", 1, 6, 10, true}, {"tf32", "nt", 2, 4, 12},
    {"tf32", "nn", 1, 8, 12},  {"f8e4m3", "nt", 4, 1, 13},     {"i8", "nt", 2, 5, 13},        {"f32", "nt", 2, 3, 11},
    {"f32", "nn", 1, 7, 11},   {"f64", "nn", 2, 6, 10}};

std::vector<DrawnProduct> draw_products(std::uint64_t seed) {
  Random random(seed, 0);
  std::vector<DrawnProduct> drawn{{"tf32", "nn", 4096, 4096, 4096}, {"bf16", "nt", 640, 4096, 14336},
                                  {"bf16", "nt", 384, 6144, 4096},  {"bf16", "nt", 2048, 2304, 768},
                                  {"bf16", "tn", 768, 3072, 16384}, {"f32", "nn", 1024, 1024, 1024},
                                  {"f32", "nn", 3000, 3000, 3000}};
  for (const auto& [type, layout, count, low, high, is_batch] : kProductGroups) {
    for (int place = 0; place < count; ++place) {
      // Each shape has its own stretch of the group's octaves, in sixteenths.
      const int span = 16 * (high - low);
      const int step = 16 * low + (place * span + static_cast<int>(random.below(span + 1))) / count;
      std::int64_t tokens = (16 + step % 16) << step / 16 >> 4;
      if (tokens > 32) tokens -= tokens % 8;
      const auto [hidden, mlp, qkv] = kModelSizes[random.below(std::size(kModelSizes))];
      const std::int64_t layers[][2] = {{qkv, hidden}, {hidden, hidden}, {mlp, hidden}, {hidden, mlp}};
      const auto [n, k] = layers[random.below(4)];
      DrawnProduct shape{type, layout, tokens, n, k};
      if (is_batch) shape = {type, layout, tokens, n / 4, k / 4, 4 << random.below(4)};
      if (layout == "tn") shape = {type, layout, n, k, tokens};  // a weight's gradient
      if (std::ranges::count(drawn, shape) == 0) drawn.push_back(shape);
    }
  }
  return drawn;
}

/// A batch of random matrices. A prime number of values is repeated, since drawing them all takes longer than a case.
template <class T>
class DrawnMatrices {
 public:
  DrawnMatrices(Bench& bench, std::int64_t batch, std::int64_t rows, std::int64_t columns, bool transposed,
                std::int64_t period)
      : extents_(batch, rows, columns),
        strides_(rows * columns, transposed ? 1 : columns, transposed ? rows : 1),
        memory_(bench.stream.alloc<T>(batch * rows * columns)),
        values_(bench.normal<T>(std::min(period, batch * rows * columns), std::is_integral_v<T> ? 16 : 1)) {
    bench.stream.copy(memory_.subspan(0, values_.host.size()), values_.device);
    for (std::size_t filled = values_.host.size(); filled < memory_.size(); filled *= 2) {
      const std::size_t count = std::min(filled, memory_.size() - filled);
      bench.stream.copy(memory_.subspan(filled, count), memory_.subspan(0, count));
    }
  }

  [[nodiscard]] Tensor<T> tensor() const { return {memory_, extents_, strides_}; }
  double operator()(std::int64_t batch, std::int64_t i, std::int64_t j) const {
    return values_.host[(batch * strides_[0] + i * strides_[1] + j * strides_[2]) % values_.host.size()];
  }

 private:
  Dimensions extents_, strides_;
  Buffer<T> memory_;
  const Array<T>& values_;
};

template <class T, class Out>
void measure_drawn(Bench& bench, const DrawnProduct& p, double tolerance) {
  constexpr std::int64_t kSamples = 2048;
  const DrawnMatrices<T> a(bench, p.batch, p.m, p.k, p.layout[0] == 't', 524287);
  const DrawnMatrices<T> b(bench, p.batch, p.k, p.n, p.layout[1] == 't', 999983);
  const std::int64_t count = p.batch * p.m * p.n;
  const Array<Out>& c = bench.output<Out>(count);
  std::vector<std::int64_t> places(kSamples);
  std::vector<double> expected(kSamples);
  const auto add_up = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t s = begin; s < end; ++s) {
      const std::int64_t at = places[s] = s == 0 ? count - 1 : Random(0, s).below(count), batch = at / (p.m * p.n);
      for (std::int64_t k = 0; k < p.k; ++k) expected[s] += a(batch, at / p.n % p.m, k) * b(batch, k, at % p.n);
    }
  };
  parallel_for(kSamples, add_up, 16);
  const auto check = [&] {
    check_elements(c.host, [&](std::int64_t i) { return c.host[i]; });  // An element that was never written is NaN.
    const Tolerance allowed{tolerance, tolerance * std::sqrt(static_cast<double>(p.k))};
    for (std::int64_t s = 0; s < kSamples; ++s) {
      const auto actual = static_cast<double>(c.host[places[s]]);
      if (!allowed.allows(actual, expected[s])) throw WrongResult(places[s], actual, expected[s]);
    }
  };
  const Tensor<Out> result(c.device, {p.batch, p.m, p.n});
  bench.measure({[&] { matmul(bench.stream, a.tensor(), b.tensor(), result, {.tf32 = p.type == "tf32"}); }, check});
}

void measure_drawn(Bench& bench, const DrawnProduct& p) {
  if (p.type == "bf16") return measure_drawn<bf16, bf16>(bench, p, 5e-3);
  if (p.type == "f16") return measure_drawn<f16, f16>(bench, p, 1e-3);
  if (p.type == "f8e4m3") return measure_drawn<f8e4m3, bf16>(bench, p, 5e-3);
  if (p.type == "i8") return measure_drawn<std::int8_t, std::int32_t>(bench, p, 0);
  if (p.type == "f64") return measure_drawn<double, double>(bench, p, 1e-12);
  measure_drawn<float, float>(bench, p, p.type == "tf32" ? 4e-3 : 5e-5);
}

const Registration kMatmulShapeCases([](Cases& cases) {
  const std::vector<DrawnProduct> products =
      cases.small() ? std::vector<DrawnProduct>{{"bf16", "tn", 40, 72, 48, 2}} : draw_products(shape_seed());
  for (const DrawnProduct& p : products) {
    const std::string batch = p.batch > 1 ? fmt::format("{}x", p.batch) : "";
    cases.add(fmt::format("matmul_shapes/{}/{}{}x{}x{}_{}", p.type, batch, p.m, p.n, p.k, p.layout),
              flops(2.0 * static_cast<double>(p.batch * p.m * p.n * p.k)),
              [p](Bench& bench) { measure_drawn(bench, p); });
  }
});

}  // namespace
}  // namespace tegula::bench
