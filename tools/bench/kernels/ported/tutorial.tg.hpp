// A matrix product by the algorithm of Triton's third tutorial. Rows and columns wrap by a remainder where another
// kernel would mask them.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int GROUP>
void tutorial(const T* a, const T* b, T* c, int m, int n, int k, int stride_am, int stride_ak, int stride_bk,
              int stride_bn, int stride_cm, int stride_cn) {
  auto pid = program_id(0);
  auto per_group = GROUP * cdiv(n, BN);
  auto first = pid / per_group * GROUP;
  auto height = min(cdiv(m, BM) - first, GROUP);
  auto i = (first + pid % per_group % height) * BM + arange<0, BM>();
  auto j = pid % per_group / height * BN + arange<0, BN>();
  auto kk = arange<0, BK>();
  auto pa = a + (column(i % m) * stride_am + kk * stride_ak);
  auto pb = b + (column(kk) * stride_bk + j % n * stride_bn);
  auto acc = zeros<float, BM, BN>();
  for (int step = 0; step < cdiv(k, BK); ++step) {
    auto x = load(pa, kk < k - step * BK, 0.0);
    auto y = load(pb, column(kk) < k - step * BK, 0.0);
    acc = dot(x, y, acc);
    pa += BK * stride_ak;
    pb += BK * stride_bk;
  }
  store(c + stride_cm * column(i) + stride_cn * j, cast<T>(acc), (column(i) < m) & (j < n));
}
TG_KERNEL(Tutorial, tutorial, BM = 128, BN = 256, BK = 64, GROUP = 8);

}  // namespace ported
