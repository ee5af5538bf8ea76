// The expert product of a mixture-of-experts layer, by the algorithm of vLLM's fused MoE kernel. Rows of A are gathered
// through a list that is sorted by expert and padded to whole tiles. B is [expert, N, K], read as K x N tiles.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int GROUP, int TOP_K>
void moe(const T* a, const T* b, T* c, const float* weights, const int* sorted, const int* experts, const int* padded,
         int n, int k, int slots, int valid, int stride_am, int stride_ak, int stride_be, int stride_bk, int stride_bn,
         int stride_cm, int stride_cn) {
  auto pid = program_id(0);
  auto blocks_m = cdiv(slots, BM), blocks_n = cdiv(n, BN);
  auto per_group = GROUP * blocks_n;
  auto first = pid / per_group * GROUP;
  auto height = min(blocks_m - first, GROUP);
  auto pm = first + pid % per_group % height;
  auto pn = pid % per_group / height;
  if (pm * BM >= load(padded)) return;
  auto token = cast<int64_t>(load(sorted + pm * BM + arange<0, BM>()));
  auto live = token < valid;
  auto expert = cast<int64_t>(load(experts + pm));
  auto j = (pn * BN + arange<0, BN>()) % n;
  auto kk = arange<0, BK>();
  auto pa = a + (column(token) / TOP_K * stride_am + kk * stride_ak);
  auto pb = b + expert * stride_be + (column(kk) * stride_bk + j * stride_bn);
  auto acc = zeros<float, BM, BN>();
  for (int step = 0; step < cdiv(k, BK); ++step) {
    auto x = load(pa, column(live) & (kk < k - step * BK), 0.0);
    auto y = load(pb, column(kk) < k - step * BK, 0.0);
    acc += dot(x, y);
    pa += BK * stride_ak;
    pb += BK * stride_bk;
  }
  acc = acc * column(load(weights + token, live, 0));
  auto jc = pn * BN + arange<0, BN>();
  store(c + stride_cm * column(token) + stride_cn * jc, cast<T>(acc), column(live) & (jc < n));
}
TG_KERNEL(Moe, moe, BM = 128, BN = 256, BK = 64, GROUP = 8, TOP_K = 6);

}  // namespace ported
