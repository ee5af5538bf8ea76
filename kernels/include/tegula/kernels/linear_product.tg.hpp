// `linear` for many tokens, where it is a matrix product with an epilogue.
#pragma once
#include "linear_parts.tg.hpp"
#include "matmul.tg.hpp"

namespace tegula::kernels {

/// 8-bit floats have a scale for each row of x and of w. `bias` and `residual` may be null.
template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB, unsigned SPLIT>
void linear_product(Matrices<T, BM, BK, TA> x, Matrices<T, BK, BN, TB> w, Tiled<Out, 1, BM, BN> y, Split<SPLIT> split,
                    const Bias<T, Out>* bias, const Out* residual, int64_t residual_stride, const float* x_scales,
                    int64_t x_scale_stride, const float* w_scales, int64_t w_scale_stride) {
  const auto epilogue = [&](auto sums, auto token, auto feature) {
    auto is_token = token < extent<1>(y);
    auto is_feature = feature < extent<2>(y);
    if constexpr (sizeof(T) == 1) {
      sums *= load(x_scales + token * x_scale_stride, is_token);
      sums *= load(w_scales + feature * w_scale_stride, is_feature);
    }
    if (bias != nullptr) sums += load(bias + feature, is_feature);
    if (residual != nullptr) sums += load(residual + token * residual_stride + feature, is_token && is_feature);
    return sums;
  };
  start_next_launch();
  matmul_with<STAGES, TA, TB>(x, w, y, epilogue, split);
}
TG_KERNEL(LinearProduct, linear_product, BM = 64, BN = 64, BK = 32, STAGES = 3, TA = false, TB = true, SPLIT = 0);

}  // namespace tegula::kernels
