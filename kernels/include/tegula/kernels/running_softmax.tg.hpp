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

  template <class Values>
  void absorb(const auto& scores, const Values& values) {
    auto higher = max(peak, max<1>(scores) * scale);
    auto weights = exp2(scores * scale - column(higher));
    auto decay = exp2(peak - higher);
    total = total * decay + sum<1>(weights);
    mixed = dot(cast<element_t<Values>>(weights), values, mixed * column(decay));
    peak = higher;
  }

  /// A query that saw no key gets zeros, and minus infinity.
  auto result() const { return mixed * column(where(total > 0, 1 / total, 0)); }
  auto log_sum_exp() const { return (peak + log2(total)) * 0.69314718F; }
};

}  // namespace tegula::kernels
