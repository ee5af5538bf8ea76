// What every form of attention shares.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Below this, a score times its scale is rounded by at most 8, which weights of any type can absorb. Above it, any two
/// scores that differ are at least 16 apart when scaled.
inline float far_peak() { return 0x1p28F; }

/// Held as an accumulator's rows are, which saves conversions. A warp of a tall tile may lack the registers for that.
template <int BM, int D>
auto one_for_each_row() {
  if constexpr (BM < 128) return sum<1>(accumulator<BM, D>());
  if constexpr (BM >= 128) return Tile<float, BM>();
}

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
  decltype(one_for_each_row<BM, D>()) peak{full<float, BM>(lowest<float>)}, total{zeros<float, BM>()};

  /// Counts one more score for each row, which has no value. It is already scaled.
  void start_with(const auto& score) {
    peak = max(score * 1.44269504F, lowest<float>);
    total = 1;
  }

  /// Turns scores into weights, and gives the factor by which all earlier weights shrink.
  auto weigh(auto& scores) {
    auto top = max<1>(scores);
    auto factor = where(abs(top * scale) < far_peak(), scale, exact_scale);
    auto higher = max(peak, top * factor);
    auto decay = exp2(peak - higher);
    scores = exp2(fma(scores, column(factor), -column(higher)));
    total = total * decay + sum<1>(scores);
    peak = higher;
    return decay;
  }

  template <class Values>
  void absorb(auto scores, const Values& values) {
    auto decay = weigh(scores);
    mixed = dot(cast<element_t<Values>>(scores), values, mixed * column(decay));
  }

  /// A query that saw no key gets zeros, and minus infinity.
  auto result() const { return mixed * column(where(total > 0, 1 / total, 0)); }
  auto log_sum_exp() const { return log_sum_exp(peak, total); }
  auto log_sum_exp(const auto& peaks, const auto& totals) const {
    auto scaled = where(abs(peaks) < far_peak(), peaks, peaks * (scale / exact_scale));
    return (scaled + log2(totals)) * 0.69314718F;
  }
};

}  // namespace tegula::kernels
