// What the type of a tile of addresses says about the accesses to it.
#pragma once

#include "operators.hpp"

namespace tegula::detail {

/// Whether the lanes along the last axis are known to be consecutive, as in `table + column(rows) * width + j`.
template <class X>
constexpr bool is_consecutive() {
  if constexpr (AnyAffine<X>) {
    return X::kUnit == 0;
  } else if constexpr (AnyComputed<X>) {
    using A = decltype(X::a);
    using B = decltype(X::b);
    constexpr bool kPlus = Same<typename X::Function, Plus>, kMinus = Same<typename X::Function, Minus>;
    return Linear<typename X::Element> && (((kPlus || kMinus) && is_consecutive<A>() && ShapeOf<B>::extent(0) == 1) ||
                                           (kPlus && is_consecutive<B>() && ShapeOf<A>::extent(0) == 1));
  } else {
    return false;
  }
}

/// The axis along which addresses are most likely adjacent.
template <class P>
constexpr int fastest_axis() {
  if constexpr (AnyAffine<P>) {
    if (P::kUnit >= 0) return P::kUnit;
  }
  int back = 0;
  while (back < 3 && P::Extents::extent(back) == 1) ++back;
  return back;
}

template <class X>
concept Conjunction = AnyComputed<X> && Same<typename X::Function, Both>;

/// Whether the mask's type alone says that, along axis BACK, its live lanes are one range.
template <class M, int BACK>
constexpr bool has_plain_edges() {
  if constexpr (Conjunction<M>) {
    return has_plain_edges<decltype(M::a), BACK>() && has_plain_edges<decltype(M::b), BACK>();
  } else {
    return AnyBox<M> || ShapeOf<M>::extent(BACK) == 1;
  }
}

template <class P>
struct ProgramOrder {};

/// Program order: an access through a pointer to non-const waits for the whole program's earlier accesses. A barrier
/// before a store, rather than after it, also protects the copies of a lane that is updated in place.
template <class P>
void keep_order() {
  if constexpr (requires { settle_bulk_stores(ProgramOrder<P>{}); }) settle_bulk_stores(ProgramOrder<P>{});
  barrier();
}

template <class P, unsigned HINTS>
concept Ordered = Writable<P> &&(HINTS& unordered) == 0;

}  // namespace tegula::detail
