// A tile of floats divided by one number, correctly rounded. A GPU's own division is a branch and a reciprocal for
// each lane.
#pragma once

#include "tile.hpp"

namespace tegula::detail {

inline float fused(float a, float b, float c) {
#if TG_GPU
  return ::fmaf(a, b, c);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

/// One correction of a product with the rounded reciprocal gives the rounded quotient (Markstein's theorem), as long
/// as no step underflows or overflows. A thread with an operand near those limits divides plainly.
template <class T, class S, Layout L>
Held<float, S, L> divided(const Held<T, S, L>& a, float b) {
  constexpr unsigned kLeast = (127 - 80) << 24, kMost = unsigned(127 + 80) << 24;  // 2^-80 and 2^80, without a sign
  unsigned least = ~0U, most = 0;
  TG_UNROLL
  for (const float lane : a.reg) {
    const unsigned size = __builtin_bit_cast(unsigned, lane) * 2;
    least = size - 1 < least ? size - 1 : least;  // A zero wraps round, and passes.
    most = size > most ? size : most;
  }
  Held<float, S, L> quotients;
  if (least >= kLeast && most <= kMost && (b < 0 ? -b : b) >= 0x1p-40F && (b < 0 ? -b : b) <= 0x1p40F) {
    const float inverse = 1 / b;
    TG_UNROLL
    for (int r = 0; r < quotients.kCount; ++r) {
      const float lane = a.reg[r], near = lane * inverse;
      const float corrected = fused(fused(-b, near, lane), inverse, near);
      const unsigned sign = __builtin_bit_cast(unsigned, near) & 1U << 31;  // which a zero would lose
      quotients.reg[r] = __builtin_bit_cast(float, __builtin_bit_cast(unsigned, corrected) | sign);
    }
  } else {
    TG_UNROLL
    for (int r = 0; r < quotients.kCount; ++r) quotients.reg[r] = float(a.reg[r]) / b;
  }
  return quotients;
}

template <class A, class B>
concept DividesTogether =
    !TG_CPU && !TG_FAST_MATH && !AnyTile<B> && A::kCount >= 4 && Same<Promoted<typename A::Element>, float>;

}  // namespace tegula::detail
