// A product with 4-bit weights in AWQ's format. A word holds eight columns, the even ones in its low half, and each
// `group` rows of a column share a zero point and a scale.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK>
void awq(const T* a, const int* b, T* c, const int* zero_points, const T* scales, int m, int n, int k, int group,
         int stride_am, int stride_ak, int stride_bk, int stride_bn, int stride_cm, int stride_cn, int stride_zg,
         int stride_zn, int stride_sg, int stride_sn) {
  auto pm = program_id(0) / cdiv(n, BN);
  auto pn = program_id(0) % cdiv(n, BN);
  auto i = pm * BM + arange<0, BM>();
  auto j = pn * BN + arange<0, BN>();
  auto word = pn * (BN / 8) + arange<0, BN / 8>();
  auto kk = arange<0, BK>();
  auto shifts = (j % 2 * 4 + j % 8 / 2) * 4;
  auto pa = a + (column(i) * stride_am + kk * stride_ak);
  auto pb = b + (column(kk) * stride_bk + word * stride_bn);
  auto acc = zeros<float, BM, BN>();
  for (int step = 0; step < cdiv(k, BK); ++step) {
    auto k_live = kk < k - step * BK;
    auto x = load(pa, (column(i) < m) & k_live, 0.0);
    auto w = load(pb, column(k_live) & (word < n / 8), 0);
    auto w2 = interleave(w, w);
    auto w4 = interleave(w2, w2);
    auto w8 = interleave(w4, w4);
    auto g = step * BK / group;
    auto z = load(zero_points + g * stride_zg + word * stride_zn, word < n / 8, 0);
    auto z2 = interleave(z, z);
    auto z4 = interleave(z2, z2);
    auto z8 = interleave(z4, z4);
    auto scale = load(scales + g * stride_sg + j * stride_sn, j < n, 0.0);
    auto levels = ((w8 >> shifts) & 0xF) - ((z8 >> shifts) & 0xF);
    auto y = cast<T>(cast<T>(levels) * scale);
    acc = dot(x, y, acc);
    pa += BK * stride_ak;
    pb += BK * stride_bk;
  }
  store(c + stride_cm * column(i) + stride_cn * j, cast<T>(acc), (column(i) < m) & (j < n));
}
TG_KERNEL(Awq, awq, BM = 128, BN = 128, BK = 64);

}  // namespace ported
