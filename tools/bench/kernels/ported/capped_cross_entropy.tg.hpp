// The mean cross-entropy of logits under a soft cap, and its gradient, by Liger-Kernel's algorithm: one program a row,
// with one pass for the log-sum-exp and one for the gradient. `counted` rows have a label other than `ignored`.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BLOCK>
void capped_cross_entropy(const T* logits, const int64_t* labels, float* losses, T* gradient, int columns, int counted,
                          int ignored, float cap, int stride_xm, int stride_xn, int stride_gm, int stride_gn) {
  auto row = program_id(0);
  logits += row * stride_xm;
  gradient += row * stride_gm;
  auto label = load(labels + row);
  if (label == ignored) {
    for (int start = 0; start < columns; start += BLOCK) {
      auto j = start + arange<0, BLOCK>();
      store(gradient + j * stride_gn, 0.0, j < columns);
    }
    store(losses + row, 0.0);
    return;
  }
  auto top = -infinity<float>;
  auto total = 0.0F;
  for (int start = 0; start < columns; start += BLOCK) {
    auto j = start + arange<0, BLOCK>();
    auto x = cast<float>(load(logits + j * stride_xn, j < columns, 0.0));
    x = where(j < columns, cap * tanh(x / cap), -infinity<float>);
    auto next = max(top, max(x));
    total = total * exp(top - next) + sum(exp(x - next));
    top = next;
  }
  for (int start = 0; start < columns; start += BLOCK) {
    auto j = start + arange<0, BLOCK>();
    auto x = cast<float>(load(logits + j * stride_xn, j < columns, 0.0));
    auto t = tanh(x / cap);
    auto p = exp(cap * t - top) / total;
    p = where(j == label, p - 1, p) / counted;
    store(gradient + j * stride_gn, p * (1 - t * t), j < columns);
  }
  auto chosen = cap * tanh(cast<float>(load(logits + label * stride_xn)) / cap);
  store(losses + row, (top + log(total) - chosen) / counted);
}
TG_KERNEL(CappedCrossEntropy, capped_cross_entropy, BLOCK = 32768);

}  // namespace ported
