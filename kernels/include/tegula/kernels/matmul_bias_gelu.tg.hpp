// c = gelu(a b + bias), in the tanh form. A model for other epilogues.
#pragma once
#include "matmul.tg.hpp"

namespace tegula::kernels {

template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB, unsigned SPLIT>
void matmul_bias_gelu(Matrices<T, BM, BK, TA> a, Matrices<T, BK, BN, TB> b, Tiled<Out, 1, BM, BN> c, Split<SPLIT> split,
                      const Out* bias) {
  const auto epilogue = [&](auto sums, auto /*rows*/, auto columns) {
    auto x = sums + load(bias + columns, columns < extent<2>(c));
    auto half = 0.5 * x;
    return half + half * tanh(x * (0.7978845608028654 + 0.035677408136300125 * (x * x)));
  };
  matmul_with<STAGES, TA, TB>(a, b, c, epilogue, split);
}
TG_KERNEL(MatmulBiasGelu, matmul_bias_gelu, BM = 64, BN = 64, BK = 32, STAGES = 3, TA = false, TB = false, SPLIT = 0);

}  // namespace tegula::kernels
