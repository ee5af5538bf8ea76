// Functions of one number that CUDA's library has and C's lacks, or has with a side effect.
#pragma once

#include "../tuple.hpp"
#include "maths.hpp"

namespace tegula::detail {

#if TG_GPU

inline float inverse_error(float x) { return ::erfinvf(x); }
inline double inverse_error(double x) { return ::erfinv(x); }
inline float log_gamma(float x) { return ::lgammaf(x); }
inline double log_gamma(double x) { return ::lgamma(x); }

// Each is half of one computation, which the compiler makes once where both are used.
template <class T>
tuple<T, T> of_half_turns(T x) {
  T sine, cosine;
  if constexpr (Same<T, float>) {
    ::sincospif(x, &sine, &cosine);
  } else {
    ::sincospi(x, &sine, &cosine);
  }
  return {sine, cosine};
}
inline auto sine_of_half_turns(auto x) { return of_half_turns(x).first; }
inline auto cosine_of_half_turns(auto x) { return of_half_turns(x).second; }

#else

constexpr double kPi = 3.14159265358979323846;

/// Halley's iteration, from a start that is good to two digits.
inline double inverse_error(double x) {
  const double size = __builtin_fabs(x);
  if (!(size < 1)) return size == 1 ? x * __builtin_inf() : __builtin_nan("");
  const double depth = -__builtin_log1p(-size * size), shift = 2 / (kPi * 0.147) - depth / 2;
  double root = size < 0.01 ? size : __builtin_sqrt(__builtin_sqrt(shift * shift + depth / 0.147) - shift);
  for (int round = 0; round < 4; ++round) {
    const double error = size < 0.5 ? __builtin_erf(root) - size : (1 - size) - __builtin_erfc(root);
    const double step = error * (__builtin_sqrt(kPi) / 2) * __builtin_exp(root * root);
    root -= step / (1 + root * step);
  }
  return __builtin_copysign(root, x);
}

// `lgamma` itself writes a global sign.
double log_gamma_and_sign(double x, int* sign) __asm__("lgamma_r");
inline double log_gamma(double x) {
  int sign;
  return log_gamma_and_sign(x, &sign);
}

// The reductions are exact, so whole and half turns give exact zeros.
inline double sine_of_half_turns(double x) {
  const double turn = __builtin_remainder(x, 2), size = __builtin_fabs(turn);
  return __builtin_copysign(__builtin_sin(kPi * (size > 0.5 ? 1 - size : size)), turn);
}
inline double cosine_of_half_turns(double x) {
  const double size = __builtin_fabs(__builtin_remainder(x, 2));
  return size < 0.25 ? __builtin_cos(kPi * size) : __builtin_sin(kPi * (0.5 - size));
}

#endif

}  // namespace tegula::detail
