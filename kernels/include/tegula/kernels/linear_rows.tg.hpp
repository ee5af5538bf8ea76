// `linear` for a few tokens, whose time is that of reading the weights.
#pragma once
#include "linear_parts.tg.hpp"

namespace tegula::kernels {

/// In a struct, so that their values make no variants.
struct LinearRowsSizes {
  int64_t tokens, features, x_stride, w_stride, y_stride, residual_stride;
  ScaleStrides x_scales, w_scales;
  int runs;
  float epsilon;
  bool constant_weights;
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
float run_dot(const Run<T, N, ALIGNED>& a, const Run<float, N>& b) {
  float total = float(a.at[0]) * b.at[0];
  static_for<1, N>([&]<int I>() { total += float(a.at[I]) * b.at[I]; });
  return total;
}

/// Under the exponent of 256, the levels of a byte read as 256 + low and 256 + 16 high, and need no conversion, which is
/// slow on a GPU. What that adds is the same for every row, and is taken off at the end.
template <int WORDS, bool ALIGNED>
float run_dot(const Run<uint32_t, WORDS, ALIGNED>& a, const Run<float, 8 * WORDS>& b, uint8_t zero_point) {
  const float zero = 256.0F + zero_point;
  // Taken from a variable, the exponent joins a level in the instruction that masks it.
  const uint32_t exponent = bitcast<uint32_t>(zero) & 0xFF800000;
  float low = 0, high = 0, low_inputs = 0, high_inputs = 0;
  static_for<0, 4 * WORDS>([&]<int I>() {
    constexpr int kShift = 15 - I % 4 * 8;
    const uint32_t byte = a.at[I / 4] << max(kShift, 0) >> max(-kShift, 0);
    low += bitcast<float>((byte & 15U << 15) | exponent) * b.at[2 * I];
    high += bitcast<float>((byte & 15U << 19) | exponent) * b.at[2 * I + 1];
    low_inputs += b.at[2 * I];
    high_inputs += b.at[2 * I + 1];
  });
  return (low - zero * low_inputs) + (high / 16 - (zero - 240) * high_inputs);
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
/// the gate's and the up projection's in turn. A step takes RUNS runs of RUN columns, and `runs` and `w_stride` count
/// those. GROUP columns of w have one scale, or with 0 a whole row has. `residual`, `bias` and `zero_points` may be null.
template <class X, class W, class Out, int TOKENS, int ROWS, int RUNS, int RUN, int GROUP, bool NORMED, bool GATED, int EXP>
void linear_rows(const X* x, const W* w, Out* y, const Bias<X, Out>* norm, const Bias<X, Out>* bias,
                 const Out* residual, const float* x_scales, const WeightScale<X, W>* w_scales,
                 const uint8_t* zero_points, LinearRowsSizes sizes) {
  constexpr int kHalves = GATED ? 2 : 1, kFeatures = ROWS / kHalves;
  constexpr bool kAligned = RUN > kPacked<W>;
  const int64_t first = program_id(Axis::X) * kFeatures, first_token = program_id(Axis::Y) * TOKENS;
  x += first_token * sizes.x_stride;
  // Past the end, the last row is read again, which costs less than a mask.
  auto r = arange<0, ROWS>();
  auto row = first + min(r / kHalves, int(min(sizes.features - 1 - first, ROWS))) + r % kHalves * sizes.features;
  auto token = column(first_token + arange<0, TOKENS>());
  auto feature = first + arange<0, kFeatures>();
  auto is_token = TOKENS == 1 || token < sizes.tokens;
  auto is_result = token < sizes.tokens && feature < sizes.features;

  // What the model holds for the runs from k on: weights, their scales and zero points, and the norm's weights.
  const auto parameters = [&](int k) {
    auto j = k + arange<0, RUNS>();
    auto live = j < sizes.runs;
    auto scale = column(row / (kPacked<W> == 1 ? kScaleBlock : 1)) * sizes.w_scales.row +
                 cast<uint32_t>(j) / uint32_t{max(GROUP / RUN, 1)} * sizes.w_scales.group;
    return tuple(load<(EXP & 1) ? unsigned{evict_first} : 0U>(runs_of<RUN / kPacked<W>, kAligned>(w) + column(row) * sizes.w_stride + j, live),
                 load(w_scales + scale, GROUP != 0 && live, 1),
                 load(zero_points + scale, kPacked<W> != 1 && zero_points != nullptr && live, 8),
                 load(runs_of<RUN, kAligned>(norm) + j, NORMED && live));
  };
  start_next_launch();
  if (!sizes.constant_weights) await_previous_launch();
  auto next = parameters(0);
  auto row_scales = load(w_scales + row * sizes.w_scales.row, sizeof(W) == 1 && GROUP == 0, 1);
  auto biases = zeros<Bias<X, Out>, ROWS>();
  if (bias != nullptr) biases = load(bias + row);
  await_previous_launch();
  auto added = zeros<Out, TOKENS, kFeatures>();
  if (residual != nullptr) added = load(residual + token * sizes.residual_stride + feature, is_result);

  const auto widened = [](auto... factors) {
    Run<float, RUN> wide;
    for (int i = 0; i < RUN; ++i) wide.at[i] = (float(factors.at[i]) * ...);
    return wide;
  };
  const auto product = [](auto a, auto b, auto zero_point) {
    if constexpr (kPacked<W> == 1) {
      return run_dot(a, b);
    } else {
      return run_dot(a, b, zero_point);
    }
  };
  auto sums = zeros<float, TOKENS, ROWS, RUNS>();
  auto squares = zeros<float, TOKENS, RUNS>();
  if constexpr (TOKENS * RUNS * RUN == 1 && sizeof(W) > 1) {  // Each row is a plain loop, which suits a CPU.
    const auto row_dot = [&](int64_t i) {
      return sum_in_lanes(sizes.runs, [&](int64_t k) {
        return load(w + i * sizes.w_stride + k) * load(x + k) * (NORMED ? float(load(norm + k)) : 1);
      });
    };
    sums += column(map(row_dot, row));
    if constexpr (NORMED) squares += sum_in_lanes(sizes.runs, [&](int64_t k) { return load(x + k) * load(x + k); });
  } else {
    for (int k = 0; k < sizes.runs; k += RUNS) {
      auto j = k + arange<0, RUNS>();
      auto live = is_token && j < sizes.runs;
      auto given = load(runs_of<RUN, kAligned>(x) + column(arange<0, TOKENS>()) * (sizes.x_stride / RUN) + j, live);
      auto [weights, scales, zero, factors] = next;
      if constexpr (EXP & 2) next = parameters(k + RUNS);
      auto inputs = map(widened, given);
      if constexpr (NORMED) {
        squares += map([](auto run) { return run_dot(run, run); }, inputs);
        inputs = map(widened, given, factors);
      }
      auto products = map(product, weights, expand_dims<1>(inputs), zero) * scales;
      if constexpr (sizeof(X) == 1) {
        auto x_scale = token * sizes.x_scales.row + j / (kScaleBlock / RUN) * sizes.x_scales.group;
        products *= expand_dims<1>(load(x_scales + x_scale, live));
      }
      sums += products;
      if constexpr (!(EXP & 2)) { if (k + RUNS < sizes.runs) next = parameters(k + RUNS); }
    }
  }

  auto totals = sum<2>(sums) * row_scales;
  // The norm's factor is the same for a whole row of x, so it can come last.
  if constexpr (NORMED) totals *= rsqrt(sum<1, keep>(squares) / (float(max(sizes.runs, 1)) * RUN) + sizes.epsilon);
  totals += biases;
  if constexpr (GATED) {
    auto [gate, up] = split(reshape<TOKENS, kFeatures, 2>(totals));
    store<unordered>(y + token * sizes.y_stride + feature, swiglu_of(gate, up) + added, is_result);
  } else {
    store<unordered>(y + token * sizes.y_stride + feature, totals + added, is_result);
  }
}
TG_KERNEL(LinearRows, linear_rows, TOKENS = 1, ROWS = 4, RUNS = 128, RUN = 8, GROUP = 0, NORMED = false, GATED = false, EXP = 0);

}  // namespace tegula::kernels
