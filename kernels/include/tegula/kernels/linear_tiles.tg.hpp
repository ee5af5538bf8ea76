// `linear` on the tensor cores.
#pragma once
#include "linear_parts.tg.hpp"

namespace tegula::kernels {

/// In a struct, so that their values make no variants.
struct LinearTilesSizes {
  int64_t w_stride, ahead;
  int steps;  // of one part of the depth
  ScaleStrides x_scales, w_scales;
};

/// The tile, or if TURNED its transpose.
template <bool TURNED>
auto turned(const auto& tile) {
  if constexpr (TURNED) {
    return trans(tile);
  } else {
    return tile;
  }
}

/// Stores this program's sums as part `part` of `parts`. The last program to do so gets true, and in its sums the total
/// of all the parts, in their order. `arrived` is 0 before and after.
template <class... Sums>
bool add_parts(float* partials, unsigned* arrived, int64_t part, int64_t parts, auto lanes, Sums&... sums) {
  constexpr int kLanes = extent<0>(lanes) * extent<1>(lanes);
  float* mine = partials + part * sizeof...(Sums) * kLanes;
  ((store<unordered>(mine + lanes, sums), mine += kLanes), ...);
  if (atomic_add(arrived, 1) != parts - 1) return false;
  store<unordered>(arrived, 0);
  ((sums = 0), ...);
  for (int64_t p = 0; p < parts; ++p) ((sums += load<unordered>(partials + lanes), partials += kLanes), ...);
  return true;
}

/// Tiles of BT tokens by BN features. The first axis of `w` is the gate and the up projection, if GATED, and that of
/// `y`, whose stride is 0, counts the parts of the depth. If TURNED, a program computes w xᵀ: that suits few tokens,
/// and weights that the threads must convert. A scale covers X_GROUP or GROUP columns, or with 0 a whole row. `bias`
/// and `zero_points` may be null, and `residual` may have no rows.
template <class X, class W, class Out, int BT, int BN, int BK, int STAGES, int X_GROUP, int GROUP, bool TURNED,
          bool GATED, bool SPLIT>
void linear_tiles(Tiled<const X, BT, BK> x, Tiled<const W, 1, BN, BK / kPacked<W>> w, Tiled<Out, 1, BT, BN> y,
                  Tiled<const Out, BT, BN> residual, const W* w_first, const Bias<X, Out>* bias, const float* x_scales,
                  const WeightScale<X, W>* w_scales, const uint8_t* zero_points, float* partials, unsigned* arrived,
                  LinearTilesSizes sizes) {
  constexpr int kRows = TURNED ? BN : BT, kColumns = TURNED ? BT : BN, kParts = GATED ? 2 : 1;
  const int64_t tokens = extent<0>(x), features = extent<2>(y), depth = extent<1>(x);
  const auto steps = [&](int64_t part, auto...) { return min(sizes.steps, tile_count<1>(x) - part * sizes.steps); };

  start_next_launch();
  for (auto [part, i, j] : tiles(y)) {
    const int64_t k = part * sizes.steps * (BK / kPacked<W>), count = min(sizes.ahead, extent<2>(w) - k);
    for (int r = 0; r < kParts * min(BN, features - j * BN) && count > 0; ++r) {
      prefetch(w_first + (r % kParts * features + j * BN + r / kParts) * sizes.w_stride + k, count);
    }
    break;
  }
  await_previous_launch();

  auto operands = pipeline<STAGES>(tiles(y), steps, [&](int64_t part, int64_t i, int64_t j, int step) {
    const int64_t k = part * sizes.steps + step;
    if constexpr (GATED) {
      return tuple(fetch(x, i, k), fetch(w[0], j, k), fetch(w[1], j, k));
    } else {
      return tuple(fetch(x, i, k), fetch(w[0], j, k));
    }
  });
  for (auto [part, i, j] : tiles(y)) {
    auto token = i * BT + arange<0, BT>();
    auto feature = j * BN + arange<0, BN>();

    // Adds one step's product with the rows of w from `first` on.
    const auto multiply = [&](auto& sums, const auto& inputs, const auto& weights, int64_t first, int64_t k,
                              const auto& meanwhile) {
      const auto product = [&](const auto& values, const auto&... rest) {
        if constexpr (TURNED) {
          return dot(values, trans(inputs), rest...);
        } else {
          return dot(inputs, trans(values), rest...);
        }
      };
      if constexpr (kPacked<W> != 1) {
        constexpr int kRun = min(BK, GROUP & -GROUP);
        auto run = k * BK + kRun * arange<0, BK / kRun>();
        auto scale = column(first + feature) * sizes.w_scales.row + run / GROUP * sizes.w_scales.group;
        auto live = column(feature < features) && run < depth;
        auto zero = load(zero_points + scale, live && zero_points != nullptr, 8);
        auto levels = centred_levels<BN, BK / kRun, kRun>(weights, expand_dims<2>(zero));
        sums = product(cast<X>(reshape<BN, BK>(levels * expand_dims<2>(load(w_scales + scale, live)))), sums);
        meanwhile();
      } else if constexpr (GROUP != 0 || X_GROUP != 0) {
        const int64_t block = k * BK / kScaleBlock, band = (first + j * BN) / kScaleBlock;
        const float w_scale = load(w_scales + band * sizes.w_scales.row + block * sizes.w_scales.group, GROUP != 0, 1);
        if constexpr (X_GROUP != 0) {
          auto x_scale = load(x_scales + token * sizes.x_scales.row + block * sizes.x_scales.group, token < tokens);
          sums += product(weights) * turned<TURNED>(column(x_scale * w_scale));
        } else {
          sums += product(weights) * w_scale;
        }
        meanwhile();
      } else {
        sums = product(weights, sums, meanwhile);
      }
    };
    auto sums = accumulator<kRows, kColumns>(), up_sums = sums;
    int64_t k = part * sizes.steps;
    for (auto tiles : operands) {
      if constexpr (GATED) {
        auto [inputs, gate, up] = tiles;
        const auto multiply_up = [&, &inputs = inputs, &up = up] { multiply(up_sums, inputs, up, features, k, [] {}); };
        multiply(sums, inputs, gate, 0, k, multiply_up);
      } else {
        auto [inputs, weights] = tiles;
        multiply(sums, inputs, weights, 0, k, [] {});
      }
      ++k;
    }

    if constexpr (SPLIT) {
      const int64_t tile = i * tile_count<2>(y) + j, parts = extent<0>(y);
      auto lanes = column(arange<0, kRows>()) * kColumns + arange<0, kColumns>();
      float* const place = partials + tile * parts * (kParts * BT * BN);
      if constexpr (GATED) {
        if (!add_parts(place, arrived + tile, part, parts, lanes, sums, up_sums)) continue;
      } else {
        if (!add_parts(place, arrived + tile, part, parts, lanes, sums)) continue;
      }
    }

    const auto finished = [&](const auto& total, int64_t first) {
      auto result = turned<TURNED>(total);
      if constexpr (sizeof(X) == 1 && X_GROUP == 0) {
        result *= column(load(x_scales + token * sizes.x_scales.row, token < tokens));
      }
      if constexpr (sizeof(W) == 1 && GROUP == 0) {
        result *= load(w_scales + (first + feature) * sizes.w_scales.row, feature < features);
      }
      if (bias != nullptr) result += load(bias + first + feature, feature < features);
      return result;
    };
    auto result = finished(sums, 0);
    if constexpr (GATED) result = swiglu_of(result, finished(up_sums, features));
    if (extent<0>(residual) != 0) result += load(residual, i, j);
    store<unordered>(y[part], i, j, result);
  }
}
TG_KERNEL(LinearTiles, linear_tiles, BT = 16, BN = 64, BK = 128, STAGES = 4, X_GROUP = 0, GROUP = 0, TURNED = true,
          GATED = false, SPLIT = false);

}  // namespace tegula::kernels
