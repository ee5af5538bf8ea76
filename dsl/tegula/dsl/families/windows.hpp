// names: periodic clamped
// Edges other than zeros, for a tile that is loaded at any offset of a tensor.
#pragma once

#include "maths.hpp"
#include "tensors.hpp"

namespace tegula {

enum Periodic { periodic };  ///< The axis repeats.
enum Clamped { clamped };    ///< Its first and last elements repeat.

namespace detail {

// Each does its 64-bit arithmetic once, and leaves the lanes a comparison of 32 bits. An empty axis loads as 0.
template <>
struct Edge<Periodic> {
  template <class S, int BACK, int EXTENT = S::extent(BACK)>
  TG_INLINED static auto lanes(int64_t first, int64_t extent) {
    const int64_t period = tegula::max(extent, 1);
    // The sum keeps a halo off the slow division of negative numbers.
    const int64_t rest = (first + (first < 0 ? period : 0)) % period, start = rest + (rest < 0 ? period : 0);
    const auto lane = steps_along<S, BACK>();
    if constexpr (EXTENT == 1) {
      return tuple(start + lane, extent > 0);
    } else {
      const auto step = cast<unsigned>(lane) % unsigned(tegula::min(period, EXTENT));
      const auto before_seam = unsigned(tegula::min(period - start, EXTENT));
      return tuple(where(step < before_seam, start, start - period) + step, extent > 0);
    }
  }
};

template <>
struct Edge<Clamped> {
  template <class S, int BACK, int EXTENT = S::extent(BACK)>
  TG_INLINED static auto lanes(int64_t first, int64_t extent) {
    const int64_t start = tegula::clamp(first, 1 - EXTENT, extent - 1);
    const auto lane = steps_along<S, BACK>();
    if constexpr (EXTENT == 1) {
      return tuple(start + lane, extent > 0);
    } else {
      const auto low = int(tegula::max(-start, 0)), high = int(tegula::min(extent - 1 - start, EXTENT - 1));
      return tuple(start + tegula::clamp(lane, low, high), extent > 0);
    }
  }
};

}  // namespace detail
}  // namespace tegula
