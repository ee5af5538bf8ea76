// stands in for: families/rearrange.hpp
#pragma once

#include "operators.hpp"

namespace tegula {
namespace detail {

template <class A, class B>
using EitherElement = decltype(Where{}(true, some<ElementOf<A>>(), some<ElementOf<B>>()));

template <class To, int BIT, class A, class B>
TG_INLINED auto paired(const A& a, const B& b) {
  return traced<Operation::kPair, EitherElement<A, B>, To, BIT>(zipped(a, b));
}

}  // namespace detail

template <int... EXTENTS, class X>
TG_INLINED auto reshape(const X& x) {
  using namespace detail;
  using To = Shape<EXTENTS...>;
  return traced < is_dense(ShapeOf<X>::dims()) && is_dense(To::dims()) ? Operation::kRelabel : Operation::kRearrange,
         ElementOf<X>, To > (x);
}
template <class X>
TG_INLINED auto ravel(const X& x) {
  return reshape<detail::ShapeOf<X>::kLanes>(x);
}

template <int AXIS = 0, class X>
TG_INLINED auto flip(const X& x) {
  using namespace detail;
  return traced<Operation::kSlide, ElementOf<X>, ShapeOf<X>, Back<ShapeOf<X>, AXIS>::kValue + 4>(x);
}
template <int AXIS, int BY, class X, class F = int>
TG_INLINED auto shift(const X& x, const F& /*fill*/ = 0) {
  using namespace detail;
  return traced<Operation::kSlide, ElementOf<X>, ShapeOf<X>, Back<ShapeOf<X>, AXIS>::kValue>(x);
}

template <int AXIS, int LO, int HI, class X>
TG_INLINED auto slice(const X& x) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue, kPadded = 1 << log2_ceil(HI - LO);
  using To = TG_SHAPE_OF(S::dims().with(kBack, HI - LO));
  if constexpr (LO % kPadded == 0) {
    return traced<Operation::kPick, ElementOf<X>, To, S::mask(kBack) & ~((kPadded - 1) << S::shift(kBack))>(x);
  } else {
    return traced<Operation::kSlide, ElementOf<X>, To, kBack>(x);
  }
}

template <int AXIS, int I, class X>
TG_INLINED auto at(const X& x) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue;
  return traced<Operation::kPick, ElementOf<X>, TG_SHAPE_OF(S::dims().without(kBack)), S::mask(kBack)>(x);
}

template <int AXIS = 0, class A, class B>
TG_INLINED auto concat(const A& a, const B& b) {
  using namespace detail;
  using First = ShapeOf<A>;
  constexpr int kBack = Back<First, AXIS>::kValue, kSeam = First::extent(kBack);
  using To = TG_SHAPE_OF(First::dims().with(kBack, kSeam + ShapeOf<B>::extent(kBack)));
  if constexpr (Same<First, ShapeOf<B>> && (kSeam & (kSeam - 1)) == 0) {
    return paired<To, First::shift(kBack + 1)>(a, b);
  } else {
    return traced<Operation::kSlide, EitherElement<A, B>, To, kBack>(a, b);
  }
}

template <class A, class B>
TG_INLINED auto join(const A& a, const B& b) {
  using namespace detail;
  using S = JointShape<A, B>;
  return paired<typename MakeShape<S::kRank + 1, S::extent(2), S::extent(1), S::extent(0), 2>::Type, 0>(a, b);
}
template <class A, class B>
TG_INLINED auto interleave(const A& a, const B& b) {
  using namespace detail;
  using S = JointShape<A, B>;
  return paired<TG_SHAPE_OF(S::dims().with(0, 2 * S::extent(0))), 0>(a, b);
}
template <class X>
TG_INLINED auto split(const X& x) {
  return tuple(at<-1, 0>(x), at<-1, 1>(x));
}

template <int AXIS = 0, class X, class I>
TG_INLINED auto gather(const X& x, const I& index) {
  using namespace detail;
  using S = ShapeOf<X>;
  traced<Operation::kRearrange, int, S>(x);
  if constexpr (S::kRank == 1) {
    return traced<Operation::kMap, ElementOf<X>, ShapeOf<I>>(index);
  } else {
    return traced<Operation::kMap, ElementOf<X>,
                  typename Joined<TG_SHAPE_OF(S::dims().with(Back<S, AXIS>::kValue, 1)), ShapeOf<I>>::Type>(index);
  }
}

}  // namespace tegula
