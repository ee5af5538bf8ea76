// tutorial.tg.hpp with the same addresses in an explicit pipeline, and otherwise unchanged.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int GROUP, int STAGES>
void tutorial_pipelined(const T* a, const T* b, T* c, int m, int n, int k, int stride_am, int stride_ak, int stride_bk,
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
  auto operands = pipeline<STAGES>(cdiv(k, BK), [&](int step) {
    return tuple(fetch(pa + step * BK * stride_ak, kk < k - step * BK),
                 fetch(pb + step * BK * stride_bk, column(kk) < k - step * BK));
  });
  for (auto [x, y] : operands) acc = dot(x, y, acc);
  store(c + stride_cm * column(i) + stride_cn * j, cast<T>(acc), (column(i) < m) & (j < n));
}
TG_KERNEL(TutorialPipelined, tutorial_pipelined, BM = 128, BN = 256, BK = 64, GROUP = 8, STAGES = 4);

}  // namespace ported
