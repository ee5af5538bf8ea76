// Integer division by a number that many lanes share. The optimiser moves a multiplication out of a loop, but never a
// division, which might trap.
#pragma once

#include "traits.hpp"

namespace tegula::detail {

template <class T>
struct Divisor {
  using Size = Unsigned<sizeof(T)>;
  TG_CONSTANT(int, kBits, 8 * sizeof(T));
  Size size, reciprocal;
  bool negative;

  /// Zero is taken as one.
  static Divisor of(T divisor) {
    const bool below = Signed<T> && int64_t(divisor) < 0;
    const Size magnitude = divisor == 0 ? 1 : below ? 0 - Size(divisor) : Size(divisor);
    return {magnitude, Size(-1) / magnitude, below};
  }

  Size quotient(Size dividend) const {
#if TG_GPU
    // For a constant, only one of the two ways is compiled.
    if ((size & (size - 1)) == 0) return dividend >> __popcll(size - 1);
    const Size near = sizeof(T) == 8 ? __umul64hi(dividend, reciprocal) : __umulhi(dividend, reciprocal);
#else
    const auto near = Size(static_cast<__uint128_t>(dividend) * reciprocal >> kBits);
#endif
    return near + Size(dividend - near * size >= size);  // `near` is at most one short
  }
};

template <bool REMAINDER>
struct ByDivisor {
  template <class A, class T>
  T operator()(A a, const Divisor<T>& divisor) const {
    using Size = Unsigned<sizeof(T)>;
    const bool below = Signed<T> && int64_t(T(a)) < 0;
    const Size dividend = below ? 0 - Size(T(a)) : Size(T(a)), quotient = divisor.quotient(dividend);
    const Size result = REMAINDER ? dividend - quotient * divisor.size : quotient;
    return T(below != (!REMAINDER && divisor.negative) ? 0 - result : result);
  }
};

}  // namespace tegula::detail
