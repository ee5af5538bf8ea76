// The gradients of attention. The weights are computed again from the forward pass's log-sum-exp.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Which of a block of keys (rows) a block of queries (columns) sees. The first query sees `lead` keys past the first.
template <int BM, int BN, bool CAUSAL>
auto seen(int live_keys, int lead) {
  auto j = column(arange<0, BN>());
  return j < live_keys && (!CAUSAL || j <= lead + arange<0, BM>());
}

/// The greatest score of each of a block of queries, and the log to base 2 of its total weight against that score. The
/// products are made as attention_backward makes them, so that they round alike.
template <bool CAUSAL, class T, int D, int BM, int BN>
auto peaks_and_logs(Tiled<const T, BM, D> q, Tiled<const T, BN, D> k, int block, float scale) {
  const int queries = extent<0>(q), keys = extent<0>(k);
  auto peaks = full<float, BM>(lowest<float>), totals = zeros<float, BM>();
  for (int first = 0; first < keys; first += BN) {
    auto scores = where(seen<BM, BN, CAUSAL>(keys - first, block * BM + keys - queries - first),
                        dot(load(k, first / BN, 0), trans(load(q, block, 0))), -infinity<float>);
    auto higher = max(peaks, max<0>(scores));
    totals = totals * exp2((peaks - higher) * scale) + sum<0>(exp2((scores - higher) * scale));
    peaks = higher;
  }
  return tuple(peaks, log2(totals));
}

/// For each query, its log-sum-exp to base 2 and out . d_out, as rows 0 and 1 of `statistics`. Clears `d_q`.
///
/// A `float` holds a large log-sum-exp too coarsely to give the weights. A block with one is marked in `far`, and its
/// logs are found again, of the scores less the `peaks`. Other blocks' peaks are 0.
template <class T, int D, int BM, int BN, bool CAUSAL>
void attention_statistics(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BM, D> out,
                          Tiled<const T, 1, 1, BM, D> d_out, const float* log_sum_exp,
                          Tiled<float, 1, 1, 1, BM> statistics, float* peaks, bool* far, Tiled<float, 1, 1, BM, D> d_q,
                          float scale) {
  const auto batch = program_id(2), head = program_id(1), block = program_id(0), queries = extent<2>(out);
  const auto row = batch * num_programs(1) + head;
  auto i = block * BM + arange<0, BM>();
  auto logs = load(log_sum_exp + row * queries + i, i < queries) * 1.44269504F;
  auto overlap = sum<1>(load(out[batch][head], block, 0) * load(d_out[batch][head], block, 0));
  store<unordered>(statistics[batch][head], 1, block, overlap);
  store<unordered>(d_q[batch][head], block, 0, 0);
  const bool is_far = any(abs(logs) > 1024 && !isinf(logs));
  store<unordered>(far + row * num_programs(0) + block, is_far);
  const auto keep_for_later = [&](const auto& greatest, const auto& logs_of_rest) {
    store<unordered>(peaks + row * queries + i, greatest, i < queries);
    store<unordered>(statistics[batch][head], 0, block, logs_of_rest);
  };
  if (!is_far) return keep_for_later(0, logs);
  const int shared_head = int(head) / (int(extent<1>(q)) / int(extent<1>(k)));
  auto [greatest, rest] = peaks_and_logs<CAUSAL>(q[batch][head], k[batch][shared_head], block, scale * 1.44269504F);
  keep_for_later(greatest, where(i < queries, rest, 0));
}
TG_KERNEL(AttentionStatistics, attention_statistics, D = 64, BM = 32, BN = 64, CAUSAL = false);

/// A block of keys to a program, which passes over all the queries that see it. Matrices have a row for each key.
/// `d_q` gathers every block's share, and still lacks the factor `scale`.
template <class T, int D, int BM, int BN, int STAGES, bool CAUSAL>
void attention_backward(Tiled<const T, 1, 1, BM, D> q, Tiled<const T, 1, 1, BN, D> k, Tiled<const T, 1, 1, BN, D> v,
                        Tiled<const T, 1, 1, BM, D> d_out, Tiled<const float, 1, 1, 1, BM> statistics,
                        const float* peaks, const bool* far, int marks_a_head, Tiled<float, 1, 1, BM, D> d_q,
                        Tiled<T, 1, 1, BN, D> d_k, Tiled<T, 1, 1, BN, D> d_v, float scale) {
  const int queries = extent<2>(q), keys = extent<2>(k), group = int(extent<1>(q)) / int(extent<1>(k));
  const int batch = program_id(2), shared_head = program_id(1), block = program_id(0);
  const int first_to_see = CAUSAL ? block * BN + queries - keys : -keys;
  const int first = max(0, first_to_see) / BM, blocks = cdiv(queries, BM) - first;
  const auto place = [&](int step) { return tuple(shared_head * group + step / blocks, first + step % blocks); };
  auto steps = pipeline<STAGES>(group * blocks, [&](int step) {
    auto [head, i] = place(step);
    return tuple(fetch(q[batch][head], i, 0), fetch(d_out[batch][head], i, 0), fetch(statistics[batch][head], 0, i),
                 fetch(statistics[batch][head], 1, i));
  });
  const auto key = in_shared(fetch(k[batch][shared_head], block, 0));
  const auto value = in_shared(fetch(v[batch][shared_head], block, 0));
  const int64_t first_row = batch * extent<1>(q);
  bool is_far = false;
  for (auto [mark, live] : chunks<1024>(int64_t{group} * marks_a_head)) {
    is_far |= any(load(far + (first_row + shared_head * group) * marks_a_head + mark, live));
  }
  auto d_key = accumulator<BN, D>(), d_value = accumulator<BN, D>();
  for (auto [query, d_mixed, logs, overlap] : steps) {
    const int head = place(steps.step()).first, i = place(steps.step()).second;
    auto scores = dot<in_flight>(key, trans(query));
    auto d_weights = dot<in_flight>(value, trans(d_mixed));
    auto weights = scores.get();
    if (is_far) {
      auto at = i * BM + arange<0, BM>();
      weights -= load(peaks + (first_row + head) * queries + at, at < queries);
    }
    weights = exp2(weights * (scale * 1.44269504F) - logs);
    if (int lead = i * BM - first_to_see, live = keys - block * BN; (CAUSAL && lead < BN) || live < BN) {
      weights = where(seen<BM, BN, CAUSAL>(live, lead), weights, 0);
    }
    const auto d_scores = cast<T>(weights * (d_weights.get() - overlap));
    const auto rounded_weights = cast<T>(weights);
    // The queries' share comes first, so that two more products hide its way to memory.
    const auto shared_scores = in_shared(d_scores);
    auto share = dot<in_flight>(trans(shared_scores), key);
    auto next_value = dot<in_flight>(rounded_weights, d_mixed, d_value);
    auto next_key = dot<in_flight>(d_scores, query, d_key);
    atomic_add<unordered>(d_q[batch][head], i, 0, share.get());
    d_value = next_value.get();
    d_key = next_key.get();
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
