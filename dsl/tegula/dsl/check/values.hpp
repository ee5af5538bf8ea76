// What checked mode asks of values: conversions, the indices of `gather`, promises, and the function of a `map`.
#pragma once

#include "../lanewise.hpp"
#include "program.hpp"

namespace tegula::detail {

/// judge(finding, position, the operands' lanes...) sets the fault of a lane that has one.
template <class S, Layout L, class Judge, class... X>
void check_lanes(Site site, const char* message, const Judge& judge, const X&... operands) {
  constexpr int kRegisters = register_bits(S::kBits, L), kCount = 1 << count_bits(kRegisters);
  Finding finding;
  [&](const auto&... lane) {
    TG_UNROLL
    for (int r = kCount - 1; r >= 0; --r) {
      const int index = first_index<L>(thread()) | deposit<kRegisters>(r);
      if (is_owner<L>() && is_real<S>(index)) judge(finding, position_of<S>(index), lane(r)...);
    }
  }(view_of<S, L>(operands)...);
  constexpr Dims kDims = S::dims();
  settle(finding, kDims, site, message);
}

template <class T, class X>
concept MayNotFit = !TG_CHECK_BOUNDS && Integer<T> && !Same<T, bool> && !__is_enum(T) && Floating<ElementOf<X>>;

template <class T>
void judge_conversion(Finding& finding, int position, double x) {
  constexpr double kEnd = 2.0 * double(highest<T> / 2 + 1), kLowest = lowest<T>;
  if (x < kEnd && (x >= kLowest || x > kLowest - 1)) return;
  finding.fault = Fault::kMisfit;
  finding.position = position;
  finding.bytes = sizeof(T);
  finding.real = x;
  finding.to_signed = Signed<T>;
}

/// Of the live lanes of what is about to be written at `p`.
template <class P, class V, class M>
void check_conversion(const P& /*p*/, const V& value, const M& mask, Site site) {
  using T = Pointee<ElementOf<P>>;
  if constexpr (MayNotFit<T, V>) {
    if (site.file == nullptr) return;
    const auto judge = [](Finding& finding, int position, Promoted<ElementOf<V>> x, bool live) {
      if (live) judge_conversion<T>(finding, position, x);
    };
    check_lanes<ShapeOf<P>, joint_layout<ShapeOf<P>, V, M>()>(site, "", judge, value, mask);
  }
}

/// A cast has no mask, so the lanes that a masked load may have filled are let off.
template <class T, class X>
void check_cast([[maybe_unused]] const X& x, [[maybe_unused]] Site site) {
  if constexpr (MayNotFit<T, X> && (AnyTile<X> || TG_CPU)) {
#if TG_CPU
    if (is_in_map[0]) return;  // which also runs on lanes that a mask has filled
#endif
    const int excused = AnyTile<X> ? this_program.first_masked : 1;
    const auto judge = [excused](Finding& finding, int position, Promoted<ElementOf<X>> lane) {
      if (position < excused) judge_conversion<T>(finding, position, lane);
    };
    check_lanes<ShapeOf<X>, layout_of<X>()>(site, "", judge, x);
  }
}

template <class I>
void check_lane_numbers(const I& index, int extent, Site site) {
  const auto judge = [extent](Finding& finding, int position, ElementOf<I> lane) {
    if (uint64_t(lane) < uint64_t(extent)) return;
    finding = {Fault::kNoSuchLane, position};
    finding.left = int64_t(lane);
    finding.right = extent;
  };
  check_lanes<ShapeOf<I>, layout_of<I>()>(site, "", judge, index);
}

/// Threads may differ here, as they may for a plain `check`.
template <class T>
void check_multiple(T x, int factor, Site site) {
  if (x % factor == 0) return;
  Finding finding{Fault::kNoMultiple};
  finding.left = int64_t(x);
  finding.right = factor;
  publish(finding, Dims{}, site, "");
}

#if !TG_GPU
TG_OUTLINED void fail_access_in_map(Site site) {
  publish({Fault::kAccessInMap}, Dims{}, site, "");
  if constexpr (TG_CPU) end_program();
}
#endif

/// Says, while it lives, whether this thread is running the function of a `map`.
struct InsideMap {
  bool was_inside = is_in_map[thread()];
  explicit InsideMap(bool inside) { set(inside); }
  ~InsideMap() { set(was_inside && (TG_GPU || !has_failed[thread()])); }

  static void set(bool inside) {
    asm volatile("" ::: "memory");
    is_in_map[thread()] = inside;
    asm volatile("" ::: "memory");
  }
};

template <class F>
auto watched(const F& f) {
  return [&f](auto... lane) {
    const InsideMap inside(true);
    return f(lane...);
  };
}

}  // namespace tegula::detail
