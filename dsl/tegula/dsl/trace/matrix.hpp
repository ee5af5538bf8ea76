// stands in for: families/matrix.hpp
#pragma once

#include "../machine/operands.hpp"
#include "../matrix/product_types.hpp"
#include "operators.hpp"

namespace tegula {
namespace detail {

/// As an rvalue, it shows that a sum takes a product straight from `dot`.
template <class T, class S>
struct TracedProduct : Traced<T, S> {
  using Traced<T, S>::operator=;
};

template <class Sums>
class InFlight {
 public:
  TG_INLINED explicit InFlight(const Sums& sums) : sums_(sums) {}
  InFlight(const InFlight&) = delete;
  TG_INLINED ~InFlight() { get(); }

  TG_INLINED Sums get() {
    if (!finished_) traced<Operation::kFinish, int, Shape<>>(sums_);
    finished_ = true;
    return sums_;
  }

 private:
  Sums sums_;
  bool finished_ = false;
};

template <class C, class T, class S>
concept SumsLike = Same<ElementOf<C>, T> && Same<ShapeOf<C>, S>;

template <class T, class S, SumsLike<T, S> C>
TG_INLINED Traced<T, S> operator+(const C& acc, TracedProduct<T, S>&& product) {
  return traced<Operation::kFuse, T, S>(acc, product);
}
template <class T, class S, Same<Traced<T, S>> C>
TG_INLINED Traced<T, S> operator+(TracedProduct<T, S>&& product, const C& acc) {
  return traced<Operation::kFuse, T, S>(acc, product);
}
template <class T, class S, SumsLike<T, S> C>
TG_INLINED C& operator+=(C& acc, TracedProduct<T, S>&& product) {
  acc = traced<Operation::kFuse, T, S>(acc, product);
  return acc;
}

template <unsigned HINTS, class Given, class A, class B, class C>
TG_INLINED auto product(const A& a, const B& b, const C& acc) {
  using Types = ProductTypes<A, B, Given>;
  constexpr int kBytes = operand_of<typename Types::Met>() == Operand::kOther || KeptExact<typename Types::Met, HINTS>
                             ? 0
                             : sizeof(typename Types::Met);
  return traced<Operation::kProduct, typename Types::Sum, Shape<ShapeOf<A>::extent(1), ShapeOf<B>::extent(0)>,
                (HINTS >> kSiteShift) * 16 + kBytes>(a, b, acc);
}

}  // namespace detail

template <int ROWS, int COLUMNS, class T = float>
TG_INLINED auto accumulator() {
  return detail::traced<detail::Operation::kProduct, T, detail::Shape<ROWS, COLUMNS>>();
}

template <unsigned HINTS = 0, class A, class B, class C>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b, const C& acc) {
  const auto sums = detail::product<HINTS, detail::ElementOf<C>>(a, b, acc);
  if constexpr ((HINTS & in_flight) != 0) {
    return detail::InFlight<decltype(detail::pointee(&sums))>(sums);
  } else {
    return sums;
  }
}

template <unsigned HINTS = 0, class A, class B>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b) {
  const auto sums = detail::product<HINTS, bool>(a, b, detail::Absent{});
  if constexpr ((HINTS & in_flight) != 0) {
    return detail::InFlight<decltype(detail::pointee(&sums))>(sums);
  } else {
    return detail::TracedProduct<element_t<decltype(sums)>, typename decltype(sums)::Extents>{sums};
  }
}

template <unsigned HINTS = 0, class A, class B, class C, class Meanwhile>
requires detail::OneProduct<A, B> TG_INLINED auto dot(const A& a, const B& b, const C& acc,
                                                      const Meanwhile& meanwhile) {
  auto product = dot<HINTS | in_flight>(a, b, acc);
  meanwhile();
  return product.get();
}

}  // namespace tegula
