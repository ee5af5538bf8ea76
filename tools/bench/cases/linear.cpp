#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tegula/kernels.hpp>

#include "bench/case.hpp"

namespace tegula::bench {
namespace {

constexpr std::int64_t kScaleGroup = 128;

struct LayerSize {
  std::int64_t m, n, k, groups = 1;

  [[nodiscard]] std::string shape() const { return fmt::format("{}x{}x{}", m, n, k); }
  [[nodiscard]] Work work() const { return flops(2.0 * static_cast<double>(m * n * k)); }
  [[nodiscard]] float weight_size() const { return 1 / std::sqrt(static_cast<float>(k)); }
};

Array<float>& scales_of_size(Bench& bench, std::int64_t count, float size) {
  return bench.random<float>(count, [size](Random& source) { return size * (1 + source.uniform()); });
}

/// Times `run`, whose result is the sum over k of input(i, k) * weight(i, j, k).
template <class Input, class Weight>
void measure_layer(Bench& bench, LayerSize size, const Input& input, const Weight& weight,
                   const std::function<void(const Tensor<bf16>&)>& run) {
  const auto& y = bench.output<bf16>(size.m * size.n);
  const auto reference = [&](std::int64_t i, std::span<double> row) {
    std::vector<double> inputs(size.k);
    for (std::int64_t k = 0; k < size.k; ++k) inputs[k] = input(i, k);
    for (std::int64_t j = 0; j < size.n; ++j) {
      double total = 0;
      for (std::int64_t k = 0; k < size.k; ++k) total += inputs[k] * weight(i, j, k);
      row[j] = total;
    }
  };
  const SampledRows expected(size.m, size.n, reference, 16);
  bench.measure({[&] { run(Tensor(y.device, {size.m, size.n})); }, [&] { expected.check(y.host, 1e-2); }});
}

void eight_bit_layer(Bench& bench, LayerSize size, bool blocks) {
  const std::int64_t m = size.m, n = size.n, k = size.k;
  const std::int64_t groups = blocks ? k / kScaleGroup : 1, bands = blocks ? n / kScaleGroup : n;
  const auto &x = bench.normal<f8e4m3>(m * k), &w = bench.normal<f8e4m3>(n * k);
  const auto& x_scales = scales_of_size(bench, groups * m, 1);  // adjacent along the tokens, as PyTorch needs them
  const auto& w_scales = scales_of_size(bench, bands * groups, size.weight_size());
  std::array<float, 256> decoded{};  // A table is several times as quick as the conversion.
  for (int code = 0; code < 256; ++code) decoded[code] = f8e4m3::from_bits(code);
  measure_layer(
      bench, size,
      [&](auto i, auto at) { return x.host[i * k + at] * x_scales.host[blocks ? at / kScaleGroup * m + i : i]; },
      [&](auto, auto j, auto at) {
        return decoded[w.host[j * k + at].bits] *
               w_scales.host[blocks ? j / kScaleGroup * groups + at / kScaleGroup : j];
      },
      [&](const Tensor<bf16>& y) {
        linear(bench.stream, Scaled{Tensor(x.device, {m, k}), Tensor(x_scales.device, {groups, m}).transposed()},
               Scaled{Tensor(w.device, {n, k}), Tensor(w_scales.device, {bands, groups})}, y);
      });
}

void four_bit_layer(Bench& bench, LayerSize size) {
  const std::int64_t m = size.m, n = size.n, k = size.k, groups = k / kScaleGroup;
  const auto& x = bench.normal<bf16>(m * k);
  const auto& packed = bench.random<std::uint32_t>(n * k / 8, [](Random& source) { return source.bits(); });
  const auto& zeros = bench.random<std::uint8_t>(n * groups, [](Random& source) { return source.below(16); });
  const auto& scales =
      bench.random<bf16>(n * groups, [&](Random& source) { return size.weight_size() / 8 * (1 + source.uniform()); });
  const auto weight = [&](auto, auto j, auto at) {
    const auto level = static_cast<float>(packed.host[(j * k + at) / 8] >> at % 8 * 4 & 15);
    return (level - zeros.host[j * groups + at / kScaleGroup]) * scales.host[j * groups + at / kScaleGroup];
  };
  measure_layer(
      bench, size, [&](auto i, auto at) { return x.host[i * k + at]; }, weight,
      [&](const Tensor<bf16>& y) {
        const Int4 w{Tensor(packed.device, {n, k / 8}), Tensor(scales.device, {n, groups}),
                     Tensor(zeros.device, {n, groups})};
        linear(bench.stream, Tensor(x.device, {m, k}), w, y);
      });
}

void layer_of_experts(Bench& bench, LayerSize size) {
  const std::int64_t m = size.m, n = size.n, k = size.k;
  std::vector<std::int64_t> ends(size.groups);
  for (std::int64_t g = 0, total = 0; g < size.groups; ++g) ends[g] = total += 3 + 3 * g % 7;
  for (std::int64_t& end : ends) end = m * end / ends.back();
  const auto& sizes = bench.input<std::int32_t>(size.groups, [&](std::span<std::int32_t> each) {
    std::adjacent_difference(ends.begin(), ends.end(), each.begin());
  });
  std::vector<std::int64_t> group_of(m);
  for (std::int64_t i = 0; i < m; ++i) group_of[i] = std::ranges::upper_bound(ends, i) - ends.begin();
  const auto &a = bench.normal<bf16>(m * k), &b = bench.normal<bf16>(size.groups * n * k, size.weight_size());
  measure_layer(
      bench, size, [&](auto i, auto at) { return a.host[i * k + at]; },
      [&](auto i, auto j, auto at) { return b.host[(group_of[i] * n + j) * k + at]; },
      [&](const Tensor<bf16>& c) {
        grouped_matmul(bench.stream, Tensor(a.device, {m, k}), Tensor(b.device, {size.groups, n, k}).transposed(),
                       sizes.device, c);
      });
}

const Registration kLinearCases([](Cases& cases) {
  for (const LayerSize size :
       cases.sizes<LayerSize>({{1, 14336, 4096}, {16, 14336, 4096}, {2048, 14336, 4096}}, {{2, 128, 256}})) {
    cases.add("linear/f8e4m3/" + size.shape(), size.work(), [=](Bench& on) { eight_bit_layer(on, size, false); });
    if (size.m > 1) {
      cases.add("linear/f8e4m3_blocks/" + size.shape(), size.work(),
                [=](Bench& on) { eight_bit_layer(on, size, true); });
    }
    cases.add("linear/i4/" + size.shape(), size.work(), [=](Bench& on) { four_bit_layer(on, size); });
  }
  for (const LayerSize size : cases.sizes<LayerSize>(
           {{8192, 4096, 4096, 8}, {16384, 2048, 1408, 64}, {384, 2048, 1408, 64}}, {{30, 64, 64, 3}})) {
    cases.add(fmt::format("grouped_matmul/bf16/{}x{}", size.groups, size.shape()), size.work(),
              [=](Bench& on) { layer_of_experts(on, size); });
  }
});

}  // namespace
}  // namespace tegula::bench
