// The ports of chunked recurrences: Mamba-2's scan and the gated delta rule.
#include <cmath>

#include "bench/kernels/ported/delta_rule.tg.hpp"
#include "bench/kernels/ported/ssd.tg.hpp"
#include "bench/ports/ports.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

struct SsdShape {
  int64_t batch, length, heads, groups, dim, state, chunk;
  int state_block;
};

Port ssd_port(SsdShape s, const BlockSweep& sweep) {
  const auto pose = [=](Problem& p) {
    const int64_t h = s.heads, g = s.groups, d = s.dim, n = s.state, q = s.chunk, chunks = cdiv(s.length, q);
    const int64_t tokens = s.batch * s.length, steps = s.batch * h * chunks * q;
    const auto cb = p.normal<float>(s.batch * chunks * g * q * q), skip = p.normal<float>(h);
    const auto x = p.normal<bf16>(tokens * h * d), c = p.normal<bf16>(tokens * g * n);
    const auto states = p.normal<bf16>(s.batch * chunks * h * d * n, 0.1), out = p.output<bf16>(tokens * h * d);
    const auto dt = p.uniform<float>(steps, 0, 0.1F);
    const auto decay = p.input<float>(steps, [&](std::span<float> host) {
      for (int64_t i = 0; i < steps; ++i) host[i] = (i % q == 0 ? 0 : host[i - 1]) - 0.3F * dt.host[i];
    });
    std::vector<Argument> arguments{cb, x, out, dt, decay, c, states, skip, q, d, n, s.batch, s.length, h / g};
    arguments.insert(arguments.end(), {chunks * g * q * q, g * q * q, q * q, q, 1});
    arguments.insert(arguments.end(), {s.length * h * d, h * d, d, 1, s.length * h * d, h * d, d, 1});
    arguments.insert(arguments.end(), {h * chunks * q, q, chunks * q, 1});
    arguments.insert(arguments.end(), {s.length * g * n, g * n, n, 1});
    arguments.insert(arguments.end(), {chunks * h * d * n, h * d * n, d * n, n, 1});
    for (const Blocks t : sweep) {
      p.launch(ported::Ssd<bf16>({.BM = t.m, .BN = t.n, .BK = t.k, .STATE = s.state_block}, {.warps = t.warps}),
               {cdiv(q, t.m) * cdiv(d, t.n), s.batch * chunks, h}, arguments);
    }
    p.expect(out, d, 2e-2, [&](int64_t at, std::span<double> row) {
      const int64_t token = at / h, head = at % h, group = head / (h / g);
      const int64_t b = token / s.length, time = token % s.length, i = time % q, chunk = b * chunks + time / q;
      const int64_t first = (b * h + head) * chunks * q + time - i;
      for (int64_t j = 0; j < d; ++j) {
        row[j] =
            std::exp(decay[first + i]) * inner(c, (token * g + group) * n, states, ((chunk * h + head) * d + j) * n, n);
      }
      for (int64_t j = 0; j <= i; ++j) {
        const double weight = std::exp(decay[first + i] - decay[first + j]) * dt[first + j];
        add_scaled(row, weight * cb[((chunk * g + group) * q + i) * q + j], x, (at - (i - j) * h) * d);
      }
      add_scaled(row, skip[head], x, at * d);
    });
  };
  return {"ssd", "bf16", flops(1.0 * s.batch * s.length * s.heads * s.dim * (2 * s.state + s.chunk)), pose};
}

struct DeltaShape {
  int64_t batch, length, heads, dv;
  int dk, chunk;
};

// The delta rule on the host. A "place" numbers the (batch, time, head) triples.
struct DeltaReference {
  DeltaShape s;
  Values<bf16> k, w, u;
  Values<float> gate;

  void correct(std::span<double> row, int64_t place, const std::vector<double>& state) const {
    add_scaled(row, 1, u, place * s.dv);
    for (int64_t i = 0; i < s.dk; ++i) {
      const double weight = w[place * s.dk + i];
      for (int64_t j = 0; j < s.dv; ++j) row[j] -= weight * state[i * s.dv + j];
    }
  }

  std::vector<double> state_before(int64_t b, int64_t chunk, int64_t head) const {
    const auto place = [&](int64_t time) { return (b * s.length + time) * s.heads + head; };
    std::vector<double> state(s.dk * s.dv), next, value;
    for (int64_t start = 0; start < chunk * s.chunk; start += s.chunk, state.swap(next)) {
      const double last = gate[place(start + s.chunk - 1)], decay = std::exp(last);
      next = state;
      for (double& element : next) element *= decay;
      for (int64_t time = start; time < start + s.chunk; ++time) {
        value.assign(s.dv, 0);
        correct(value, place(time), state);
        const double remaining = std::exp(last - gate[place(time)]);
        for (int64_t i = 0; i < s.dk; ++i) {
          const double key = remaining * k[place(time) * s.dk + i];
          for (int64_t j = 0; j < s.dv; ++j) next[i * s.dv + j] += key * value[j];
        }
      }
    }
    return state;
  }
};

Port delta_rule_port(DeltaShape s, const BlockSweep& sweep) {
  const int64_t places = s.batch * s.length * s.heads;
  const auto pose = [=](Problem& p) {
    const int64_t h = s.heads, dk = s.dk, dv = s.dv, chunks = cdiv(s.length, s.chunk);
    const auto k = p.normal<bf16>(places * dk, 1 / std::sqrt(dk)), w = p.normal<bf16>(places * dk, 0.5 / std::sqrt(dk));
    const auto u = p.normal<bf16>(places * dv);
    const auto gate = p.input<float>(places, [&](std::span<float> host) {
      Random random(0, 0);
      for (int64_t i = 0; i < places; ++i) {
        host[i] = (i / h % s.length % s.chunk == 0 ? 0 : host[i - h]) - 0.02F * random.uniform();
      }
    });
    const auto corrected = p.output<bf16>(places * dv), states = p.output<bf16>(s.batch * chunks * h * dk * dv);
    std::vector<Argument> arguments{k, w, u, gate, corrected, states, h, s.length, dv};
    arguments.insert(arguments.end(), {s.length * h * dk, h * dk, dk, 1});
    arguments.insert(arguments.end(), {s.length * h * dv, h * dv, dv, 1});
    arguments.insert(arguments.end(), {s.length * h, h, 1});
    arguments.insert(arguments.end(), {chunks * h * dk * dv, h * dk * dv, dk * dv, dv, 1});
    for (const Blocks t : sweep) {
      p.launch(ported::DeltaRule<bf16>({.BV = t.n, .CHUNK = s.chunk, .DK = s.dk}, {.warps = t.warps}),
               {cdiv(dv, t.n), s.batch * h}, arguments);
    }
    const DeltaReference reference{s, k, w, u, gate};
    p.expect(corrected, dv, 2e-2, [&](int64_t i, std::span<double> row) {
      reference.correct(row, i, reference.state_before(i / h / s.length, i / h % s.length / s.chunk, i % h));
    });
    p.expect(states, dk * dv, 2e-2, [&](int64_t i, std::span<double> row) {
      std::ranges::copy(reference.state_before(i / h / chunks, i / h % chunks, i % h), row.begin());
    });
  };
  return {"delta_rule", "bf16", flops(4.0 * places * s.dk * s.dv), pose};
}

}  // namespace

void add_scan_ports(std::vector<Port>& ports, bool small) {
  if (small) {
    ports.push_back(ssd_port({2, 150, 4, 2, 48, 24, 80, 32}, {{64, 32, 32, 4}}));
    ports.push_back(delta_rule_port({2, 150, 2, 48, 64, 64}, {{.n = 32}}));
    return;
  }
  ports.push_back(ssd_port({4, 4096, 64, 1, 64, 128, 256, 128},
                           {{64, 64, 32, 4}, {128, 64, 32, 4}, {128, 64, 64, 8}, {64, 64, 64, 4}}));
  ports.push_back(delta_rule_port({4, 2048, 32, 128, 128, 64}, {{.n = 64}, {.n = 32}, {.n = 64, .warps = 8}}));
}

}  // namespace tegula::bench
