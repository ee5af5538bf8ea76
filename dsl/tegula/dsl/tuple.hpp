// Two to four values, for functions of several tiles. `auto [a, b] = t` takes one apart.
#pragma once

#include "traits.hpp"

namespace tegula {

template <class... T>
struct tuple;

template <class A, class B>
struct tuple<A, B> {
  A first;
  B second;
  tuple() = default;
  tuple(const A& a, const B& b) : first(a), second(b) {}
  template <class... U>
  tuple(const tuple<U...>& t) : first(t.first), second(t.second) {}
};

template <class A, class B, class C>
struct tuple<A, B, C> {
  A first;
  B second;
  C third;
  tuple() = default;
  tuple(const A& a, const B& b, const C& c) : first(a), second(b), third(c) {}
  template <class... U>
  tuple(const tuple<U...>& t) : first(t.first), second(t.second), third(t.third) {}
};

template <class A, class B, class C, class D>
struct tuple<A, B, C, D> {
  A first;
  B second;
  C third;
  D fourth;
  tuple() = default;
  tuple(const A& a, const B& b, const C& c, const D& d) : first(a), second(b), third(c), fourth(d) {}
  template <class... U>
  tuple(const tuple<U...>& t) : first(t.first), second(t.second), third(t.third), fourth(t.fourth) {}
};

template <class A, class B, class... T>
tuple(A, B, T...) -> tuple<A, B, T...>;

namespace detail {

template <class... T>
void take_tuple(const tuple<T...>*);

template <class X>
concept AnyTuple = requires(X x) {
  detail::take_tuple(&x);
};

}  // namespace detail
}  // namespace tegula
