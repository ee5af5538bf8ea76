// What each operator does to plain numbers, as a type that a tile's operation can be made of.
#pragma once

#include "assignment.hpp"

namespace tegula {
namespace detail {

#define TG_FUNCTION(Name, ...)        \
  struct Name {                       \
    template <class A, class B>       \
    auto operator()(A a, B b) const { \
      return __VA_ARGS__;             \
    }                                 \
  }

#define TG_INTEGER_FUNCTION(Name, ...)                                                                 \
  struct Name {                                                                                        \
    template <class A, class B>                                                                        \
    auto operator()(A a, B b) const {                                                                  \
      static_assert(Integer<A> && Integer<B>, "% & | ^ << and >> take integers: use cast or bitcast"); \
      return __VA_ARGS__;                                                                              \
    }                                                                                                  \
  }

/// Masks give masks.
template <class A, class B>
using Bitwise = Either<Same<A, bool> && Same<B, bool>, bool, decltype(some<A>() & some<B>())>;
/// Comparing in this type is what C++ does, without its warning about signs.
template <class A, class B>
using Compared = decltype(true ? +some<A>() : +some<B>());

/// A masked-off lane loads 0, and a CPU traps on dividing by that, and on dividing the lowest integer by -1. A GPU
/// does not trap, but its optimiser would conclude that a divisor is nowhere 0.
template <class A, class B>
auto safe_divisor(A a, B b) {
  if constexpr (Integer<A> && Integer<B>) {
    using R = decltype(a / b);
    return R(b) == 0 || (!TG_GPU && Signed<R> && R(b) == R(-1) && R(a) == lowest<R>) ? R(1) : R(b);
  } else {
    return b;
  }
}

TG_FUNCTION(Plus, a + b);
TG_FUNCTION(Minus, a - b);
TG_FUNCTION(Times, a* b);
TG_FUNCTION(Over, a / safe_divisor(a, b));
TG_INTEGER_FUNCTION(Remainder, a % safe_divisor(a, b));
TG_FUNCTION(CeilingOver, cdiv(a, b));
TG_INTEGER_FUNCTION(ShiftLeft, a << b);
TG_INTEGER_FUNCTION(ShiftRight, a >> b);
TG_INTEGER_FUNCTION(BitAnd, Bitwise<A, B>(a& b));
TG_INTEGER_FUNCTION(BitOr, Bitwise<A, B>(a | b));
TG_INTEGER_FUNCTION(BitXor, Bitwise<A, B>(a ^ b));
TG_FUNCTION(Both, bool(int(bool(a)) & int(bool(b))));
TG_FUNCTION(OneOrBoth, bool(int(bool(a)) | int(bool(b))));
TG_FUNCTION(Equal, Compared<A, B>(a) == Compared<A, B>(b));
TG_FUNCTION(Unequal, !Equal{}(a, b));
TG_FUNCTION(Less, Compared<A, B>(a) < Compared<A, B>(b));
TG_FUNCTION(AtMost, Compared<A, B>(a) <= Compared<A, B>(b));
TG_FUNCTION(Greater, Compared<A, B>(a) > Compared<A, B>(b));
TG_FUNCTION(AtLeast, Compared<A, B>(a) >= Compared<A, B>(b));

#define TG_UNARY_FUNCTION(Name, ...) \
  struct Name {                      \
    template <class A>               \
    auto operator()(A a) const {     \
      return __VA_ARGS__;            \
    }                                \
  }
TG_UNARY_FUNCTION(Negative, -a);
TG_UNARY_FUNCTION(Positive, +a);
TG_UNARY_FUNCTION(Complement, ~a);
TG_UNARY_FUNCTION(Not, !bool(a));

template <class T>
struct Cast {
  template <class U>
  T operator()(U x) const {
    return T(x);
  }
};

template <class T>
struct Bitcast {
  template <class U>
  T operator()(U x) const {
    return __builtin_bit_cast(T, x);
  }
};

struct Where {
  template <class A, class B>
  auto operator()(bool condition, A a, B b) const {
    if constexpr (Same<A, B> || Address<A>) {
      return condition ? a : b;
    } else {
      using R = decltype(a + b);
      return condition ? R(a) : R(b);
    }
  }
};

/// Triton's way to make a tile of addresses.
template <class T, AnyTile X>
T*& operator+=(T*& pointer, const X& /*offsets*/) {
  static_assert(Impossible<X>, "a plain pointer cannot become a tile: name the addresses, as in auto p = x + offsets");
  return pointer;
}

}  // namespace detail

// A plain narrow float is computed with in float. The host may round the result, but a kernel has to ask.
#ifdef TG_JIT
#define TG_ROUNDED(A, B) static_assert(detail::Impossible<B>, TG_ROUNDS_FLOATS)
#else
#define TG_ROUNDED(A, B) static_cast<void>(0)
#endif
#define TG_ASSIGNING(op)                    \
  template <detail::NarrowFloat A, class B> \
  A& operator op##=(A& a, const B& b) {     \
    TG_ROUNDED(A, B);                       \
    return a = A(a op b);                   \
  }
TG_ASSIGNING(+)
TG_ASSIGNING(-)
TG_ASSIGNING(*)
TG_ASSIGNING(/)
#undef TG_ASSIGNING
#undef TG_ROUNDED

}  // namespace tegula
