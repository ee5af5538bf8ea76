// names: dot
// A product of complex matrices, as real products of their parts.
#pragma once

#include "matrix.hpp"

namespace tegula {
namespace detail {

template <class Part, class X>
TG_INLINED auto parts_of(const X& z) {
  return tuple(map([](auto lane) { return complex<Part>(lane).re; }, z),
               map([](auto lane) { return complex<Part>(lane).im; }, z));
}

}  // namespace detail

template <unsigned HINTS = 0, class A, class B, class... C>
requires(detail::OfComplex<A, B> && !detail::Batched<A, B>) TG_INLINED
    auto dot(const A& a, const B& b, const C&... acc) {
  using namespace detail;
  using Part = RealPart<decltype(((some<ElementOf<A>>() * some<ElementOf<B>>()) + ... + some<ElementOf<C>>()))>;
  constexpr unsigned kHints = HINTS & kOwnHints;
  const auto left = parts_of<Part>(a);
  const auto right = parts_of<Part>(b);
  const auto re = dot<kHints>(left.first, right.first, parts_of<Part>(acc).first...);
  const auto im = dot<kHints>(left.first, right.second, parts_of<Part>(acc).second...);
  const auto joined = [](Part x, Part y) { return complex<Part>(x, y); };
  return map(joined, dot<kHints>(-left.second, right.second, re), dot<kHints>(left.second, right.first, im));
}

}  // namespace tegula
