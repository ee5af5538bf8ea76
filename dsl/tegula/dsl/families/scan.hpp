// names: scan cumsum cumprod
// Inclusive scans. Padding comes after every real lane, so a scan need not know of it.
#pragma once

#include "reduce.hpp"

namespace tegula {
namespace detail {

/// An axis's index bits as a scan needs them, from the lowest: some registers, adjacent threads of a warp, adjacent
/// warps, and registers again. The default layout has every axis in this form, but for the tile of 16 lanes a warp.
struct ScanLevels {
  int low = 0, high = 0;     // index bits
  int lanes = 0, warps = 0;  // thread bits
  bool fits = true;

  constexpr ScanLevels(int axis, Layout layout) {
    int bit = axis & -axis;
    for (; (bit & axis) != 0 && threads_on(layout, bit) == 0; bit *= 2) low |= bit;
    for (int next = threads_on(layout, bit); (bit & axis) != 0 && threads_on(layout, bit) == next; bit *= 2) {
      (next < 32 ? lanes : warps) |= next;
      next *= 2;
    }
    high = axis & -bit;
    fits = threads_on(layout, high) == 0;
  }
};

template <int AXIS, class F, class T, class S, Layout L>
Held<T, S, L> scan_levels(const F& f, Held<T, S, L> tile) {
  if constexpr (StaysPut<T>) return Missing<Held<T, S, L>>::value();
  constexpr ScanLevels kLevels(AXIS, L);
  constexpr int kRegisters = Held<T, S, L>::kRegisters, kLanes = kLevels.lanes, kWarps = kLevels.warps;
  constexpr int kLow = extract<kRegisters>(kLevels.low), kHigh = extract<kRegisters>(kLevels.high);
  constexpr int kOther = (Held<T, S, L>::kCount - 1) & ~kLow & ~kHigh;
  constexpr int kRun = 1 << count_bits(kLow), kChunks = 1 << count_bits(kHigh), kRows = 1 << count_bits(kOther);
  constexpr int kLaneStep = kLanes & -kLanes, kLaneCount = 1 << count_bits(kLanes), kParts = 1 << count_bits(kWarps);
  // Threads that differ only along the axis share their totals; the rest each have a row of their own.
  constexpr int kApart = threads_on(L, ~AXIS), kGroups = 1 << count_bits(kApart), kCopies = copies_of(L);
  const int me = thread(), lane = extract<kLanes>(me), warp = extract<kWarps>(me);

  T through[kRows][kChunks];  // the total of a chunk's lanes in this warp, up to this thread's last
  TG_UNROLL
  for (int row = 0; row < kRows; ++row) {
    TG_UNROLL
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      T* const run = tile.reg + deposit<kOther>(row) + deposit<kHigh>(chunk);
      T total = run[0];
      TG_UNROLL
      for (int k = 1; k < kRun; ++k) run[deposit<kLow>(k)] = total = f(total, run[deposit<kLow>(k)]);
      TG_UNROLL
      for (int distance = 1; distance < kLaneCount; distance *= 2) {
        const T earlier = shuffled(total, me - distance * kLaneStep);
        if (lane >= distance) total = f(earlier, total);
      }
      through[row][chunk] = total;
    }
  }
  if constexpr (kLanes == 0 && kWarps == 0) return tile;

  [[maybe_unused]] T* totals = nullptr;
  if constexpr (kWarps != 0) {
    totals = scratch<T, kGroups * kRows * kChunks * kParts>() + extract<kApart>(me) * (kRows * kChunks * kParts);
    barrier();
    if (lane == kLaneCount - 1 && (me & kCopies) == 0) {
      TG_UNROLL
      for (int k = 0; k < kRows * kChunks; ++k) totals[k * kParts + warp] = through[k / kChunks][k % kChunks];
    }
    barrier();
  }

  TG_UNROLL
  for (int row = 0; row < kRows; ++row) {
    T running = through[row][0];  // of all parts so far; the first overwrites it
    TG_UNROLL
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      T before = running;
      TG_UNROLL
      for (int part = 0; part < kParts; ++part) {
        if (part == warp) before = running;
        T total;
        if constexpr (kWarps != 0) {
          total = totals[(row * kChunks + chunk) * kParts + part];
        } else {
          total = chunk + 1 < kChunks ? shuffled(through[row][chunk], me | kLanes) : running;
        }
        running = chunk + part == 0 ? total : T(f(running, total));
      }
      const bool after_part = chunk + warp > 0;
      if constexpr (kLanes != 0) {
        const T earlier = shuffled(through[row][chunk], me - kLaneStep);
        if (lane > 0) before = after_part ? T(f(before, earlier)) : earlier;
      }
      if (after_part || lane > 0) {
        T* const run = tile.reg + deposit<kOther>(row) + deposit<kHigh>(chunk);
        TG_UNROLL
        for (int k = 0; k < kRun; ++k) run[deposit<kLow>(k)] = f(before, run[deposit<kLow>(k)]);
      }
    }
  }
  return tile;
}

/// Scans along the index bits AXIS.
template <int AXIS, class F, class T, class S, Layout L>
auto scan_bits(const F& f, const Held<T, S, L>& tile) {
  if constexpr (AXIS == 0) {
    return tile;
  } else if constexpr (TG_CPU) {
    constexpr int kInner = AXIS & -AXIS, kSpan = AXIS + kInner;
    Held<T, S, L> to;
    for (int outer = 0; outer < to.kCount; outer += kSpan) {
      for (int i = outer; i < outer + kInner; ++i) to.reg[i] = tile.reg[i];
      for (int i = outer + kInner; i < outer + kSpan; ++i) to.reg[i] = f(to.reg[i - kInner], tile.reg[i]);
    }
    return to;
  } else if constexpr (ScanLevels(AXIS, L).fits) {
    return scan_levels<AXIS>(f, tile);
  } else {
    constexpr Layout kPlain = layouts().plain(S::kBits);
    return scan_levels<AXIS>(f,
                             convert < ScanLevels(AXIS, kPlain).fits ? kPlain : place_run(0, 10, 0, S::kBits) > (tile));
  }
}

}  // namespace detail

/// Lane i is f over lanes 0 to i of an axis. f(earlier, later) is associative; with several tiles, it takes and returns
/// tuples.
template <int AXIS = 0, class F, class... X>
auto scan(const F& f, const X&... operands) {
  using namespace detail;
  using S = JointShape<X...>;
  return unzipped(scan_bits<S::mask(Back<S, AXIS>::kValue)>(f, accumulable<F>(operands...)));
}

template <int AXIS = 0, class X>
auto cumsum(const X& x) {
  return scan<AXIS>(detail::Plus{}, x);
}
template <int AXIS = 0, class X>
auto cumprod(const X& x) {
  return scan<AXIS>(detail::Times{}, x);
}
TG_AXIS_MISUSE(cumsum)
TG_AXIS_MISUSE(cumprod)

}  // namespace tegula
