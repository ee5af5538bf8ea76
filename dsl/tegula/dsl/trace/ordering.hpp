// stands in for: families/histogram.hpp families/rank.hpp families/scatter.hpp
// stands in for: families/search.hpp families/sort.hpp families/topk.hpp
#pragma once

#include "../families/keys.hpp"
#include "rearrange.hpp"

namespace tegula {

template <int BINS, class X, class M = bool>
TG_INLINED auto histogram(const X& x, const M& mask = true) {
  return detail::traced<detail::Operation::kRearrange, int, detail::Shape<BINS>>(detail::zipped(x, mask));
}

template <int BINS, unsigned HINTS = 0, class X, class M = bool>
TG_INLINED auto counting_rank(const X& bins, const M& mask = true) {
  using namespace detail;
  const auto place = traced < (HINTS & unordered) != 0 ? Operation::kMap : Operation::kByWarp, int,
             ShapeOf < X >> (bins, mask);
  return tuple(place, histogram<BINS>(place), histogram<BINS>(place));
}

template <class X, class I>
TG_INLINED auto scatter(const X& x, const I& place) {
  using namespace detail;
  return traced<Operation::kByWarp, ElementOf<X>, ShapeOf<I>>(zipped(x, place));
}
template <class X, class M>
TG_INLINED auto compact(const X& x, const M& mask) {
  using namespace detail;
  return tuple(traced<Operation::kByWarp, ElementOf<X>, JointShape<X, M>>(x, mask), unknown<int>());
}

template <class Sorted, class X, class Less = Ascending>
TG_INLINED auto lower_bound(const Sorted& sorted, const X& x, const Less& /*less*/ = {}) {
  flip(sorted);
  return detail::traced<detail::Operation::kMap, int, detail::ShapeOf<X>>(x);
}
template <class Sorted, class X, class Less = Ascending>
TG_INLINED auto upper_bound(const Sorted& sorted, const X& x, const Less& /*less*/ = {}) {
  return lower_bound(sorted, x);
}

template <class X, class Less = Ascending>
TG_INLINED auto sort(const X& x, const Less& /*less*/ = {}, int64_t /*count*/ = 0) {
  using namespace detail;
  if constexpr (AnyTuple<X>) {
    using Entry = tuple<ElementOf<decltype(x.first)>, ElementOf<decltype(x.second)>>;
    const auto both = zipped(x.first, x.second);
    return unzipped<Operation::kRearrange, Entry, typename decltype(both)::Extents>(both);
  } else {
    return flip(x);
  }
}
template <class X, class Less = Ascending>
TG_INLINED auto merge(const X& x, int64_t /*seam*/, const Less& /*less*/ = {}, int64_t /*count*/ = 0) {
  return sort(x);
}

template <int K, class X>
TG_INLINED auto topk(const X& x) {
  using namespace detail;
  return unzipped<Operation::kRearrange, tuple<ElementOf<X>, int>, TG_SHAPE_OF(ShapeOf<X>::dims().with(0, K))>(x);
}

}  // namespace tegula
