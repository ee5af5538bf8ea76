// `linear` for a few tokens, whose time is that of reading the weights.
#pragma once
#include "rotary.tg.hpp"
#include "runs.tg.hpp"

namespace tegula::kernels {

/// In a struct, so that their values make no variants.
struct LinearRowsSizes {
  int64_t tokens, x_stride, w_stride, y_stride, residual_stride;
  ScaleStrides x_scales, w_scales;
  int features, runs;
  float epsilon;
  bool constant_weights;
};

/// term(0) + ... + term(n - 1), in lanes that a CPU's compiler makes vectors of. It does so only if it inlines
/// `term`, so keep that to plain floats and captures by value.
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
/// those. GROUP columns of w have one scale, or with 0 a whole row has. There are at least as many features as a
/// program makes. `residual`, `bias` and `zero_points` may be null. With a HEAD_SIZE, which ROWS divides, the results
/// go through a `RopeEpilogue`.
template <class X, class W, class Out, int TOKENS, int ROWS, int RUNS, int RUN, int GROUP, bool NORMED, bool GATED,
          int HEAD_SIZE, bool ADJACENT>
void linear_rows(const X* x, const W* w, Out* y, const Bias<X, Out>* norm, const Bias<X, Out>* bias,
                 const Out* residual, const float* x_scales, const WeightScale<X, W>* w_scales,
                 const uint8_t* zero_points, LinearRowsSizes sizes, RopeTables tables) {
  constexpr int kHalves = GATED ? 2 : 1, kFeatures = ROWS / kHalves;
  constexpr bool kAligned = RUN > kPacked<W>;
  start_next_launch();
  // The last program reads some rows of the one before it, which costs less than a mask.
  const int own = int(program_id(Axis::X)) * kFeatures, first = min(own, sizes.features - kFeatures);
  const int64_t first_token = program_id(Axis::Y) * TOKENS;
  x += first_token * sizes.x_stride;
  const RopeEpilogue<max(HEAD_SIZE, 1), ADJACENT, ROWS> rope{tables, first};
  auto r = arange<0, ROWS>();
  auto row = either<HEAD_SIZE != 0>(rope.features(), first + r / kHalves + r % kHalves * sizes.features);
  auto token = column(first_token + arange<0, TOKENS>());
  auto feature = first + arange<0, kFeatures>();
  auto is_token = TOKENS == 1 || token < sizes.tokens;

  // What the model holds for the runs from k on: weights, their scales and zero points, and the norm's weights.
  const auto parameters = [&](int k) {
    auto j = k + arange<0, RUNS>();
    auto live = j < sizes.runs;
    auto weights = runs_of<RUN / kPacked<W>, kAligned>(w) + column(row) * sizes.w_stride + j;
    auto scale = column(row / (kPacked<W> == 1 ? kScaleBlock : 1)) * sizes.w_scales.row +
                 cast<uint32_t>(j) / uint32_t{max(GROUP / RUN, 1)} * sizes.w_scales.group;
    return tuple(load<evict_first>(weights, live), load(w_scales + scale, GROUP != 0 && live, 1),
                 load(zero_points + scale, kPacked<W> != 1 && zero_points != nullptr && live, 8),
                 load(runs_of<RUN, kAligned>(norm) + j, NORMED && live));
  };
  if (!sizes.constant_weights) await_previous_launch();
  auto next = parameters(0);
  [[maybe_unused]] const auto looked_up = [&] {
    if constexpr (HEAD_SIZE != 0) return rope.look_up(token, is_token);
    if constexpr (HEAD_SIZE == 0) return 0;
  }();
  await_previous_launch();
  // As runs of one, these load with no test of their alignment, and so with no wait.
  auto is_result = is_token && feature >= own;
  auto residuals =
      load(runs_of<1, false>(residual) + token * sizes.residual_stride + feature, is_result && residual != nullptr);

  const auto product = [](auto... factors) { return run_product(factors...); };
  const auto dot_product = [](auto... operands) { return run_dot(operands...); };
  auto sums = zeros<float, TOKENS, ROWS, RUNS>();
  auto squares = zeros<float, TOKENS, RUNS>();
  if constexpr (TOKENS * RUNS * RUN == 1 && sizeof(W) > 1) {  // Each row is a plain loop, which suits a CPU.
    const auto row_dot = [&](int64_t i) {
      const W* const weights = w + i * sizes.w_stride;
      return sum_in_lanes(sizes.runs, [=](int64_t k) {
        return float(load(weights + k)) * float(load(x + k)) * (NORMED ? float(load(norm + k)) : 1);
      });
    };
    sums += column(map(row_dot, row));
    const auto square = [=](int64_t k) { return float(load(x + k)) * float(load(x + k)); };
    if constexpr (NORMED) squares += sum_in_lanes(sizes.runs, square);
  } else {
    for (int k = 0;; next = parameters(k)) {
      auto j = k + arange<0, RUNS>();
      auto live = is_token && j < sizes.runs;
      auto given = load(runs_of<RUN, kAligned>(x) + column(arange<0, TOKENS>()) * (sizes.x_stride / RUN) + j, live);
      const auto& [weights, scales, zero, factors] = next;
      auto inputs = map(product, given);
      if constexpr (NORMED) {
        squares += map(dot_product, inputs, inputs);
        inputs = map(product, given, factors);
      }
      auto products = map(dot_product, weights, expand_dims<1>(inputs), zero) * scales;
      if constexpr (sizeof(X) == 1) {
        auto x_scale = token * sizes.x_scales.row + j / (kScaleBlock / RUN) * sizes.x_scales.group;
        products *= expand_dims<1>(load(x_scales + x_scale, live));
      }
      sums += products;
      if ((k += RUNS) >= sizes.runs) break;
    }
  }

  auto totals = sum<2>(sums) * load(w_scales + row * sizes.w_scales.row, sizeof(W) == 1 && GROUP == 0, 1);
  // The norm's factor is the same for a whole row of x, so it can come last.
  if constexpr (NORMED) totals *= rsqrt(sum<1, keep>(squares) / (float(max(sizes.runs, 1)) * RUN) + sizes.epsilon);
  if (bias != nullptr) totals += load(bias + row);
  auto added = map([](auto run) { return run[0]; }, residuals);
  if constexpr (HEAD_SIZE != 0) {
    store<unordered>(y + token * sizes.y_stride + row, rope.template finish<Out, TOKENS>(totals, looked_up), is_token);
  } else if constexpr (GATED) {
    auto [gate, up] = split(reshape<TOKENS, kFeatures, 2>(totals));
    store<unordered>(y + token * sizes.y_stride + feature, swiglu_of(gate, up) + added, is_result);
  } else {
    store<unordered>(y + token * sizes.y_stride + feature, totals + added, is_result);
  }
}
TG_KERNEL(LinearRows, linear_rows, TOKENS = 1, ROWS = 4, RUNS = 128, RUN = 8, GROUP = 0, NORMED = false, GATED = false,
          HEAD_SIZE = 0, ADJACENT = false);

}  // namespace tegula::kernels
