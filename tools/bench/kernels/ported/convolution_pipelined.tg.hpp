// convolution.tg.hpp with the same addresses in an explicit pipeline, and otherwise unchanged.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int BK, int TAPS_H, int TAPS_W, int STAGES>
void convolution_pipelined(const T* x, const T* w, const T* bias, T* out, int batch, int channels, int in_h, int in_w,
                           int filters, int out_h, int out_w, int step_h, int step_w, int pad_h, int pad_w,
                           int stride_xn, int stride_xc, int stride_xh, int stride_xw, int stride_wf, int stride_wc,
                           int stride_wh, int stride_ww, int stride_on, int stride_of, int stride_oh, int stride_ow) {
  auto pixel = program_id(0) * BM + arange<0, BM>();
  auto f = program_id(1) * BN + arange<0, BN>();
  auto image = pixel / (out_h * out_w);
  auto oh = pixel / out_w % out_h;
  auto ow = pixel % out_w;
  auto kk = arange<0, BK>();
  auto px = x + column(image) * stride_xn;
  auto pw = w + f * stride_wf;
  auto blocks_c = cdiv(channels, BK);
  auto acc = zeros<float, BM, BN>();
  auto operands = pipeline<STAGES>(TAPS_H * TAPS_W * blocks_c, [&](int step) {
    auto c = step % blocks_c * BK + kk;
    auto r = step / blocks_c / TAPS_W;
    auto s = step / blocks_c % TAPS_W;
    auto ih = oh * step_h - pad_h + r;
    auto iw = ow * step_w - pad_w + s;
    auto inside = (image < batch) & (ih >= 0) & (ih < in_h) & (iw >= 0) & (iw < in_w);
    auto x_offset = column(ih) * stride_xh + column(iw) * stride_xw + c * stride_xc;
    auto w_offset = column(c) * stride_wc + r * stride_wh + s * stride_ww;
    return tuple(fetch(px + x_offset, column(inside) & (c < channels)),
                 fetch(pw + w_offset, (column(c) < channels) & (f < filters)));
  });
  for (auto [patch, taps] : operands) acc += dot(patch, taps);
  acc += cast<float>(load(bias + f, f < filters, 0.0));
  auto offset = column(image) * stride_on + column(oh) * stride_oh + column(ow) * stride_ow + f * stride_of;
  store(out + offset, cast<T>(acc), (column(image) < batch) & (f < filters));
}
TG_KERNEL(ConvolutionPipelined, convolution_pipelined, BM = 128, BN = 256, BK = 64, TAPS_H = 3, TAPS_W = 3, STAGES = 4);

}  // namespace ported
