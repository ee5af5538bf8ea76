// The output pass of Mamba-2's chunked scan, by the algorithm of its chunk-scan kernel. As there, every stride is an
// argument: `x_t` is that of `x` along time.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int STATE>
void ssd(const float* cb, const T* x, T* out, const float* dt, const float* decay, const T* c, const T* states,
         const float* skip, int chunk, int dim, int state, int batch, int length, int ratio, int cb_b, int cb_c,
         int cb_g, int cb_m, int cb_k, int x_b, int x_t, int x_h, int x_d, int o_b, int o_t, int o_h, int o_d, int dt_b,
         int dt_c, int dt_h, int dt_t, int c_b, int c_t, int c_g, int c_n, int s_b, int s_c, int s_h, int s_d,
         int s_n) {
  auto pc = program_id(1) / batch;
  auto pb = program_id(1) - pc * batch;
  auto ph = program_id(2);
  auto pm = program_id(0) / cdiv(dim, BN), pn = program_id(0) % cdiv(dim, BN);
  cb += pb * cb_b + pc * cb_c + ph / ratio * cb_g;
  x += pb * x_b + pc * chunk * x_t + ph * x_h;
  dt += pb * dt_b + pc * dt_c + ph * dt_h;
  decay += pb * dt_b + pc * dt_c + ph * dt_h;
  c += pb * c_b + pc * chunk * c_t + ph / ratio * c_g;
  states += pb * s_b + pc * s_c + ph * s_h;
  auto i = pm * BM + arange<0, BM>();
  auto j = pn * BN + arange<0, BN>();
  auto decay_i = load(decay + i * dt_t, i < chunk, 0.0);
  auto limit = min(chunk, length - pc * chunk);
  auto n = arange<0, STATE>();
  auto acc = zeros<float, BM, BN>();
  auto left = load(c + (column(i) * c_t + n * c_n), (column(i) < limit) & (n < state), 0.0);
  auto right = load(states + (j * s_d + column(n) * s_n), (column(n) < state) & (j < dim), 0.0);
  acc = dot(left, right) * column(exp(decay_i));
  auto kk = arange<0, BK>();
  auto pcb = cb + (column(i) * cb_m + kk * cb_k);
  auto px = x + (column(kk) * x_t + j * x_d);
  auto pdt = dt + kk * dt_t;
  auto pdecay = decay + kk * dt_t;
  for (int k = 0; k < min((pm + 1) * BM, limit); k += BK) {
    auto w = load(pcb, (column(i) < chunk) & (kk < chunk - k), 0.0);
    auto decay_k = load(pdecay, kk < chunk - k, 0.0);
    w *= exp(min(column(decay_i) - decay_k, 0.0));
    w *= load(pdt, kk < chunk - k, 0.0);
    w = where(column(i) >= k + kk, w, 0.0);
    acc += dot(cast<T>(w), load(px, (column(kk) < limit - k) & (j < dim), 0.0));
    pcb += BK * cb_k;
    px += BK * x_t;
    pdt += BK * dt_t;
    pdecay += BK * dt_t;
  }
  auto live = (column(i) < limit) & (j < dim);
  acc += cast<float>(load(x + (column(i) * x_t + j * x_d), live, 0.0)) * load(skip + ph);
  out += pb * o_b + pc * chunk * o_t + ph * o_h;
  store(out + (o_t * column(i) + j * o_d), acc, live);
}
TG_KERNEL(Ssd, ssd, BM = 64, BN = 64, BK = 32, STATE = 128);

}  // namespace ported
