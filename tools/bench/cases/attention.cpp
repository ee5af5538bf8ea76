#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tegula/kernels.hpp>

#include "bench/case.hpp"
#include "bench/kernels/pointer_attention.tg.hpp"

namespace tegula::bench {
namespace {

struct HeadsSize {
  std::int64_t batch, heads, length, width;

  [[nodiscard]] std::int64_t rows() const { return batch * heads * length; }
  [[nodiscard]] std::string name(std::string_view family) const {
    return fmt::format("{}/bf16/{}x{}x{}x{}", family, batch, heads, length, width);
  }
  /// Of this many products of a head's queries and keys.
  [[nodiscard]] Work work(double products) const {
    return flops(products * static_cast<double>(2 * rows() * length * width));
  }
};

/// The arrays of a forward pass, and its reference.
struct Forward {
  Forward(Bench& bench, HeadsSize of, bool masked, bool checked = true)
      : size(of),
        causal(masked),
        q(input(bench)),
        k(input(bench)),
        v(input(bench)),
        out(checked ? bench.output<bf16>(size.rows() * size.width) : input(bench)),
        expected(size.rows(), size.width,
                 [this](std::int64_t row, std::span<double> mixed) { mix(weights(row), v, row, mixed); }) {}

  [[nodiscard]] Array<bf16>& input(Bench& bench) const { return bench.normal<bf16>(size.rows() * size.width); }
  [[nodiscard]] Tensor<bf16> tensor(const Array<bf16>& x) const {
    return {x.device, {size.batch, size.heads, size.length, size.width}};
  }
  [[nodiscard]] double scale() const { return 1 / std::sqrt(size.width); }

  /// Row `row` of x times each row of y's same head that it sees.
  [[nodiscard]] std::vector<double> products(const Array<bf16>& x, const Array<bf16>& y, std::int64_t row) const {
    std::vector<double> all(causal ? row % size.length + 1 : size.length);
    const bf16* const mine = &x.host[row * size.width];
    const bf16* other = &y.host[(row - row % size.length) * size.width];
    for (double& one : all)
      one = std::inner_product(mine, mine + size.width, std::exchange(other, other + size.width), 0.0);
    return all;
  }

  [[nodiscard]] std::vector<double> weights(std::int64_t row) const {
    std::vector<double> all = products(q, k, row);
    double total = 0;
    for (double& one : all) total += one = std::exp(one * scale());
    for (double& one : all) one /= total;
    return all;
  }

  /// Adds the rows of x's head, each times its factor.
  void mix(const std::vector<double>& factors, const Array<bf16>& x, std::int64_t row, std::span<double> sum) const {
    const bf16* from = &x.host[(row - row % size.length) * size.width];
    for (const double factor : factors) {
      for (double& one : sum) one += factor * *from++;
    }
  }

  HeadsSize size;
  bool causal;
  Array<bf16>&q, &k, &v, &out;
  SampledRows expected;
};

struct Tiles {
  int queries, keys, stages, programs_per_multiprocessor = 0;

  [[nodiscard]] AttentionOptions options(bool causal) const {
    return {causal, 0, false, queries, keys, stages, programs_per_multiprocessor};
  }
};

/// Times launch(usual), and sweeps the others.
template <class Launch>
void measure(Bench& bench, const Launch& launch, const std::function<void()>& check, Tiles usual,
             const std::vector<Tiles>& others) {
  Workload workload{.run = [&] { launch(usual); }, .check = check, .sweep_in_parallel = true};
  for (const Tiles t : others) {
    workload.sweep.push_back(
        {fmt::format("{}x{} stages={} resident={}", t.queries, t.keys, t.stages, t.programs_per_multiprocessor),
         [&launch, t] { launch(t); }});
  }
  bench.measure(workload);
}

void add_forward(Cases& cases, HeadsSize size, bool causal) {
  cases.add(size.name(causal ? "attention_causal" : "attention"), size.work(causal ? 1 : 2), [=](Bench& bench) {
    const Forward f(bench, size, causal);
    const auto launch = [&](Tiles t) {
      attention(bench.stream, f.tensor(f.q), f.tensor(f.k), f.tensor(f.v), f.tensor(f.out), nullptr, t.options(causal));
    };
    const std::vector<Tiles> wide{{128, 128, 0}, {128, 128, 3}, {64, 128, 0}};
    const std::vector<Tiles> narrow{{64, 128, 2}, {128, 128, 0}, {128, 64, 4, 2}};
    measure(
        bench, launch, [&] { f.expected.check(f.out.host, 1e-2); }, {}, size.width > 64 ? wide : narrow);
  });
}

void add_portable(Cases& cases, HeadsSize size) {
  cases.add(size.name("attention_portable"), size.work(2), [=](Bench& bench) {
    const Forward f(bench, size, false);
    const auto run = [&] {
      attention(bench.stream, f.tensor(f.q), f.tensor(f.k), f.tensor(f.v), f.tensor(f.out), nullptr,
                {.portable = true});
    };
    bench.measure({run, [&] { f.expected.check(f.out.host, 1e-2); }});
  });
}

/// One token of each sequence, with 4 heads on each shared head. The pages have 16 slots, and are in no order.
void add_paged(Cases& cases, std::string_view name, std::int64_t shared_heads,
               const std::vector<std::int32_t>& lengths) {
  constexpr std::int64_t kGroup = 4, kSlots = 16, kSize = 128, kScatter = 1237;
  const std::int64_t sequences = std::ssize(lengths), width = *std::ranges::max_element(lengths) / kSlots;
  const std::int64_t pages = std::reduce(lengths.begin(), lengths.end()) / kSlots, heads = shared_heads * kGroup;
  const std::int64_t cached = pages * shared_heads * kSlots * kSize;
  cases.add(fmt::format("attention_paged/bf16/{}", name), bytes(4. * static_cast<double>(cached)), [=](Bench& bench) {
    const Array<bf16>&q = bench.normal<bf16>(sequences * heads * kSize), &k = bench.normal<bf16>(cached);
    const Array<bf16>&v = bench.normal<bf16>(cached), &out = bench.output<bf16>(sequences * heads * kSize);
    const auto counts = bench.stream.upload(lengths);
    const auto& table = bench.input<std::int32_t>(sequences * width, [&](std::span<std::int32_t> all) {
      for (std::int64_t i = 0, next = 0; i < std::ssize(all); ++i) {
        all[i] = i % width * kSlots < lengths[i / width] ? static_cast<std::int32_t>(next++ * kScatter % pages) : -1;
      }
    });
    const SampledRows expected(sequences * heads, kSize, [&](std::int64_t row, std::span<double> mixed) {
      double total = 0;
      for (std::int64_t key = 0; key < lengths[row / heads]; ++key) {
        const std::int64_t page = table.host[row / heads * width + key / kSlots];
        const std::int64_t at = ((page * shared_heads + row % heads / kGroup) * kSlots + key % kSlots) * kSize;
        const bf16* const own = &q.host[row * kSize];
        const double weight = std::exp(std::inner_product(own, own + kSize, &k.host[at], 0.0) / std::sqrt(kSize));
        for (std::int64_t d = 0; d < kSize; ++d) mixed[d] += weight * v.host[at + d];
        total += weight;
      }
      for (double& one : mixed) one /= total;
    });
    const Dimensions tokens(sequences, heads, kSize), cache(pages, shared_heads, kSlots, kSize);
    const auto run = [&] {
      paged_attention(bench.stream, Tensor(q.device, tokens), Tensor(k.device, cache), Tensor(v.device, cache),
                      Tensor(table.device, {sequences, width}), counts, Tensor(out.device, tokens));
    };
    bench.measure({run, [&] { expected.check(out.host, 1e-2); }});
  });
}

void add_over_pointers(Cases& cases, HeadsSize size, std::string_view family, const std::vector<Tiles>& tiles) {
  cases.add(size.name(family), size.work(2), [=](Bench& bench) {
    const Forward f(bench, size, false);
    const auto launch = [&](Tiles t) {
      PointerAttention<bf16>({size.width, t.queries, t.keys, t.stages},
                             {.warps = t.queries / 16,
                              .fast_math = true,
                              .vector = 8,
                              .programs_per_multiprocessor = t.programs_per_multiprocessor})(
          bench.stream, {cdiv(size.length, t.queries), size.batch * size.heads}, f.q.device, f.k.device, f.v.device,
          f.out.device, size.length, f.scale());
    };
    measure(
        bench, launch, [&] { f.expected.check(f.out.host, 1e-2); }, tiles.front(), tiles);
  });
}

/// Sampled rows of d_q are checked by their formula. A row of d_k or d_v needs a whole head, so those are checked by
/// identities of the first and last heads: sum(d_v) = sum(d_out) in each column, and <d_k, k> = <d_q, q>.
void check_key_gradients(const Forward& f, const Array<bf16>& d_out, const Array<bf16>& d_q, const Array<bf16>& d_k,
                         const Array<bf16>& d_v) {
  const std::int64_t count = f.size.length * f.size.width;
  const Tolerance rounding{0, 2e-2 * std::sqrt(f.size.length)};
  for (const std::int64_t first : {std::int64_t{0}, std::ssize(f.q.host) - count}) {
    for (std::int64_t column = first; column < first + f.size.width; ++column) {
      double values = 0, outputs = 0, keys = 0, queries = 0;
      for (std::int64_t at = column; at < first + count; at += f.size.width) {
        values += d_v.host[at], outputs += d_out.host[at];
        keys += d_k.host[at] * f.k.host[at], queries += d_q.host[at] * f.q.host[at];
      }
      if (!rounding.allows(values, outputs)) throw WrongResult(column, values, outputs);
      if (!Tolerance{0, rounding.absolute / 10}.allows(keys, queries)) throw WrongResult(column, keys, queries);
    }
  }
}

void add_backward(Cases& cases, HeadsSize size) {
  cases.add(size.name("attention_backward"), size.work(5), [=](Bench& bench) {
    const Forward f(bench, size, false, false);
    const Array<bf16>& d_out = f.input(bench);
    const auto gradient = [&]() -> Array<bf16>& { return bench.output<bf16>(size.rows() * size.width); };
    const Array<bf16>&d_q = gradient(), &d_k = gradient(), &d_v = gradient();
    const auto logs = bench.stream.alloc<float>(size.rows());
    attention(bench.stream, f.tensor(f.q), f.tensor(f.k), f.tensor(f.v), f.tensor(f.out), logs);
    const SampledRows expected(size.rows(), size.width, [&](std::int64_t row, std::span<double> sum) {
      std::vector<double> factors = f.weights(row);
      const std::vector<double> d_weights = f.products(d_out, f.v, row);
      const double overlap = std::inner_product(factors.begin(), factors.end(), d_weights.begin(), 0.0);
      for (std::size_t j = 0; j < factors.size(); ++j) factors[j] *= (d_weights[j] - overlap) * f.scale();
      f.mix(factors, f.k, row, sum);
    });
    const auto launch = [&](Tiles t) {
      attention_backward(bench.stream, f.tensor(f.q), f.tensor(f.k), f.tensor(f.v), f.tensor(f.out), logs,
                         f.tensor(d_out), f.tensor(d_q), f.tensor(d_k), f.tensor(d_v), t.options(false));
    };
    const auto check = [&] {
      expected.check(d_q.host, 2e-2);
      check_key_gradients(f, d_out, d_q, d_k, d_v);
    };
    measure(bench, launch, check, {}, {{64, 128, 2}, {size.width > 64 ? 32 : 128, 128, 3}});
  });
}

const Registration kAttentionCases([](Cases& cases) {
  const auto sizes = cases.sizes<HeadsSize>({{4, 16, 8192, 128}, {4, 32, 4096, 64}}, {{1, 2, 80, 32}});
  for (const bool causal : {false, true}) {
    for (const HeadsSize size : sizes) add_forward(cases, size, causal);
  }
  for (const HeadsSize size : sizes) add_portable(cases, size);
  if (cases.small()) {
    add_paged(cases, "32+320", 1, {32, 320});
  } else {
    add_portable(cases, {3, 20, 2944, 128});  // No tile was fitted on it.
    std::vector<std::int32_t> skewed(31, 256);
    skewed.push_back(24832);
    add_paged(cases, "32x1024", 8, std::vector<std::int32_t>(32, 1024));
    add_paged(cases, "31x256+24832", 8, skewed);
  }
  add_over_pointers(cases, sizes.front(), "attention_pointers", {{128, 128, 0}, {64, 128, 0}, {64, 64, 0}});
  add_over_pointers(cases, sizes.front(), "attention_pointers_pipelined",
                    {{128, 128, 3}, {64, 64, 2, 3}, {64, 64, 3, 2}});
  for (const HeadsSize size : sizes) add_backward(cases, size);
});

}  // namespace
}  // namespace tegula::bench
