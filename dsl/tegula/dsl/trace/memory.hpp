// stands in for: memory.hpp families/atomics.hpp families/debug.hpp
#pragma once

#include "operators.hpp"

namespace tegula {
namespace detail {

template <Operation OP, unsigned HINTS, class P, class M, class V>
TG_INLINED auto access(const P& p, const M& mask, const V& value) {
  return traced<OP, Pointee<ElementOf<P>>, ShapeOf<P>, int(HINTS)>(p, mask, value);
}

}  // namespace detail

template <unsigned HINTS = 0, class P, class M = bool, class F = detail::Absent>
requires(!detail::AnyTensor<P>) TG_INLINED auto load(const P& p, const M& mask = true, const F& fill = {}) {
  using namespace detail;
  constexpr unsigned kHints = HINTS | (Writable<P> ? unsigned{kOfWritable} : 0);
  if constexpr (AnyTile<P>) {
    return access<Operation::kLoad, kHints>(p, mask, fill);
  } else {
    return PlainlyLoaded<Pointee<P>>(access<Operation::kLoad, kHints>(p, mask, fill));
  }
}

template <unsigned HINTS = 0, class P, class V, class M = bool>
requires(!detail::AnyTensor<P>) TG_INLINED void store(const P& p, const V& value, const M& mask = true) {
  detail::access<detail::Operation::kStore, HINTS>(p, mask, value);
}

#define TG_ATOMIC(name)                                                                                    \
  template <unsigned HINTS = 0, class P, class V, class M = bool>                                          \
  requires(!detail::AnyTensor<P>) TG_INLINED auto name(const P& p, const V& value, const M& mask = true) { \
    return detail::access<detail::Operation::kAtomic, HINTS>(p, mask, value);                              \
  }
TG_ATOMIC(atomic_add)
TG_ATOMIC(atomic_min)
TG_ATOMIC(atomic_max)
TG_ATOMIC(atomic_and)
TG_ATOMIC(atomic_or)
TG_ATOMIC(atomic_xor)
TG_ATOMIC(atomic_xchg)
TG_ATOMIC(atomic_store)
#undef TG_ATOMIC

template <unsigned HINTS = 0, class P, class E, class V, class M = bool>
TG_INLINED auto atomic_cas(const P& p, const E& expected, const V& value, const M& mask = true) {
  return atomic_add<HINTS>(p, detail::zipped(value, expected), mask);
}
template <unsigned HINTS = 0, class P, class M = bool>
TG_INLINED auto atomic_load(const P& p, const M& mask = true) {
  return atomic_add<HINTS>(p, 0, mask);
}

template <class... X>
TG_INLINED void print(const char* /*format*/, const X&... values) {
  (detail::traced<detail::Operation::kFold, int, detail::Shape<>>(values), ...);
}
template <class C>
void check(const C& /*condition*/, const char* /*message*/) {}

}  // namespace tegula
