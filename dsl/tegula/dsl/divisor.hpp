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

  // Not the GPU's intrinsic, which NVRTC leaves in a loop.
  static Size high_half(Size a, Size b) {
    if constexpr (sizeof(T) == 4) {
      return Size(uint64_t{a} * b >> 32);
    } else {
      const auto times = [](uint64_t x, uint64_t y) { return uint64_t{unsigned(x)} * unsigned(y); };
      const uint64_t middle = times(a >> 32, b) + (times(a, b) >> 32);
      return times(a >> 32, b >> 32) + (middle >> 32) + ((times(a, b >> 32) + unsigned(middle)) >> 32);
    }
  }

  Size quotient(Size dividend) const {
    const Size near = high_half(dividend, reciprocal);
#if TG_GPU
    const Size shifted = dividend >> __popcll(size - 1), is_power = 0 - Size((size & (size - 1)) == 0);
#else
    const Size shifted = 0, is_power = 0;
#endif
    // `near` is at most one short. For a constant only one of the two ways is compiled, and a branch would stay in a
    // loop.
    return (shifted & is_power) | ((near + Size(dividend - near * size >= size)) & ~is_power);
  }
};

/// The result fits a `Fitting`, and may be kept in one.
template <bool REMAINDER, class Fitting>
struct ByDivisor {
  template <class A, class T>
  T operator()(A a, const Divisor<T>& divisor) const {
    using Size = Unsigned<sizeof(T)>;
    const bool below = Signed<T> && int64_t(T(a)) < 0;
    const Size dividend = below ? 0 - Size(T(a)) : Size(T(a)), quotient = divisor.quotient(dividend);
    const Size result = REMAINDER ? dividend - quotient * divisor.size : quotient;
    return T(Fitting(below != (!REMAINDER && divisor.negative) ? 0 - result : result));
  }
};

}  // namespace tegula::detail
