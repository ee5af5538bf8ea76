// Attention over plain pointers, as Triton's is written. With STAGES = 0 it is the port line by line.
#pragma once
#include <tegula/kernels/running_softmax.tg.hpp>

namespace tegula::bench {

template <class T, int D, int BM, int BN, int STAGES>
void pointer_attention(const T* q, const T* k, const T* v, T* out, int length, float scale) {
  auto head = program_id(1) * length * D;
  auto i = column(program_id(0) * BM + arange<0, BM>());
  auto d = arange<0, D>();
  kernels::RunningSoftmax<BM, D> softmax{scale * 1.44269504F};
  if constexpr (STAGES == 0) {
    auto query = load(q + head + i * D + d, i < length);
    for (int start = 0; start < length; start += BN) {
      auto j = start + arange<0, BN>();
      auto at = head + column(j) * D + d;
      auto scores = dot(query, trans(load(k + at, column(j) < length)));
      softmax.absorb(where(j < length, scores, -infinity<float>), load(v + at, column(j) < length));
    }
  } else {
    auto steps = pipeline<STAGES>(cdiv(length, BN), [&](int step) {
      auto j = column(step * BN + arange<0, BN>());
      return tuple(fetch(k + head + j * D + d, j < length), fetch(v + head + j * D + d, j < length));
    });
    auto query = load<for_dot>(q + head + i * D + d, i < length);
    for (auto [key, value] : steps) {
      auto j = steps.step() * BN + arange<0, BN>();
      softmax.absorb(where(j < length, dot(query, trans(key)), -infinity<float>), value);
    }
  }
  store(out + head + i * D + d, softmax.result(), i < length);
}
TG_KERNEL(PointerAttention, pointer_attention, D = 64, BM = 64, BN = 64, STAGES = 2);

}  // namespace tegula::bench
