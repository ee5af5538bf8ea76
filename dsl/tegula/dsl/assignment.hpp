// What may be assigned to a variable: nothing that loses range or precision, unless the kernel asks with `cast`.
#pragma once

#include "common.hpp"

namespace tegula::detail {

template <class T>
concept Number = (Integer<T> && !__is_enum(T)) || Floating<T>;

/// Whether every From is also a To.
template <class From, class To>
constexpr bool is_lossless() {
  if constexpr (Complex<From> || Complex<To>) {
    return Complex<To> && is_lossless<RealPart<From>, RealPart<To>>();
  } else if constexpr (Same<From, To> || Same<From, bool> || !Number<From> || !Number<To>) {
    return true;
  } else if constexpr (Floating<To>) {
    return sizeof(To) > sizeof(From);
  } else if constexpr (Floating<From> || Same<To, bool> || (Signed<From> && !Signed<To>)) {
    return false;
  } else {
    return sizeof(To) > sizeof(From) || (sizeof(To) == sizeof(From) && Signed<From> == Signed<To>);
  }
}

/// Plain numbers and loose tiles take the type of the floats that they meet, in an assignment as in a sum.
template <class X, class To>
concept Assignable = is_lossless<ElementOf<X>, To>() ||
    ((!AnyTile<X> || Loose<X>)&&(Complex<To> || (Floating<To> && sizeof(To) >= 4 && !Complex<X>)));

template <class X, class To>
constexpr void require_lossless() {
  if constexpr (Complex<ElementOf<X>> && !Complex<To>) {
    static_assert(Complex<To>,
                  "this variable is real: start it complex, as in zeros<complex<float>, N>(), or assign real(z)");
  } else if constexpr (!Assignable<X, To>) {
    static_assert(Integer<To>, TG_ROUNDS_FLOATS);
    static_assert(!Integer<To> || !Floating<ElementOf<X>>,
                  "this assignment would cut floats down to the variable's integers. Give the result a new variable, "
                  "or ask for integers with cast<T>(value)");
    static_assert(!Integer<To> || !Integer<ElementOf<X>>,
                  "the variable's integers cannot hold every value that is assigned. Make the variable wider, as in "
                  "auto i = cast<int64_t>(t), or ask for the narrowing with cast<T>(value)");
  }
}

/// For `+=` of a plain number to a symbolic index or address.
template <class Step, class T>
constexpr void require_step() {
  if constexpr (!Address<T>) require_lossless<decltype(some<T>() + some<Step>()), T>();
}

/// A plain number of a wider type may be assigned only if it is a constant that fits. The compiler's error shows this
/// type's name.
template <class T>
struct use_cast_to_assign_a_wider_number {  // NOLINT(readability-identifier-naming)
  using Kept = Either<Floating<T>, double, Either<Number<T>, T, int>>;
  enum { kUnlikelyConstant = 16777213 };
  Kept value;

#if TG_GPU
  // NVRTC does not diagnose a failed `consteval` here. The runtime refuses code in which this marker is not folded
  // away.
  template <Number V>
  TG_INLINED use_cast_to_assign_a_wider_number(V constant) : value(static_cast<Kept>(constant)) {
    if (Floating<T> ? float(constant) == float(kUnlikelyConstant) : loses(constant)) TG_MARK("narrowed");
  }
#else
  template <Number V>
  consteval use_cast_to_assign_a_wider_number(V constant) : value(static_cast<Kept>(constant)) {
    if (!Floating<T> && loses(constant)) it_does_not_fit();
  }
#endif

  template <class V>
  constexpr bool loses(V constant) const {
    return static_cast<V>(value) != constant || (value > Kept(0)) != (constant > V(0));
  }
  static void it_does_not_fit() {}
};

template <class X, class To>
concept NotNarrowedNumber = AnyTile<X> || NarrowFloat<X> || Assignable<X, To>;

}  // namespace tegula::detail
