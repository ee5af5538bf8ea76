// An fp8 product with a scale for each 1 x 128 group of A and 128 x 128 block of B, as in vLLM and SGLang.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int GROUP>
void block_fp8(const f8e4m3* a, const f8e4m3* b, T* c, const float* a_scales, const float* b_scales, int m, int n,
               int k, int group_n, int group_k, int stride_am, int stride_ak, int stride_bk, int stride_bn,
               int stride_cm, int stride_cn, int stride_asm, int stride_ask, int stride_bsk, int stride_bsn) {
  auto pid = program_id(0);
  auto blocks_m = cdiv(m, BM), blocks_n = cdiv(n, BN);
  auto per_group = GROUP * blocks_n;
  auto first = pid / per_group * GROUP;
  auto height = min(blocks_m - first, GROUP);
  auto pm = first + pid % height;
  auto pn = pid % per_group / height;
  auto i = (pm * BM + arange<0, BM>()) % m;
  auto j = (pn * BN + arange<0, BN>()) % n;
  auto kk = arange<0, BK>();
  auto pa = a + (column(i) * stride_am + kk * stride_ak);
  auto pb = b + (column(kk) * stride_bk + j * stride_bn);
  auto pas = a_scales + i * stride_asm;
  auto pbs = b_scales + j / group_n * stride_bsn;
  auto acc = zeros<float, BM, BN>();
  for (int step = 0; step < cdiv(k, BK); ++step) {
    auto x = load(pa, kk < k - step * BK, 0.0);
    auto y = load(pb, column(kk) < k - step * BK, 0.0);
    auto group = step * BK / group_k;
    auto sx = load(pas + group * stride_ask);
    auto sy = load(pbs + group * stride_bsk);
    acc += dot(x, y) * column(sx) * sy;
    pa += BK * stride_ak;
    pb += BK * stride_bk;
  }
  auto ic = pm * BM + arange<0, BM>();
  auto jc = pn * BN + arange<0, BN>();
  store(c + stride_cm * column(ic) + stride_cn * jc, cast<T>(acc), (column(ic) < m) & (jc < n));
}
TG_KERNEL(BlockFp8, block_fp8, BM = 64, BN = 128, BK = 128, GROUP = 32);

}  // namespace ported
