// What every form of attention shares.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Below this, a score times its scale is rounded by at most 8, which weights of any type can absorb. Above it, any two
/// scores that differ are at least 16 apart when scaled.
inline float far_peak() { return 0x1p28F; }

/// The softmax of scores that come a block of keys at a time, applied to those keys' values.
///
/// A weight is exp2(score * scale - peak) in one fused step, so the rounding of `peak` leaves a factor on all of a
/// row's weights, which cancels. For far peaks that factor would overflow. But there only the greatest scores count,
/// whatever the scale, so they take a power of two for it, and their product is exact.
template <int BM, int D>
struct RunningSoftmax {
  float scale;                                          // to base 2
  float exact_scale = exp2(ceil(log2(scale) + 0.01F));  // no less than `scale`, however log2 rounds
  decltype(accumulator<BM, D>()) mixed = accumulator<BM, D>();
  // They are held as the accumulator's rows are, which saves conversions.
  decltype(sum<1>(mixed)) peak{full<float, BM>(lowest<float>)}, total{zeros<float, BM>()};

  /// Counts one more score for each row, which has no value. It is already scaled.
  void start_with(const auto& score) {
    peak = max(score * 1.44269504F, lowest<float>);
    total = 1;
  }

  /// Turns scores into weights, and gives the factor by which all earlier weights shrink.
  auto weigh(auto& scores) {
    const auto [top, factor] = scaled_top(scores);
    auto decay = raise_peak(max(peak, top));
    exponentiate(scores, factor);
    return decay;
  }

  template <class Values>
  void absorb(auto scores, const Values& values) {
    auto decay = weigh(scores);
    mixed = dot(cast<element_t<Values>>(scores), values, mixed * column(decay));
  }

  /// The same, but a row's peak rises only when a weight would pass 16. Most steps then pay for a barrier instead of
  /// scaling the sums, which suits warps that hold many sums and meet at each step anyway.
  template <class Values>
  void absorb_lazily(auto scores, const Values& values) {
    const auto [top, factor] = scaled_top(scores);
    if (const auto rises = top - peak > 4; any(rises)) mixed *= column(raise_peak(where(rises, top, peak)));
    exponentiate(scores, factor);
    mixed = dot(cast<element_t<Values>>(scores), values, mixed);
  }

  /// A query that saw no key gets zeros, and minus infinity.
  auto result() const { return mixed * column(where(total > 0, 1 / total, 0)); }
  auto log_sum_exp() const { return log_sum_exp(peak, total); }
  auto log_sum_exp(const auto& peaks, const auto& totals) const {
    auto scaled = where(abs(peaks) < far_peak(), peaks, peaks * (scale / exact_scale));
    return (scaled + log2(totals)) * 0.69314718F;
  }

  /// Each row's greatest scaled score, and the scale that it takes.
  auto scaled_top(const auto& scores) const {
    auto top = max<1>(scores);
    auto factor = where(abs(top * scale) < far_peak(), scale, exact_scale);
    return tuple(top * factor, factor);
  }
  auto raise_peak(const auto& higher) {
    auto decay = exp2(peak - higher);
    total *= decay;
    peak = higher;
    return decay;
  }
  void exponentiate(auto& scores, const auto& factor) {
    scores = exp2(fma(scores, column(factor), -column(peak)));
    total += sum<1>(scores);
  }
};

}  // namespace tegula::kernels
