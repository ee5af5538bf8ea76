// The ports with no `dot`.
#include <bit>
#include <cmath>

#include "bench/kernels/ported/capped_cross_entropy.tg.hpp"
#include "bench/kernels/ported/embedding.tg.hpp"
#include "bench/kernels/ported/rms_norm_backward.tg.hpp"
#include "bench/kernels/ported/rope.tg.hpp"
#include "bench/ports/ports.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

int block_for(int64_t count) { return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(count))); }

Port embedding_port(int64_t words, int64_t count, int d, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const auto table = p.normal<bf16>(words * d), out = p.output<bf16>(count * d);
    const auto index = p.random<int>(count, [=](Random& source) { return source.below(words); });
    for (const Blocks t : sweep) {
      p.launch(ported::Embedding<bf16>({.BM = t.m, .BN = t.n, .D = d}, {.warps = t.warps}),
               {cdiv(count, t.m), cdiv(d, t.n)}, {table, index, out, count});
    }
    p.expect(out, d, 0,
             [&](int64_t i, std::span<double> row) { add_scaled(row, 1, table, int64_t{index.host[i]} * d); });
  };
  return {"embedding", "bf16", bytes(4.0 * count * d), pose};
}

Port capped_cross_entropy_port(int64_t rows, int64_t columns, const BlockSweep& sweep) {
  static constexpr int64_t kIgnored = -100, kIgnoreEvery = 16;
  static constexpr double kCap = 30;
  const int64_t counted = rows - rows / kIgnoreEvery;
  const auto pose = [=](Problem& p) {
    // The spread lets the softmax weigh as much in a gradient's norm as the label does.
    const auto logits = p.normal<bf16>(rows * columns, 5), gradient = p.output<bf16>(rows * columns);
    const auto losses = p.output<float>(rows);
    const auto labels = p.input<int64_t>(rows, [&](std::span<int64_t> host) {
      Random random(0, 0);
      for (int64_t i = 0; i < rows; ++i) host[i] = (i + 1) % kIgnoreEvery == 0 ? kIgnored : random.below(columns);
    });
    for (const Blocks t : sweep) {
      p.launch(ported::CappedCrossEntropy<bf16>({.BLOCK = t.n}, {.warps = t.warps}), rows,
               {logits, labels, losses, gradient, columns, counted, kIgnored, kCap, columns, 1, columns, 1});
    }
    const auto capped = [&](int64_t i, int64_t j) { return kCap * std::tanh(logits[i * columns + j] / kCap); };
    const auto log_sum_exp = [&](int64_t i) {
      double total = 0;
      for (int64_t j = 0; j < columns; ++j) total += std::exp(capped(i, j));
      return std::log(total);
    };
    p.expect(losses, 1, 1e-3, [&](int64_t i, std::span<double> loss) {
      if (labels.host[i] != kIgnored) loss[0] = (log_sum_exp(i) - capped(i, labels.host[i])) / counted;
    });
    p.expect(gradient, columns, 1e-2, [&](int64_t i, std::span<double> row) {
      if (labels.host[i] == kIgnored) return;
      const double lse = log_sum_exp(i);
      for (int64_t j = 0; j < columns; ++j) {
        const double x = capped(i, j);
        row[j] = (std::exp(x - lse) - (j == labels.host[i] ? 1 : 0)) * (1 - x * x / (kCap * kCap)) / counted;
      }
    });
  };
  return {"capped_cross_entropy", "bf16", bytes(2.0 * (counted + rows) * columns), pose};
}

Port rms_norm_backward_port(int64_t rows, int64_t columns, int64_t share, const std::vector<int>& warp_counts) {
  const auto pose = [=](Problem& p) {
    const int64_t n = rows * columns, programs = cdiv(rows, share);
    const auto dy = p.normal<bf16>(n), x = p.normal<bf16>(n), weight = p.normal<bf16>(columns), dx = p.output<bf16>(n);
    const auto rstd = p.uniform<float>(rows, 0.5F, 1.5F), dweight = p.output<float>(programs * columns);
    for (const int warps : warp_counts) {
      p.launch(ported::RmsNormBackward<bf16>({.BLOCK = block_for(columns)}, {.warps = warps}), programs,
               {dy, x, weight, rstd, dx, dweight, rows, columns, share, columns, 1, columns, 1, columns, 1, columns});
    }
    const auto normed = [&](int64_t i, int64_t j) { return x[i * columns + j] * rstd[i]; };
    p.expect(dx, columns, 5e-3, [&](int64_t i, std::span<double> row) {
      double mean = 0;
      for (int64_t j = 0; j < columns; ++j) mean += dy[i * columns + j] * weight[j] * normed(i, j) / columns;
      for (int64_t j = 0; j < columns; ++j) row[j] = (dy[i * columns + j] * weight[j] - normed(i, j) * mean) * rstd[i];
    });
    p.expect(dweight, columns, 1e-5, [&](int64_t program, std::span<double> row) {
      for (int64_t i = program * share; i < std::min((program + 1) * share, rows); ++i) {
        for (int64_t j = 0; j < columns; ++j) row[j] += dy[i * columns + j] * normed(i, j);
      }
    });
  };
  return {"rms_norm_backward", "bf16", bytes(6.0 * rows * columns), pose};
}

struct RopeShape {
  int64_t batch, length, q_heads, k_heads, half;
};

Port rope_port(RopeShape s, const std::vector<int>& warp_counts) {
  const int64_t tokens = s.batch * s.length, half = s.half, d = 2 * half;
  const auto pose = [=](Problem& p) {
    const auto table = [&](auto function) {
      return p.input<float>(s.length * half, [&](std::span<float> host) {
        for (int64_t j = 0; j < half; ++j) {
          const double frequency = std::pow(1e4, -1.0 * j / half);
          for (int64_t i = 0; i < s.length; ++i) host[i * half + j] = static_cast<float>(function(i * frequency));
        }
      });
    };
    const auto cosines = table([](double x) { return std::cos(x); }),
               sines = table([](double x) { return std::sin(x); });
    const auto q = p.normal<bf16>(tokens * s.q_heads * d), q_out = p.output<bf16>(tokens * s.q_heads * d);
    const auto k = p.normal<bf16>(tokens * s.k_heads * d), k_out = p.output<bf16>(tokens * s.k_heads * d);
    for (const int warps : warp_counts) {
      p.launch(ported::Rope<bf16>({block_for(s.q_heads), block_for(s.k_heads), block_for(half)}, {.warps = warps}),
               tokens,
               {q, k, cosines, sines, q_out, k_out, s.length, s.q_heads, s.k_heads, half, s.q_heads * d, d, 1,
                s.k_heads * d, d, 1, half, 1});
    }
    const auto expect_turned = [&](const Values<bf16>& in, const Values<bf16>& out, int64_t heads) {
      p.expect(out, d, 5e-3, [&](int64_t i, std::span<double> row) {
        for (int64_t j = 0, angle = i / heads % s.length * half; j < half; ++j, ++angle) {
          const double first = in[i * d + j], second = in[i * d + half + j];
          row[j] = first * cosines[angle] - second * sines[angle];
          row[half + j] = second * cosines[angle] + first * sines[angle];
        }
      });
    };
    expect_turned(q, q_out, s.q_heads);
    expect_turned(k, k_out, s.k_heads);
  };
  return {"rope", "bf16", bytes(4.0 * tokens * (s.q_heads + s.k_heads) * d), pose};
}

}  // namespace

void add_row_ports(std::vector<Port>& ports, bool small) {
  if (small) {
    ports.push_back(capped_cross_entropy_port(19, 1531, {{.n = 512}}));
    ports.push_back(embedding_port(50, 131, 200, {{16, 64}}));
    ports.push_back(rms_norm_backward_port(23, 496, 5, {4}));
    ports.push_back(rope_port({2, 7, 6, 3, 48}, {4}));
    return;
  }
  ports.push_back(capped_cross_entropy_port(
      1024, 256000, {{.n = 32768, .warps = 32}, {.n = 8192, .warps = 16}, {.n = 4096, .warps = 8}}));
  ports.push_back(embedding_port(65536, 16383, 4096, {{128, 128}, {32, 128}, {8, 256}}));
  ports.push_back(rms_norm_backward_port(16384, 4096, 125, {8, 16, 4}));
  ports.push_back(rope_port({4, 4096, 32, 8, 64}, {4, 8, 2}));
}

}  // namespace tegula::bench
