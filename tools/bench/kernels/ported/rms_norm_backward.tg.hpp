// The gradients of RMSNorm, by Liger-Kernel's algorithm. A program takes `share` rows, and writes their part of the
// weight's gradient. `rstd` is what the forward pass scaled each row by. BLOCK is at least `columns`.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BLOCK>
void rms_norm_backward(const T* dy, const T* x, const T* weight, const float* rstd, T* dx, float* dweight, int rows,
                       int columns, int share, int stride_dym, int stride_dyn, int stride_xm, int stride_xn,
                       int stride_dxm, int stride_dxn, int stride_dwm) {
  auto first = program_id(0) * share;
  auto j = arange<0, BLOCK>();
  auto live = j < columns;
  auto pdy = dy + first * stride_dym + j * stride_dyn;
  auto px = x + first * stride_xm + j * stride_xn;
  auto pdx = dx + first * stride_dxm + j * stride_dxn;
  auto w = cast<float>(load(weight + j, live, 0.0));
  auto dw = zeros<float, BLOCK>();
  for (auto row = first; row < min(first + share, rows); ++row) {
    auto grad = cast<float>(load(pdy, live, 0.0));
    auto r = load(rstd + row);
    auto normed = cast<float>(load(px, live, 0.0)) * r;
    auto scaled = grad * w;
    auto mean = sum(scaled * normed) / columns;
    store(pdx, cast<T>((scaled - normed * mean) * r), live);
    dw += grad * normed;
    pdy += stride_dym;
    px += stride_xm;
    pdx += stride_dxm;
  }
  store(dweight + program_id(0) * stride_dwm + j, dw, live);
}
TG_KERNEL(RmsNormBackward, rms_norm_backward, BLOCK = 4096);

}  // namespace ported
