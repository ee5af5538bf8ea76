// The ports of attention: forward over a paged cache, and backward.
#include <cmath>
#include <numeric>

#include "bench/kernels/ported/flash_backward.tg.hpp"
#include "bench/kernels/ported/paged.tg.hpp"
#include "bench/kernels/ported/paged_pipelined.tg.hpp"
#include "bench/ports/ports.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

constexpr int kPageRows = 16;

// A sequence's queries are the last of its `length` positions.
struct PagedShape {
  int heads, kv_heads, d;
  std::vector<int> queries, lengths;

  Work products() const {
    double pairs = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) pairs += queries[i] * (lengths[i] - (queries[i] - 1) / 2.0);
    return flops(4 * pairs * heads * d);
  }
  Work cache() const { return bytes(4.0 * std::accumulate(lengths.begin(), lengths.end(), 0) * kv_heads * d); }
};

std::vector<int> shuffled_pages(int count) {
  std::vector<int> pages(count);
  std::iota(pages.begin(), pages.end(), 0);
  Random random(0, 0);
  for (int i = 1; i < count; ++i) std::swap(pages[i], pages[random.below(i + 1)]);
  return pages;
}

DynamicKernel paged_kernel(const PagedShape& s, Form form, Blocks t) {
  const int per_kv = s.heads / s.kv_heads;
  if (form == Form::Pipelined) {
    return ported::PagedPipelined<bf16>({t.m, t.n, s.heads, per_kv, kPageRows, s.d, t.stages}, {.warps = t.warps});
  }
  return ported::Paged<bf16>({t.m, t.n, s.heads, per_kv, kPageRows, s.d}, {.warps = t.warps});
}

Port paged_port(const std::string& name, const PagedShape& s, Work work, Form form, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const int sequences = static_cast<int>(s.lengths.size()), per_kv = s.heads / s.kv_heads;
    // The kernel reads the table for whole tiles, with no mask.
    constexpr int kWidestTile = 128;
    const int width = cdiv(std::ranges::max(s.lengths), kWidestTile) * (kWidestTile / kPageRows);
    const std::vector<int> table = shuffled_pages(sequences * width);
    std::vector<int> starts(sequences + 1);
    std::partial_sum(s.queries.begin(), s.queries.end(), starts.begin() + 1);
    const int64_t d = s.d, tokens = starts.back(), token_size = s.kv_heads * d, page_size = kPageRows * token_size;
    const auto q = p.normal<bf16>(tokens * s.heads * d), out = p.output<bf16>(tokens * s.heads * d);
    const auto keys = p.normal<bf16>(std::ssize(table) * page_size),
               values = p.normal<bf16>(std::ssize(table) * page_size);
    const double scale = 1 / std::sqrt(d);
    const std::vector<Argument> arguments{out,
                                          q,
                                          keys,
                                          values,
                                          p.list(table),
                                          p.list(s.lengths),
                                          p.list(starts),
                                          scale,
                                          sequences,
                                          width,
                                          s.heads * d,
                                          d,
                                          page_size,
                                          token_size,
                                          d};
    for (const Blocks t : sweep) {
      p.launch(paged_kernel(s, form, t), {tokens / (t.m / per_kv) + sequences, s.kv_heads}, arguments);
    }
    p.expect(out, d, 2e-2, [&](int64_t i, std::span<double> row) {
      const int64_t token = i / s.heads, sequence = std::ranges::upper_bound(starts, token) - starts.begin() - 1;
      double total = 0;
      for (int64_t at = 0; at <= s.lengths[sequence] - (starts[sequence + 1] - token); ++at) {
        const int64_t first = table[sequence * width + at / kPageRows] * page_size + at % kPageRows * token_size +
                              i % s.heads / per_kv * d;
        const double weight = std::exp(scale * inner(q, i * d, keys, first, d));
        add_scaled(row, weight, values, first);
        total += weight;
      }
      for (double& value : row) value /= total;
    });
  };
  return {name, "bf16", work, pose, form};
}

Port flash_backward_port(int64_t batch, int64_t heads, int64_t length, int d, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const int64_t rows = batch * heads * length, n = rows * d;
    const auto q = p.normal<bf16>(n), k = p.normal<bf16>(n), v = p.normal<bf16>(n), dout = p.normal<bf16>(n);
    // A forward pass would take the host minutes, so `lse` is what one gives on average.
    const auto lse = p.input<float>(rows, [&](std::span<float> host) {
      for (int64_t i = 0; i < rows; ++i) host[i] = static_cast<float>(std::log(i % length + 1) + 0.5);
    });
    const auto delta = p.normal<float>(rows);
    const auto dk = p.output<bf16>(n), dv = p.output<bf16>(n);
    const double scale = 1 / std::sqrt(d);
    const int64_t head = length * d;
    for (const Blocks t : sweep) {
      p.launch(ported::FlashBackward<bf16>({.BM = t.m, .BN = t.n, .D = d}, {.warps = t.warps}),
               {cdiv(length, t.n), batch * heads},
               {q,     k,     v,      dout,           lse,   delta, dk, dv,
                scale, heads, length, heads * head,   head,  d,     1,  heads * head,
                head,  d,     1,      heads * length, length});
    }
    const auto weight = [&](int64_t i, int64_t j) { return std::exp(scale * inner(q, i * d, k, j * d, d) - lse[i]); };
    const auto end = [&](int64_t j) { return (j / length + 1) * length; };
    p.expect(dk, d, 2e-2, [&](int64_t j, std::span<double> row) {
      for (int64_t i = j; i < end(j); ++i) {
        add_scaled(row, scale * weight(i, j) * (inner(dout, i * d, v, j * d, d) - delta[i]), q, i * d);
      }
    });
    p.expect(dv, d, 2e-2, [&](int64_t j, std::span<double> row) {
      for (int64_t i = j; i < end(j); ++i) add_scaled(row, weight(i, j), dout, i * d);
    });
  };
  return {"flash_backward", "bf16", flops(4.0 * batch * heads * length * length * d), pose};
}

}  // namespace

void add_attention_ports(std::vector<Port>& ports, bool small) {
  const PagedShape prefill = small ? PagedShape{8, 2, 32, {1, 20, 37}, {70, 20, 50}}
                                   : PagedShape{32, 8, 128, {2048, 1024, 512, 1500}, {2048, 3000, 4096, 1500}};
  const PagedShape decode = small ? PagedShape{8, 2, 32, {1, 1, 1}, {1, 33, 131}}
                                  : PagedShape{32, 8, 128, std::vector(128, 1), std::vector(128, 2048)};
  const BlockSweep one = {{64, 32, 0, 4, 3}};
  const BlockSweep tall = {{128, 64, 0, 8, 3}, {64, 64, 0, 4, 3}, {128, 128, 0, 8, 2}};
  const BlockSweep flat = {{16, 64, 0, 4, 3}, {16, 32, 0, 4, 3}, {16, 32, 0, 2, 3}};
  for (const Form form : {Form::FirstWritten, Form::Pipelined}) {
    ports.push_back(paged_port("paged_prefill", prefill, prefill.products(), form, small ? one : tall));
    ports.push_back(paged_port("paged_decode", decode, decode.cache(), form, small ? one : flat));
  }
  ports.push_back(small ? flash_backward_port(2, 3, 75, 32, {{32, 64, 0, 4}})
                        : flash_backward_port(4, 16, 4096, 128,
                                              {{64, 128, 0, 8}, {32, 128, 0, 8}, {64, 64, 0, 4}, {32, 64, 0, 8}}));
}

}  // namespace tegula::bench
