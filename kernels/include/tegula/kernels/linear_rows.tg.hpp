// `linear` for a few tokens, whose time is that of reading the weights.
#pragma once
#include "linear_parts.tg.hpp"

namespace tegula::kernels {

/// In a struct, so that their values make no variants.
struct LinearRowsSizes {
  int64_t tokens, features, runs, x_stride, w_stride, y_stride, residual_stride, ahead;
  ScaleStrides x_scales, w_scales;
  float epsilon;
};

/// N adjacent elements of a row, which one thread loads and multiplies.
template <class T, int N, bool ALIGNED = false>
struct alignas(min(16, int(sizeof(T)) * (ALIGNED ? N : 1))) Run {
  T at[N];
};

template <int N, bool ALIGNED, class T>
auto runs_of(const T* elements) {
  return reinterpret_cast<const Run<T, N, ALIGNED>*>(elements);
}

template <class T, int N, bool ALIGNED>
float run_dot(const Run<T, N, ALIGNED>& a, const Run<float, N>& b, float /*zero_point*/ = 0) {
  float total = float(a.at[0]) * b.at[0];
  static_for<1, N>([&]<int I>() { total += float(a.at[I]) * b.at[I]; });
  return total;
}

/// A level that is left in its place, under the exponent that makes its unit 1, needs no shift and no conversion.
template <int WORDS, bool ALIGNED>
float run_dot(const Run<uint32_t, WORDS, ALIGNED>& a, const Run<float, 8 * WORDS>& b, float zero_point) {
  float total = 0;
  static_for<0, 8 * WORDS>([&]<int I>() {
    constexpr int kPlace = I % 4 * 4;
    const float zero = float(1 << (23 - kPlace)) + zero_point;
    // Taken from a variable, the exponent joins the level in the instruction that masks it.
    const uint32_t exponent = bitcast<uint32_t>(zero) & 0xFF800000, half = a.at[I / 8] >> I % 8 / 4 * 16;
    total += (bitcast<float>((half & 15U << kPlace) | exponent) - zero) * b.at[I];
  });
  return total;
}

/// term(0) + ... + term(n - 1), in lanes that a CPU's compiler makes vectors of.
float sum_in_lanes(int64_t n, const auto& term) {
  constexpr int kLanes = 32;
  float lanes[kLanes] = {}, total = 0;
  for (int64_t k = 0; k + kLanes <= n; k += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(k + lane);
  }
  for (int64_t k = n / kLanes * kLanes; k < n; ++k) total += term(k);
  for (int lane = 0; lane < kLanes / 4; ++lane) {
    total += (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 16] + lanes[lane + 24]);
  }
  return total;
}

/// A program multiplies ROWS whole rows of w by TOKENS rows of x, so none waits for another. If GATED, its rows are
/// the gate's and the up projection's in turn. A step takes RUNS runs of RUN columns, and `runs`, `w_stride` and
/// `ahead` count those. GROUP columns of w have one scale, or with 0 a whole row has. `residual`, `bias` and
/// `zero_points` may be null.
template <class X, class W, class Out, int TOKENS, int ROWS, int RUNS, int RUN, int GROUP, bool NORMED, bool GATED>
void linear_rows(const X* x, const W* w, Out* y, const Bias<X, Out>* norm, const Bias<X, Out>* bias,
                 const Out* residual, const float* x_scales, const WeightScale<X, W>* w_scales,
                 const uint8_t* zero_points, LinearRowsSizes sizes) {
  constexpr int kParts = GATED ? 2 : 1, kFeatures = ROWS / kParts;
  constexpr bool kAligned = RUN > kPacked<W>;
  const int64_t first = program_id(Axis::X) * kFeatures, first_token = program_id(Axis::Y) * TOKENS;
  const auto* const w_runs = runs_of<RUN / kPacked<W>, kAligned>(w);
  const auto* const x_runs = runs_of<RUN, kAligned>(x + first_token * sizes.x_stride);
  // Past the end, the last row is read again, which costs less than a mask.
  const auto row_of = [&](auto r) { return r % kParts * sizes.features + min(first + r / kParts, sizes.features - 1); };
  start_next_launch();
  for (int r = 0; r < ROWS; ++r) prefetch(w_runs + row_of(r) * sizes.w_stride, sizes.ahead);
  await_previous_launch();

  auto row = row_of(arange<0, ROWS>());
  auto token = column(first_token + arange<0, TOKENS>());
  auto feature = first + arange<0, kFeatures>();
  auto is_token = token < sizes.tokens;
  auto is_result = is_token && feature < sizes.features;
  auto added = load(residual + token * sizes.residual_stride + feature, is_result && residual != nullptr);
  auto biases = load(bias + row, bias != nullptr);
  auto row_scales = load(w_scales + row * sizes.w_scales.row, sizeof(W) == 1 && GROUP == 0, 1);

  const auto widened = [](auto... factors) {
    Run<float, RUN> wide;
    for (int i = 0; i < RUN; ++i) wide.at[i] = (float(factors.at[i]) * ...);
    return wide;
  };
  const auto product = [](auto... operands) { return run_dot(operands...); };
  auto sums = zeros<float, TOKENS, ROWS, RUNS>();
  auto squares = zeros<float, TOKENS, RUNS>();
  if constexpr (TOKENS * RUNS * RUN == 1 && sizeof(W) > 1) {  // Each row is a plain loop, which suits a CPU.
    const auto input = [&](int64_t k) { return float(load(x + first_token * sizes.x_stride + k)); };
    const auto row_dot = [&](int64_t r) {
      return sum_in_lanes(sizes.runs, [&](int64_t k) {
        return load(w + r * sizes.w_stride + k) * (NORMED ? input(k) * load(norm + k) : input(k));
      });
    };
    sums += column(map(row_dot, row));
    if constexpr (NORMED) squares += sum_in_lanes(sizes.runs, [&](int64_t k) { return input(k) * input(k); });
  } else {
    for (auto [j, live] : chunks<RUNS>(sizes.runs)) {
      auto weights = load(w_runs + column(row) * sizes.w_stride + j, live);
      auto given = load(x_runs + column(arange<0, TOKENS>()) * (sizes.x_stride / RUN) + j, is_token && live);
      auto inputs = map(widened, given);
      if constexpr (NORMED) {
        squares += map(product, inputs, inputs);
        inputs = map(widened, given, load(runs_of<RUN, kAligned>(norm) + j, live));
      }
      auto scale = column(row / (kPacked<W> == 1 ? kScaleBlock : 1)) * sizes.w_scales.row +
                   cast<uint32_t>(j) / uint32_t{max(GROUP / RUN, 1)} * sizes.w_scales.group;
      auto zero = cast<float>(load(zero_points + scale, kPacked<W> != 1 && zero_points != nullptr && live, 8));
      auto products = map(product, weights, expand_dims<1>(inputs), zero);
      if constexpr (sizeof(X) == 1) {
        auto x_scale = token * sizes.x_scales.row + j / (kScaleBlock / RUN) * sizes.x_scales.group;
        products *= expand_dims<1>(load(x_scales + x_scale, is_token && live));
      }
      if constexpr (GROUP != 0) products *= load(w_scales + scale, live);
      sums += products;
    }
  }

  auto totals = sum<2>(sums) * row_scales;
  // The norm's factor is the same for a whole row of x, so it can come last.
  if constexpr (NORMED) totals *= rsqrt(sum<1, keep>(squares) / float(max(sizes.runs * RUN, 1)) + sizes.epsilon);
  totals += biases;
  if constexpr (GATED) {
    auto [gate, up] = split(reshape<TOKENS, kFeatures, 2>(totals));
    store<unordered>(y + token * sizes.y_stride + feature, swiglu_of(gate, up) + added, is_result);
  } else {
    store<unordered>(y + token * sizes.y_stride + feature, totals + added, is_result);
  }
}
TG_KERNEL(LinearRows, linear_rows, TOKENS = 1, ROWS = 4, RUNS = 128, RUN = 8, GROUP = 0, NORMED = false, GATED = false);

}  // namespace tegula::kernels
