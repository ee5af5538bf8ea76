// What every form of attention shares.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The softmax of scores that come a block of keys at a time, applied to those keys' values.
template <int BM, int D>
struct RunningSoftmax {
  float scale;  // to base 2
  Tile<float, BM> peak = full<float, BM>(lowest<float>), total = zeros<float, BM>();
  decltype(accumulator<BM, D>()) mixed = accumulator<BM, D>();

  /// Turns scores into weights, and gives the factor by which all earlier weights shrink.
  auto weigh(auto& scores) {
    auto higher = max(peak, max<1>(scores) * scale);
    auto decay = exp2(peak - higher);
    scores = exp2(scores * scale - column(higher));
    total = total * decay + sum<1>(scores);
    peak = higher;
    return decay;
  }

  template <class Values>
  void absorb(auto scores, const Values& values) {
    auto decay = weigh(scores);
    mixed = dot(cast<element_t<Values>>(scores), values, mixed * column(decay));
  }

  /// The same, but a block late: the tensor cores apply the last block's `weights` to its values while these scores
  /// become the next.
  void absorb_late(auto scores, auto& weights, const auto& last_values) {
    auto decay = peak;
    auto sums = dot(weights, last_values, mixed, [&] { decay = weigh(scores); });
    mixed = sums * column(decay);
    weights = scores;
  }

  /// A query that saw no key gets zeros, and minus infinity.
  auto result() const { return mixed * column(where(total > 0, 1 / total, 0)); }
  auto log_sum_exp() const { return (peak + log2(total)) * 0.69314718F; }
};

}  // namespace tegula::kernels
