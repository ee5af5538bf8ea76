// The gradients of attention. The weights are computed again from the forward pass's log-sum-exp.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// For each query, its log-sum-exp to base 2 and out . d_out, as rows 0 and 1 of `statistics`. Clears `d_q`.
template <class T, int D, int BM>
void attention_statistics(Tiled<const T, 1, 1, BM, D> out, Tiled<const T, 1, 1, BM, D> d_out, const float* log_sum_exp,
                          Tiled<float, 1, 1, 1, BM> statistics, Tiled<float, 1, 1, BM, D> d_q) {
  const auto batch = program_id(2), head = program_id(1), block = program_id(0), queries = extent<2>(out);
  auto i = block * BM + arange<0, BM>();
  auto logs = load(log_sum_exp + (batch * num_programs(1) + head) * queries + i, i < queries);
  auto overlap = sum<1>(load(out[batch][head], block, 0) * load(d_out[batch][head], block, 0));
  store<unordered>(statistics[batch][head], 0, block, logs * 1.44269504F);
  store<unordered>(statistics[batch][head], 1, block, overlap);
  store<unordered>(d_q[batch][head], block, 0, 0);
}
TG_KERNEL(AttentionStatistics, attention_statistics, D = 64, BM = 32);

/// A block of keys to a program, which passes over all the queries that see it. Matrices have a row for each key.
/// `d_q` gathers every block's share, and still lacks the factor `scale`.
template <class T, int D, int BM, int BN, int STAGES, bool CAUSAL>
void attention_backward(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
                        Tiled<const T, 1, 1, BM, D> d_out, Tiled<const float, 1, 1, 1, BM> statistics,
                        Tiled<float, 1, 1, BM, D> d_q, Tiled<T, 1, 1, BN, D> d_k, Tiled<T, 1, 1, BN, D> d_v,
                        float scale) {
  const int queries = extent<2>(q), keys = extent<2>(k), group = int(extent<1>(q)) / int(extent<1>(k));
  const int batch = program_id(2), shared_head = program_id(1), block = program_id(0);
  const int first_to_see = CAUSAL ? block * BN + queries - keys : -keys;
  const int first = max(0, first_to_see) / BM, blocks = cdiv(queries, BM) - first;
  const auto place = [&](int step) { return tuple(shared_head * group + step / blocks, first + step % blocks); };
  auto own = pipeline<1>(
      1, [&](int) { return tuple(fetch(k[batch][shared_head], block, 0), fetch(v[batch][shared_head], block, 0)); });
  auto steps = pipeline<STAGES>(group * blocks, [&](int step) {
    auto [head, i] = place(step);
    return tuple(fetch(q[batch][head], i, 0), fetch(d_out[batch][head], i, 0), fetch(statistics[batch][head], 0, i),
                 fetch(statistics[batch][head], 1, i));
  });
  auto d_key = accumulator<BN, D>(), d_value = accumulator<BN, D>();
  for (auto [key, value] : own) {
    for (auto [query, d_mixed, logs, overlap] : steps) {
      const int head = place(steps.step()).first, i = place(steps.step()).second;
      auto weights = dot(key, trans(query));
      auto d_weights = dot(value, trans(d_mixed), accumulator<BN, BM>() - overlap, [&, logs = logs] {
        weights = exp2(weights * (scale * 1.44269504F) - logs);
        if (int lead = i * BM - first_to_see, live = keys - block * BN; (CAUSAL && lead < BN) || live < BN) {
          auto j = column(arange<0, BN>());
          weights = where(j < live && (!CAUSAL || j <= lead + arange<0, BM>()), weights, 0);
        }
      });
      auto d_scores = cast<T>(weights * d_weights);
      d_value = dot(cast<T>(weights), d_mixed, d_value);
      auto share = dot(trans(d_scores), key);
      d_key = dot(d_scores, query, d_key, [&] { atomic_add<unordered>(d_q[batch][head], i, 0, share); });
    }
  }
  store<unordered>(d_k[batch][shared_head], block, 0, d_key * scale);
  store<unordered>(d_v[batch][shared_head], block, 0, d_value);
}
TG_KERNEL(AttentionBackward, attention_backward, D = 64, BM = 64, BN = 64, STAGES = 2, CAUSAL = false);

template <class T, int D, int BM>
void scale_gradient(Tiled<const float, 1, 1, BM, D> sums, Tiled<T, 1, 1, BM, D> d_q, float scale) {
  const auto batch = program_id(2), head = program_id(1), block = program_id(0);
  store<unordered>(d_q, batch, head, block, 0, load(sums, batch, head, block, 0) * scale);
}
TG_KERNEL(ScaleGradient, scale_gradient, D = 64, BM = 32);

}  // namespace tegula::kernels
