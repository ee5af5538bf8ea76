// The ports that are one matrix product, with their own ways to fetch or scale its operands.
#include <cmath>
#include <numeric>

#include "bench/kernels/ported/awq.tg.hpp"
#include "bench/kernels/ported/block_fp8.tg.hpp"
#include "bench/kernels/ported/convolution.tg.hpp"
#include "bench/kernels/ported/convolution_pipelined.tg.hpp"
#include "bench/kernels/ported/moe.tg.hpp"
#include "bench/kernels/ported/moe_pipelined.tg.hpp"
#include "bench/kernels/ported/tutorial.tg.hpp"
#include "bench/kernels/ported/tutorial_pipelined.tg.hpp"
#include "bench/ports/ports.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

Port tutorial_port(int64_t m, int64_t n, int64_t k, Form form, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const auto a = p.normal<f16>(m * k), b = p.normal<f16>(k * n, 1 / std::sqrt(k)), c = p.output<f16>(m * n);
    for (const Blocks t : sweep) {
      const Options options{.warps = t.warps};
      p.launch(
          form == Form::Pipelined
              ? ported::TutorialPipelined<f16>({.BM = t.m, .BN = t.n, .BK = t.k, .STAGES = t.stages}, options).dynamic()
              : ported::Tutorial<f16>({.BM = t.m, .BN = t.n, .BK = t.k}, options).dynamic(),
          cdiv(m, t.m) * cdiv(n, t.n), {a, b, c, m, n, k, k, 1, n, 1, n, 1});
    }
    p.expect(c, n, 2e-3, [&](int64_t i, std::span<double> row) {
      for (int64_t at = 0; at < k; ++at) add_scaled(row, a[i * k + at], b, at * n);
    });
  };
  return {"tutorial", "f16", flops(2.0 * m * n * k), pose, form};
}

struct MoeShape {
  int tokens, experts, top;
  int64_t n, k;
};

// For each token in turn, `top` different experts.
std::vector<int> random_route(const MoeShape& s) {
  std::vector<int> route, pool(s.experts);
  std::iota(pool.begin(), pool.end(), 0);
  Random random(0, 0);
  for (int token = 0; token < s.tokens; ++token) {
    for (int i = 0; i < s.top; ++i) std::swap(pool[i], pool[i + random.below(s.experts - i)]);
    route.insert(route.end(), pool.begin(), pool.begin() + s.top);
  }
  return route;
}

// The route's entries by expert, each expert's padded to whole tiles with an entry that does not exist.
struct SortedRoute {
  SortedRoute(const std::vector<int>& route, int experts, int tile) {
    const int count = static_cast<int>(route.size());
    for (int expert = 0; expert < experts; ++expert) {
      for (int i = 0; i < count; ++i) {
        if (route[i] == expert) entries.push_back(i);
      }
      tile_experts.resize(cdiv(std::ssize(entries), tile), expert);
      entries.resize(tile_experts.size() * tile, count);
    }
  }

  std::vector<int> entries, tile_experts;
};

Port moe_port(MoeShape s, Form form, const BlockSweep& sweep) {
  const int64_t valid = int64_t{s.tokens} * s.top, n = s.n, k = s.k;
  const auto pose = [=](Problem& p) {
    const auto a = p.normal<bf16>(s.tokens * k), b = p.normal<bf16>(s.experts * n * k, 1 / std::sqrt(k));
    const auto weights = p.normal<float>(valid);
    const auto c = p.output<bf16>(valid * n);
    const std::vector<int> route = random_route(s);
    for (const Blocks t : sweep) {
      const SortedRoute sorted(route, s.experts, t.m);
      const int slots = static_cast<int>(sorted.entries.size());
      const Options options{.warps = t.warps};
      p.launch(form == Form::Pipelined
                   ? ported::MoePipelined<bf16>({.BM = t.m, .BN = t.n, .BK = t.k, .TOP_K = s.top, .STAGES = t.stages},
                                                options)
                         .dynamic()
                   : ported::Moe<bf16>({.BM = t.m, .BN = t.n, .BK = t.k, .TOP_K = s.top}, options).dynamic(),
               slots / t.m * cdiv(n, t.n),
               {a, b, c, weights, p.list(sorted.entries), p.list(sorted.tile_experts), p.list({slots}), n, k, slots,
                valid, k, 1, n * k, 1, k, n, 1});
    }
    p.expect(c, n, 1e-2, [&](int64_t i, std::span<double> row) {
      for (int64_t j = 0; j < n; ++j) row[j] = weights[i] * inner(a, i / s.top * k, b, (route[i] * n + j) * k, k);
    });
  };
  return {"moe", "bf16", flops(2.0 * valid * n * k), pose, form};
}

Port block_fp8_port(int64_t m, int64_t n, int64_t k, int64_t group, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const int64_t groups = cdiv(k, group);
    const auto a = p.normal<f8e4m3>(m * k), b = p.normal<f8e4m3>(n * k);
    const auto a_scales = p.normal<float>(m * groups), b_scales = p.normal<float>(cdiv(n, group) * groups);
    const auto c = p.output<bf16>(m * n);
    for (const Blocks t : sweep) {
      p.launch(ported::BlockFp8<bf16>({.BM = t.m, .BN = t.n, .BK = t.k}, {.warps = t.warps}),
               cdiv(m, t.m) * cdiv(n, t.n),
               {a, b, c, a_scales, b_scales, m, n, k, group, group, k, 1, 1, k, n, 1, groups, 1, 1, groups});
    }
    p.expect(c, n, 1e-2, [&](int64_t i, std::span<double> row) {
      for (int64_t j = 0; j < n; ++j) {
        for (int64_t g = 0, at = 0; g < groups; ++g, at += group) {
          row[j] += a_scales[i * groups + g] * b_scales[j / group * groups + g] *
                    inner(a, i * k + at, b, j * k + at, std::min(group, k - at));
        }
      }
    });
  };
  return {"block_fp8", "f8e4m3", flops(2.0 * m * n * k), pose};
}

Port awq_port(int64_t m, int64_t n, int64_t k, int64_t group, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const int64_t groups = cdiv(k, group), words = n / 8;
    const auto bits = [](Random& source) { return source.bits(); };
    const auto a = p.normal<f16>(m * k), scales = p.uniform<f16>(groups * n, 0.001F, 0.005F), c = p.output<f16>(m * n);
    const auto b = p.random<int>(k * words, bits), zero_points = p.random<int>(groups * words, bits);
    for (const Blocks t : sweep) {
      p.launch(ported::Awq<f16>({.BM = t.m, .BN = t.n, .BK = t.k}, {.warps = t.warps}), cdiv(m, t.m) * cdiv(n, t.n),
               {a, b, c, zero_points, scales, m, n, k, group, k, 1, words, 1, n, 1, words, 1, n, 1});
    }
    const auto level = [&](const Values<int>& packed, int64_t row, int64_t j) {
      constexpr int kNibble[] = {0, 4, 1, 5, 2, 6, 3, 7};
      return packed.host[row * words + j / 8] >> 4 * kNibble[j % 8] & 0xF;
    };
    p.expect(c, n, 2e-3, [&](int64_t i, std::span<double> row) {
      std::vector<double> sums;
      for (int64_t g = 0; g < groups; ++g) {
        sums.assign(n, 0);
        for (int64_t at = g * group; at < std::min(k, (g + 1) * group); ++at) {
          const double left = a[i * k + at];
          for (int64_t j = 0; j < n; ++j) sums[j] += left * (level(b, at, j) - level(zero_points, g, j));
        }
        for (int64_t j = 0; j < n; ++j) row[j] += sums[j] * scales[g * n + j];
      }
    });
  };
  return {"awq", "f16", flops(2.0 * m * n * k), pose};
}

struct ConvolutionShape {
  int64_t batch, height, width, channels, filters, step;
};

// Channels are last in all three tensors.
Port convolution_port(ConvolutionShape s, Form form, const BlockSweep& sweep) {
  static constexpr int64_t kTaps = 3, kPad = 1;
  const int64_t out_h = cdiv(s.height, s.step), out_w = cdiv(s.width, s.step), pixels = s.batch * out_h * out_w;
  const int64_t depth = kTaps * kTaps * s.channels;
  const auto pose = [=](Problem& p) {
    const int64_t c = s.channels, f = s.filters;
    const auto x = p.normal<bf16>(s.batch * s.height * s.width * c),
               w = p.normal<bf16>(f * depth, 1 / std::sqrt(depth));
    const auto bias = p.normal<bf16>(f), out = p.output<bf16>(pixels * f);
    std::vector<Argument> arguments{x, w, bias, out, s.batch, c, s.height, s.width, f, out_h, out_w};
    arguments.insert(arguments.end(), {s.step, s.step, kPad, kPad});
    arguments.insert(arguments.end(), {s.height * s.width * c, 1, s.width * c, c});
    arguments.insert(arguments.end(), {depth, 1, kTaps * c, c});
    arguments.insert(arguments.end(), {out_h * out_w * f, 1, out_w * f, f});
    for (const Blocks t : sweep) {
      const Options options{.warps = t.warps};
      p.launch(form == Form::Pipelined
                   ? ported::ConvolutionPipelined<bf16>({.BM = t.m, .BN = t.n, .BK = t.k, .STAGES = t.stages}, options)
                         .dynamic()
                   : ported::Convolution<bf16>({.BM = t.m, .BN = t.n, .BK = t.k}, options).dynamic(),
               {cdiv(pixels, t.m), cdiv(f, t.n)}, arguments);
    }
    p.expect(out, f, 1e-2, [&](int64_t pixel, std::span<double> row) {
      add_scaled(row, 1, bias, 0);
      for (int64_t tap = 0; tap < kTaps * kTaps; ++tap) {
        const int64_t down = pixel / out_w % out_h * s.step - kPad + tap / kTaps;
        const int64_t across = pixel % out_w * s.step - kPad + tap % kTaps;
        if (down < 0 || down >= s.height || across < 0 || across >= s.width) continue;
        const int64_t source = (pixel / (out_h * out_w) * s.height + down) * s.width + across;
        for (int64_t j = 0; j < f; ++j) row[j] += inner(x, source * c, w, j * depth + tap * c, c);
      }
    });
  };
  return {"convolution", "bf16", flops(2.0 * pixels * s.filters * depth), pose, form};
}

}  // namespace

void add_product_ports(std::vector<Port>& ports, bool small) {
  if (small) {
    const BlockSweep one = {{64, 32, 32, 4, 3}};
    for (const Form form : {Form::FirstWritten, Form::Pipelined}) {
      ports.push_back(tutorial_port(70, 80, 112, form, one));
      ports.push_back(moe_port({101, 3, 2, 48, 112}, form, one));
      ports.push_back(convolution_port({3, 9, 11, 48, 40, 2}, form, one));
    }
    ports.push_back(block_fp8_port(70, 80, 144, 64, one));
    ports.push_back(awq_port(70, 72, 144, 64, one));
    return;
  }
  const BlockSweep tiles = {{128, 256, 64, 8}, {128, 128, 64, 8}, {64, 128, 64, 4}};
  const BlockSweep staged = {{128, 256, 64, 8, 4}, {128, 256, 64, 8, 3}, {128, 128, 64, 8, 3}};
  for (const Form form : {Form::FirstWritten, Form::Pipelined}) {
    const BlockSweep& sweep = form == Form::Pipelined ? staged : tiles;
    ports.push_back(tutorial_port(4096, 4096, 4096, form, sweep));
    ports.push_back(moe_port({4096, 64, 6, 2816, 2048}, form, sweep));
    ports.push_back(convolution_port({32, 56, 56, 256, 256, 1}, form, sweep));
  }
  ports.push_back(block_fp8_port(4096, 4096, 7168, 128,
                                 {{64, 128, 128, 4}, {128, 128, 128, 8}, {128, 64, 128, 8}, {64, 64, 128, 4}}));
  ports.push_back(awq_port(1024, 14336, 4096, 128, {{128, 128, 64, 8}, {128, 128, 64, 4}, {256, 128, 64, 8}}));
}

}  // namespace tegula::bench
