// The pass of the chunked gated delta rule that carries the state from chunk to chunk, by flash-linear-attention's
// algorithm. It writes the state that each chunk starts from, and the values corrected by it. `gate` is the logarithm
// of the decay, summed from the chunk's start.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BV, int CHUNK, int DK>
void delta_rule(const T* k, const T* w, const T* u, const float* gate, T* corrected, T* states, int heads, int length,
                int dv, int stride_kb, int stride_kt, int stride_kh, int stride_kd, int stride_ub, int stride_ut,
                int stride_uh, int stride_ud, int stride_gb, int stride_gt, int stride_gh, int stride_sb, int stride_sc,
                int stride_sh, int stride_sk, int stride_sv) {
  auto b = program_id(1) / heads;
  auto h = program_id(1) % heads;
  auto j = program_id(0) * BV + arange<0, BV>();
  auto t = arange<0, CHUNK>();
  auto d = arange<0, DK>();
  auto pk = k + b * stride_kb + h * stride_kh + (column(d) * stride_kd + t * stride_kt);
  auto pw = w + b * stride_kb + h * stride_kh + (column(t) * stride_kt + d * stride_kd);
  auto pu = u + b * stride_ub + h * stride_uh + (column(t) * stride_ut + j * stride_ud);
  auto pc = corrected + b * stride_ub + h * stride_uh + (column(t) * stride_ut + j * stride_ud);
  auto ps = states + b * stride_sb + h * stride_sh + (column(d) * stride_sk + j * stride_sv);
  gate += b * stride_gb + h * stride_gh;
  auto state = zeros<float, DK, BV>();
  for (int start = 0; start < length; start += CHUNK) {
    auto live = start + t < length;
    store(ps, cast<T>(state), j < dv);
    auto weights = load(pw, column(live), 0.0);
    auto value = load(pu, column(live) & (j < dv), 0.0) - dot(weights, cast<T>(state));
    store(pc, cast<T>(value), column(live) & (j < dv));
    auto last = load(gate + (min(start + CHUNK, length) - 1) * stride_gt);
    auto g = load(gate + (start + t) * stride_gt, live, 0.0);
    value = value * column(where(live, exp(last - g), 0.0));
    state = state * exp(last);
    auto key_t = load(pk, live, 0.0);
    state += dot(key_t, cast<T>(value));
    pk += CHUNK * stride_kt;
    pw += CHUNK * stride_kt;
    pu += CHUNK * stride_ut;
    pc += CHUNK * stride_ut;
    ps += stride_sc;
  }
}
TG_KERNEL(DeltaRule, delta_rule, BV = 64, CHUNK = 64, DK = 128);

}  // namespace ported
