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

TG_CONSTANT(int, kTinyKey, -0x7fffffff - 1);
TG_CONSTANT(int, kZeroKey, kTinyKey + 1);
TG_CONSTANT(int, kHugeKey, 0x7f800000);

/// kTinyKey under about 2^-75, kZeroKey for zero, kHugeKey or more from about 2^64 and for NaN, and else from 0 to
/// under kHugeKey. These are the bits of x^2 - 2^-149 rounded upwards, so one instruction makes them.
inline int size_key(float x) {
#if TG_GPU
  return __builtin_bit_cast(int, __fmaf_ru(x, x, -0x1p-149F));
#else
  return x == 0 ? kZeroKey : x * x == 0 ? kTinyKey : __builtin_bit_cast(int, x* x) & 0x7fffffff;
#endif
}

/// One correction of a product with the rounded reciprocal gives the rounded quotient (Markstein's theorem), as long
/// as no step underflows or overflows. A thread with an operand near those limits divides plainly.
template <class T, class S, Layout L>
Held<float, S, L> divided(const Held<T, S, L>& a, float b) {
  // A zero's quotient would get the wrong sign from a negative divisor.
  const float size = b < 0 ? -b : b, inverse = 1 / b;
  const int allowed = !(size >= 0x1p-40F && size <= 0x1p40F) ? int(kHugeKey) : b > 0 ? int(kZeroKey) : 0;
  int least = kHugeKey, most = 0;
  TG_UNROLL
  for (const float lane : a.reg) {
    const int key = size_key(lane);
    least = lesser(least, key);
    most = greater(most, key);
  }
  Held<float, S, L> quotients;
  if (least >= allowed && most < kHugeKey) {
    TG_UNROLL
    for (int r = 0; r < quotients.kCount; ++r) {
      const float lane = a.reg[r], near = lane * inverse;
      quotients.reg[r] = fused(fused(b, near, -lane), -inverse, near);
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
