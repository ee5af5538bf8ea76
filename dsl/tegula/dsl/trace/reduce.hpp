// stands in for: families/reduce.hpp families/argmax.hpp families/scan.hpp
#pragma once

#include "../families/maths.hpp"
#include "operators.hpp"

namespace tegula {

enum Keep { keep = 1 };

namespace detail {

TG_CONSTANT(int, kAllAxes, 1 << 20);

template <int AXIS, int KEEP, class T, class X>
TG_INLINED auto fold(const X& x) {
  using S = ShapeOf<X>;
  if constexpr (AXIS == kAllAxes) {
    return unzipped<Operation::kFold, T, Shape<>>(x);
  } else {
    constexpr int kBack = Back<S, AXIS>::kValue;
    return unzipped<Operation::kFold, T, TG_SHAPE_OF(KEEP != 0 ? S::dims().with(kBack, 1) : S::dims().without(kBack)),
                    S::mask(kBack)>(x);
  }
}

template <class... X>
struct Accumulated {
  using Type = tuple<ElementOf<X>...>;
};
template <class X>
struct Accumulated<X> {
  using Type = ElementOf<X>;
};
template <class F, class... X>
using Total =
    decltype(some<const F&>()(some<typename Accumulated<X...>::Type>(), some<typename Accumulated<X...>::Type>()));

}  // namespace detail

template <int AXIS = detail::kAllAxes, int KEEP = 0, class F, class... X>
TG_INLINED auto reduce(const F& /*f*/, const X&... operands) {
  if constexpr ((detail::AnyTile<X> || ...) || sizeof...(X) > 1) {
    return detail::fold<AXIS, KEEP, detail::Total<F, X...>>(detail::zipped(operands...));
  } else {
    return (operands, ...);
  }
}

#define TG_REDUCTION(name, ...)                                 \
  template <int AXIS = detail::kAllAxes, int KEEP = 0, class X> \
  TG_INLINED auto name(const X& x) {                            \
    return detail::fold<AXIS, KEEP, __VA_ARGS__>(x);            \
  }
TG_REDUCTION(sum, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(min, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(max, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(any, bool)
TG_REDUCTION(all, bool)
TG_REDUCTION(argmin, int)
TG_REDUCTION(argmax, int)
#undef TG_REDUCTION

template <int AXIS = 0, class F, class... X>
TG_INLINED auto scan(const F& /*f*/, const X&... operands) {
  using namespace detail;
  return unzipped<Operation::kScan, Total<F, X...>, JointShape<X...>>(zipped(operands...));
}
template <int AXIS = 0, class X>
TG_INLINED auto cumsum(const X& x) {
  return scan(detail::Plus{}, x);
}
template <int AXIS = 0, class X>
TG_INLINED auto cumprod(const X& x) {
  return scan(detail::Times{}, x);
}

}  // namespace tegula
