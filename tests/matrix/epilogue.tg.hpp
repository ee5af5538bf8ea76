// A user's epilogue, which depends on both indices.
#pragma once
#include <tegula/kernels/matmul.tg.hpp>

template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB>
void lower_triangle(tg::kernels::Matrices<T, BM, BK, TA> a, tg::kernels::Matrices<T, BK, BN, TB> b,
                    tg::Tiled<Out, 1, BM, BN> c, float scale) {
  tg::kernels::matmul_with<STAGES, TA, TB>(
      a, b, c, [&](auto sums, auto rows, auto columns) { return tg::where(columns <= rows, sums * scale, 0); });
}
TG_KERNEL(LowerTriangle, lower_triangle, BM = 64, BN = 64, BK = 32, STAGES = 2, TA = false, TB = false);
