// names: dot accumulator
// The matrix product.
#pragma once

#include "../matrix/in_flight.hpp"
#include "../matrix/product_types.hpp"
#if TG_ROLES
#include "../matrix/ahead.hpp"
#endif

namespace tegula {
namespace detail {

template <class T, int ROWS, int COLUMNS>
using Accumulator = Held<T, Shape<ROWS, COLUMNS>, layouts().accumulator(log2_ceil(ROWS), log2_ceil(COLUMNS))>;

template <class A, class B, class Given = bool>
struct Product : ProductTypes<A, B, Given> {
  using Result = Accumulator<typename Product::Sum, ShapeOf<A>::extent(1), ShapeOf<B>::extent(0)>;
};

/// A product that the plan has found to be added to a tile at once.
template <class A, class B, unsigned HINTS>
struct Unsummed {
  A left;
  B right;
};

}  // namespace detail

/// Zeros, held as `dot` holds its result.
template <int ROWS, int COLUMNS, class T = float>
detail::Accumulator<T, ROWS, COLUMNS> accumulator() {
  return {};
}

/// a b + acc. The sums are float, or int32_t for 8-bit integers, or double.
template <unsigned HINTS = 0, class A, class B, class C>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b, const C& acc) {
  using Product = detail::Product<A, B, detail::ElementOf<C>>;
  static_assert(detail::Same<detail::ShapeOf<C>, typename Product::Result::Extents>,
                "the accumulator of an MxK by KxN product is MxN");
  if constexpr ((HINTS & in_flight) != 0) {
    return detail::InFlight<true, typename Product::Met, HINTS, typename Product::Result, A, B>(a, b, acc);
  } else if constexpr (TG_PRODUCER) {
    return detail::Missing<typename Product::Result>::value();
  } else {
    typename Product::Result sums(acc);
    detail::multiply<true, typename Product::Met, HINTS>(sums, a, b);
    return sums;
  }
}

template <unsigned HINTS = 0, class A, class B>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b) {
  if constexpr ((HINTS & in_flight) != 0) {
    using Product = detail::Product<A, B>;
    return detail::InFlight<false, typename Product::Met, HINTS, typename Product::Result, A, B>(a, b);
  } else if constexpr (detail::ProductAt<(HINTS >> detail::kSiteShift)>::kFused) {
    return detail::Unsummed<A, B, HINTS>{a, b};
  } else if constexpr (TG_PRODUCER) {
    return detail::Missing<typename detail::Product<A, B>::Result>::value();
  } else {
    using Product = detail::Product<A, B>;
    typename Product::Result sums;
    detail::multiply<false, typename Product::Met, HINTS>(sums, a, b);
    return sums;
  }
}

/// meanwhile() is other work of the program's, which is done while the product is in flight.
template <unsigned HINTS = 0, class A, class B, class C, class Meanwhile>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b, const C& acc,
                                                      const Meanwhile& meanwhile) {
  auto product = dot<HINTS | in_flight>(a, b, acc);
  meanwhile();
  return product.get();
}

namespace detail {

template <AnyTile C, class A, class B, unsigned HINTS>
TG_INLINED auto operator+(const C& acc, const Unsummed<A, B, HINTS>& product) {
  return dot<HINTS>(product.left, product.right, cast<typename Product<A, B>::Sum>(acc));  // which may be loose
}
template <AnyTile C, class A, class B, unsigned HINTS>
TG_INLINED auto operator+(const Unsummed<A, B, HINTS>& product, const C& acc) {
  return acc + product;
}
template <AnyTile C, class A, class B, unsigned HINTS>
TG_INLINED C& operator+=(C& acc, const Unsummed<A, B, HINTS>& product) {
  return acc = acc + product;
}

}  // namespace detail
}  // namespace tegula
