// softmax(q k^T * scale) v, a block of queries to a program, in one pass over the keys. Tensors are
// [batch, head, position, D], and each head of k and v serves an equal group of q's.
#pragma once
#include "running_softmax.tg.hpp"

namespace tegula::kernels {

/// With CAUSAL, the last query sees every key and each earlier one sees one fewer. `log_sum_exp` may be null.
/// With LATE, values are applied a step after their keys, which hides the softmax behind a product.
template <class T, int D, int BM, int BN, int STAGES, bool CAUSAL, bool LATE>
void attention(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
               Tiled<T, 1, 1, BM, D> out, float* log_sum_exp, float scale) {
  const int queries = extent<2>(q), keys = extent<2>(k), heads = extent<1>(q);
  const int batch = program_id(2), head = program_id(1), shared_head = head / (heads / int(extent<1>(k)));
  const int block = num_programs(0) - 1 - program_id(0);  // late queries see the most keys, so they start first
  const int seen_by_all = CAUSAL ? block * BM + 1 + keys - queries : keys;
  const int blocks = cdiv(CAUSAL ? min(keys, seen_by_all + BM - 1) : keys, BN);
  auto steps = pipeline<STAGES>(blocks + LATE, [&](int step) {
    return tuple(fetch(k[batch][shared_head], step, 0), fetch(v[batch][shared_head], step - LATE, 0));
  });
  auto query = load<for_dot>(q[batch][head], block, 0);
  auto weights = cast<T>(accumulator<BM, BN>());
  RunningSoftmax<BM, D> softmax{scale * 1.44269504F};
  for (auto [key, value] : steps) {
    if (LATE && steps.step() == blocks) {
      softmax.mixed = dot(weights, value, softmax.mixed);
      break;
    }
    auto scores = dot(query, trans(key));
    if (int seen = seen_by_all - steps.step() * BN; seen < BN) {
      scores = where(arange<0, BN>() < seen + column(arange<0, BM>()) * int(CAUSAL), scores, -infinity<float>);
    }
    if constexpr (LATE) {
      softmax.absorb_late(scores, weights, value);
    } else {
      softmax.absorb(scores, value);
    }
  }
  store<unordered>(out[batch][head], block, 0, softmax.result());
  auto i = block * BM + arange<0, BM>();
  if (log_sum_exp != nullptr) {
    store<unordered>(log_sum_exp + (int64_t{batch} * heads + head) * queries + i, softmax.log_sum_exp(), i < queries);
  }
}
TG_KERNEL(Attention, attention, D = 64, BM = 64, BN = 64, STAGES = 2, CAUSAL = false, LATE = false);

}  // namespace tegula::kernels
