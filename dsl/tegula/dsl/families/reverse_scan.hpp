// names: reversed
// Scans from the last lane of an axis to the first, as in cumsum<0, reversed>(t).
#pragma once

#include "../matrix/steps.hpp"
#include "rearrange.hpp"
#include "scan.hpp"

namespace tegula {

enum ScanDirection { reversed = 1 };

/// Lane i is f over the lanes from the last down to i. f's first operand is the one that is nearer the last.
template <int AXIS, ScanDirection DIRECTION, class F, class... X>
auto scan(const F& f, const X&... operands) {
  using S = detail::JointShape<X...>;
  constexpr int kAxis = -1 - detail::Back<S, AXIS>::kValue;
  const auto turned = [](const auto& x) {
    if constexpr (detail::ShapeOf<decltype(detail::pointee(&x))>::extent(-1 - kAxis) > 1) {
      return flip<kAxis>(x);
    } else {
      return x;
    }
  };
  return detail::with_fetches(scan<AXIS>(f, turned(operands)...),
                              [&](const auto&... totals) { return detail::one_or_tuple(turned(totals)...); });
}

template <int AXIS, ScanDirection DIRECTION, class X>
auto cumsum(const X& x) {
  return scan<AXIS, DIRECTION>(detail::Plus{}, x);
}
template <int AXIS, ScanDirection DIRECTION, class X>
auto cumprod(const X& x) {
  return scan<AXIS, DIRECTION>(detail::Times{}, x);
}

}  // namespace tegula
