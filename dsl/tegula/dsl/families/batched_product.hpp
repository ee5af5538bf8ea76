// names: dot
// A product for each matrix of a batch, one after another.
#pragma once

#include "complex_product.hpp"
#include "rearrange.hpp"

namespace tegula {
namespace detail {

template <int I, class X>
TG_INLINED decltype(auto) matrix_of(const X& x) {
  if constexpr (ShapeOf<X>::kRank == 3) {
    return at<0, (ShapeOf<X>::extent(2) > 1 ? I : 0)>(x);
  } else {
    return x;
  }
}

template <unsigned HINTS, int LO, int HI, class A, class B, class... C>
TG_INLINED auto batch_of_products(const A& a, const B& b, const C&... acc) {
  if constexpr (HI - LO == 1) {
    return expand_dims<0>(dot<HINTS>(matrix_of<LO>(a), matrix_of<LO>(b), matrix_of<LO>(acc)...));
  } else {
    constexpr int kMiddle = LO + (1 << log2_ceil(HI - LO)) / 2;
    const auto first = batch_of_products<HINTS, LO, kMiddle>(a, b, acc...);
    return concat<0>(first, batch_of_products<HINTS, kMiddle, HI>(a, b, acc...));
  }
}

}  // namespace detail

/// BxMxK times BxKxN, plus a BxMxN accumulator if there is one. An operand with no batch, or a batch of 1, is repeated.
template <unsigned HINTS = 0, class A, class B, class... C>
requires detail::Batched<A, B> TG_INLINED auto dot(const A& a, const B& b, const C&... acc) {
  using namespace detail;
  constexpr int kLeft = ShapeOf<A>::extent(2), kRight = ShapeOf<B>::extent(2), kCount = greater(kLeft, kRight);
  static_assert(kLeft == kRight || lesser(kLeft, kRight) == 1, "the batches of dot differ in length");
  static_assert(((ShapeOf<C>::extent(2) == kCount) && ...), "the accumulator of a BxMxK by BxKxN product is BxMxN");
  return batch_of_products<HINTS & kOwnHints, 0, kCount>(a, b, acc...);
}

}  // namespace tegula
