// The user's names for `with_axes` and `repeated`, which the language and its trace each define before this.
#pragma once

#include "shape.hpp"

namespace tegula {

template <int... EXTENTS, class X>
auto broadcast(const X& x) {
  using namespace detail;
  using To = Shape<EXTENTS...>;
  static_assert(broadcasts_to(ShapeOf<X>::dims(), To::dims()), "only axes of extent 1 can be broadcast");
  if constexpr (To::kRank == 0 || Same<To, ShapeOf<X>>) {
    return x;
  } else {
    return repeated<To>(x);
  }
}

/// A new axis of extent 1, which is axis AXIS of the result.
template <int AXIS, class X>
auto expand_dims(const X& x) {
  using namespace detail;
  constexpr int kRank = ShapeOf<X>::kRank + 1, kBack = (AXIS < 0 ? -1 - AXIS : kRank - 1 - AXIS) & 3;
  static_assert(AXIS >= -kRank && AXIS < kRank, "the result has no such axis");
  constexpr int kBelow = (1 << 4 * kBack) - 1;
  if constexpr (AnyTile<X>) {
    return with_axes<kRank, (0x3210 & kBelow) | kNewAxis << 4 * kBack | (0x3210 & ~kBelow) << 4>(x);
  } else {
    return broadcast<1>(x);
  }
}

/// N to Nx1.
template <class X>
auto column(const X& x) {
  static_assert(detail::ShapeOf<X>::kRank == 1, "column takes a tile of one axis: use expand_dims for others");
  return detail::with_axes<2, detail::kNewAxis>(x);
}

/// Axis k of the result is axis AXES[k] of x.
template <int... AXES, class X>
auto permute(const X& x) {
  constexpr int kRank = detail::ShapeOf<X>::kRank;
  static_assert(sizeof...(AXES) == kRank && (0 | ... | (1 << (AXES & 15))) == (1 << kRank) - 1,
                "permute needs each axis of the tile once");
  constexpr int kSources = [] {
    int sources = 0;
    ((sources = sources << 4 | ((kRank - 1 - AXES) & 3)), ...);
    return sources;
  }();
  return detail::with_axes<kRank, kSources>(x);
}

/// The last two axes change places.
template <class X>
auto trans(const X& x) {
  static_assert(detail::ShapeOf<X>::kRank >= 2, "trans needs two axes: use column for a tile of one");
  if constexpr (requires { x.transposed(); }) {
    return x.transposed();
  } else {
    return detail::with_axes<detail::ShapeOf<X>::kRank, 0x3201>(x);
  }
}

}  // namespace tegula
