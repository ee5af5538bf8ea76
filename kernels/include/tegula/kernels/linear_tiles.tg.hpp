// `linear` on the tensor cores.
#pragma once
#include "linear_parts.tg.hpp"
#include "upright.tg.hpp"

namespace tegula::kernels {

/// In a struct, so that their values make no variants.
struct LinearTilesSizes {
  ScaleStrides x_scales, w_scales;
  bool has_residual, constant_weights;
};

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

/// The weights that a tile of bytes stands for. Under an exponent that makes its unit 1, a level needs no conversion,
/// which is slow on a GPU.
template <class T, int ROWS, int RUNS, int RUN>
auto dequantised(const auto& bytes, const auto& scales, const auto& zero_points) {
  auto levels = reshape<ROWS, RUNS, RUN / 2>(cast<uint32_t>(bytes) << 15);
  auto scale = expand_dims<2>(cast<float>(scales));
  auto zero = expand_dims<2>(256.0F + zero_points);
  // Taken from a variable, the exponent joins the level in the instruction that masks it.
  auto exponent = bitcast<uint32_t>(zero) & 0xFF800000U;
  auto low = fma(bitcast<float>((levels & 15U << 15) | exponent), scale, -zero * scale);
  auto high = fma(bitcast<float>((levels & 15U << 19) | (exponent - (4U << 23))), scale, (240 - zero) * scale);
  return cast<T>(reshape<ROWS, RUNS * RUN>(interleave(low, high)));
}

/// Tiles of BT tokens by BN features. If programs STAY, they share out the tiles. If not, the grid counts tiles of
/// tokens, tiles of features and parts of the depth, which a cluster divides further. If TURNED, a program computes
/// w xᵀ: that suits few tokens, and weights that the threads must convert. A step has a second product if GATED, with
/// w[1], or if PAIRED, with the next BK columns. A scale covers X_GROUP or GROUP columns, or with 0 a whole row. `bias`
/// and `zero_points` may be null.
template <class X, class W, class Out, int BT, int BN, int BK, int STAGES, int X_GROUP, int GROUP, bool TURNED,
          bool GATED, bool PAIRED, bool STAY, bool SPLIT>
void linear_tiles(Tiled<const X, BT, BK> x, Tiled<const W, 1, BN, BK / kPacked<W>> w, Tiled<Out, BT, BN> y,
                  Tiled<Out, BT, BN> residual, const Bias<X, Out>* bias, const float* x_scales,
                  const WeightScale<X, W>* w_scales, const uint8_t* zero_points, float* partials, unsigned* arrived,
                  LinearTilesSizes sizes) {
  constexpr int kRows = TURNED ? BN : BT, kColumns = TURNED ? BT : BN, kHalves = GATED ? 2 : 1;
  const int64_t tokens = extent<0>(x), features = extent<1>(y), depth = extent<1>(x);

  // The scales of step k for the rows of w from `first` on, and for 4-bit weights their zero points.
  constexpr int kRun = kPacked<W> == 1 ? BK : min(BK, GROUP & -GROUP);
  const auto step_scales = [&](int64_t i, int64_t j, int k, int64_t first) {
    if constexpr (kPacked<W> != 1) {
      auto run = k * BK + kRun * arange<0, BK / kRun>();
      auto feature = column(j * BN + arange<0, BN>());
      auto scale = (first + feature) * sizes.w_scales.row + run / GROUP * sizes.w_scales.group;
      auto live = feature < features && run < depth;
      return tuple(load(w_scales + scale, live), load(zero_points + scale, live && zero_points != nullptr, 8));
    } else if constexpr (GROUP != 0 || X_GROUP != 0) {
      const int64_t block = k / (kScaleBlock / BK), band = (first + j * BN) / kScaleBlock;
      const bool live = k * int64_t{BK} < depth;
      auto token = i * BT + arange<0, BT>();
      auto x_scale = x_scales + token * sizes.x_scales.row + block * sizes.x_scales.group;
      return tuple(load(w_scales + band * sizes.w_scales.row + block * sizes.w_scales.group, GROUP != 0 && live, 1),
                   load(x_scale, X_GROUP != 0 && live && token < tokens, 1));
    } else {
      return 0;
    }
  };

  const auto left = [](const auto& inputs, const auto& weights, const auto& scales) {
    if constexpr (kPacked<W> != 1) {
      const auto [scale, zero] = scales;
      return dequantised<X, BN, BK / kRun, kRun>(weights, scale, zero);
    } else if constexpr (sizeof(W) != sizeof(X)) {
      return cast<X>(weights);
    } else {
      return either<TURNED>(weights, inputs);
    }
  };
  const auto right = [](const auto& inputs, const auto& weights) { return trans(either<TURNED>(inputs, weights)); };

  // Scales that change with the depth multiply a step's product. Any other product goes straight into the sums.
  constexpr bool kBlocks = kPacked<W> == 1 && (GROUP != 0 || X_GROUP != 0);
  const auto onto = [](const auto& sums, const auto& start_product) {
    if constexpr (kBlocks) {
      return start_product();
    } else {
      return start_product(sums);
    }
  };
  const auto finish = [](auto& product, const auto& scales, auto& sums) {
    if constexpr (kBlocks) {
      const auto [w_scale, x_scale] = scales;
      sums += product.get() * upright<TURNED>(column(x_scale * w_scale));
    } else {
      sums = product.get();
    }
  };

  // Makes tile (i, j) of y from step k on. each_step(f) calls f with the operands of each step's two products, or one.
  const auto make_tile = [&](int64_t i, int64_t j, int k, const auto& each_step) {
    auto token = i * BT + arange<0, BT>();
    auto feature = j * BN + arange<0, BN>();
    auto sums = accumulator<kRows, kColumns>(), up_sums = sums;
    const auto both_scales = [&] {
      if constexpr (GATED || PAIRED) {
        return tuple(step_scales(i, j, k, 0), step_scales(i, j, PAIRED ? k + 1 : k, GATED ? features : 0));
      } else {
        return tuple(step_scales(i, j, k, 0), 0);
      }
    };
    auto next = both_scales();
    each_step([&](const auto& inputs, const auto& weights, const auto& more_inputs, const auto& more_weights) {
      const auto [scales, more_scales] = next;
      k += PAIRED ? 2 : 1;
      if constexpr (!GATED && !PAIRED) next = both_scales();
      auto product = onto(sums, [&, &scales = scales](const auto&... addend) {
        return dot<in_flight>(left(inputs, weights, scales), right(inputs, weights), addend...);
      });
      if constexpr (GATED || PAIRED) {
        auto second = onto(up_sums, [&, &more_scales = more_scales](const auto&... addend) {
          return dot<in_flight>(left(more_inputs, more_weights, more_scales), right(more_inputs, more_weights),
                                addend...);
        });
        finish(product, scales, sums);
        // The branch also keeps the assembler from waiting for both products before it scales the first.
        if (k < tile_count<1>(x)) next = both_scales();
        finish(second, more_scales, GATED ? up_sums : sums);
      } else {
        finish(product, scales, sums);
      }
    });

    if constexpr (!STAY && cluster_size() > 1) {
      sums = cluster_sum(sums);
      if constexpr (GATED) up_sums = cluster_sum(up_sums);
      if (cluster_rank() != 0) return;
    }
    if constexpr (SPLIT) {
      const int64_t tile = i * tile_count<1>(y) + j, part = program_id(Axis::Z), parts = num_programs(Axis::Z);
      auto lanes = column(arange<0, kRows>()) * kColumns + arange<0, kColumns>();
      float* const place = partials + tile * parts * (kHalves * BT * BN);
      if constexpr (GATED) {
        if (!add_parts(place, arrived + tile, part, parts, lanes, sums, up_sums)) return;
      } else {
        if (!add_parts(place, arrived + tile, part, parts, lanes, sums)) return;
      }
    }

    const auto finished = [&](const auto& total, int64_t first) {
      auto result = upright<TURNED>(total);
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
    if (sizes.has_residual) result += load<unordered>(residual, i, j);
    store<unordered>(y, i, j, result);
  };

  start_next_launch();
  const int steps = int(tile_count<1>(x));
  if constexpr (STAY) {
    await_previous_launch();
    auto operands = pipeline<STAGES>(tiles(y), PAIRED ? cdiv(steps, 2) : steps, [&](int64_t i, int64_t j, int k) {
      if constexpr (GATED) {
        return tuple(fetch(x, i, k), fetch(w[0], j, k), fetch(w[1], j, k));
      } else if constexpr (PAIRED) {
        return tuple(fetch(x, i, 2 * k), fetch(w[0], j, 2 * k), fetch(x, i, 2 * k + 1), fetch(w[0], j, 2 * k + 1));
      } else {
        return tuple(fetch(x, i, k), fetch(w[0], j, k));
      }
    });
    for (auto [i, j] : tiles(y)) {
      make_tile(i, j, 0, [&](const auto& add) {
        if constexpr (GATED) {
          for (auto [inputs, gate, up] : operands) add(inputs, gate, inputs, up);
        } else if constexpr (PAIRED) {
          for (auto [inputs, weights, more_inputs, more_weights] : operands)
            add(inputs, weights, more_inputs, more_weights);
        } else {
          for (auto [inputs, weights] : operands) add(inputs, weights, 0, 0);
        }
      });
    }
  } else {
    const int64_t i = program_id(Axis::X), j = program_id(Axis::Y);
    const int share = cdiv(steps, int(num_programs(Axis::Z)) * cluster_size());
    const int first = share * (int(program_id(Axis::Z)) * cluster_size() + cluster_rank());
    const int count = min(share, steps - first);
    // The weights have a pipeline of their own, which can fill while the previous launch is still making x.
    if (!sizes.constant_weights) await_previous_launch();
    auto all_weights = pipeline<STAGES>(count, [&](int k) {
      if constexpr (GATED) {
        return tuple(fetch<evict_first>(w[0], j, first + k), fetch<evict_first>(w[1], j, first + k));
      } else {
        return fetch<evict_first>(w[0], j, first + k);
      }
    });
    await_previous_launch();
    auto all_inputs = pipeline<STAGES>(count, [&](int k) { return fetch(x, i, first + k); });
    make_tile(i, j, first, [&](const auto& add) {
      auto inputs = all_inputs.begin();
      for (auto weights : all_weights) {
        if constexpr (GATED) {
          auto [gate, up] = weights;
          const auto arrived_inputs = *inputs;
          add(arrived_inputs, gate, arrived_inputs, up);
        } else {
          add(*inputs, weights, 0, 0);
        }
        ++inputs;
      }
    });
  }
}
TG_KERNEL(LinearTiles, linear_tiles, BT = 16, BN = 64, BK = 128, STAGES = 4, X_GROUP = 0, GROUP = 0, TURNED = true,
          GATED = false, PAIRED = false, STAY = false, SPLIT = false);

}  // namespace tegula::kernels
