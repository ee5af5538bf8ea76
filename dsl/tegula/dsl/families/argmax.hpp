// names: argmin argmax
// Where the least or the greatest lane is: the first among equals, and the first NaN if there is one.
#pragma once

#include "rearrange.hpp"
#include "reduce.hpp"

namespace tegula {
namespace detail {

template <bool GREATEST, int AXIS, int KEEP, class X>
auto place_of_extreme(const X& x) {
  using S = ShapeOf<X>;
  using T = Promoted<ElementOf<X>>;
  using Pair = tuple<T, int>;
  const auto& values = held_as<T>(x);
  const auto pairs = tabulated<Pair, S, layout_of<X>()>([&](int index, int r) {
    if constexpr (AXIS == kAllAxes) {
      return Pair(values.reg[r], position_of<S>(index));
    } else {
      return Pair(values.reg[r], coordinate<S, Back<S, AXIS>::kValue>(index));
    }
  });
  const auto better = [](const Pair& a, const Pair& b) {
    const auto beats = [](T u, T v) { return (GREATEST ? u > v : u < v) || (u != u && v == v); };
    const bool first = beats(a.first, b.first) || (!beats(b.first, a.first) && a.second < b.second);
    return Pair(first ? a.first : b.first, first ? a.second : b.second);
  };
  return each_lane([](const Pair& pair) { return pair.second; }, fold<AXIS, KEEP>(better, pairs));
}

}  // namespace detail

/// Without an axis, the index is the lane's row-major position.
template <int AXIS = detail::kAllAxes, int KEEP = 0, class X>
auto argmax(const X& x) {
  return detail::place_of_extreme<true, AXIS, KEEP>(x);
}
template <int AXIS = detail::kAllAxes, int KEEP = 0, class X>
auto argmin(const X& x) {
  return detail::place_of_extreme<false, AXIS, KEEP>(x);
}
TG_AXIS_MISUSE(argmax)
TG_AXIS_MISUSE(argmin)

}  // namespace tegula
