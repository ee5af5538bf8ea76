// Functions of one number, where the machines differ. The C library's names serve for the rest.
#pragma once

#include "../machine.hpp"

#if TG_GPU
#define TG_LIBM(name) ::name
#else
#define TG_LIBM(name) __builtin_##name
#endif

namespace tegula::detail {

#if TG_GPU

inline float larger_float(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
inline float smaller_float(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// These take subnormals for zero, which saves three instructions.
inline float flushed_power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
inline float flushed_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

#if TG_FAST_MATH
inline float power_of_two(float x) { return flushed_power_of_two(x); }
inline float power_of_e(float x) { return flushed_power_of_two(x * 1.44269504F); }
#else
inline float power_of_two(float x) {
  asm("ex2.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
inline float power_of_e(float x) {
  const float root = flushed_power_of_two(x * 0.72134752F);  // which is normal even where its square is not
  return __fmul_rn(root, root);
}
#endif

inline float reciprocal_root(float x) { return ::rsqrtf(x); }
inline double reciprocal_root(double x) { return ::rsqrt(x); }

/// Within one unit in the last place.
inline float near_reciprocal(float x) {
#if TG_FAST_MATH
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
#else
  asm("rcp.approx.f32 %0, %0;" : "+f"(x));
#endif
  return x;
}

inline uint32_t upper_product(uint32_t a, uint32_t b) { return __umulhi(a, b); }
inline uint64_t upper_product(uint64_t a, uint64_t b) { return __umul64hi(a, b); }
inline int set_bits(uint32_t x) { return __popc(x); }
inline int set_bits(uint64_t x) { return __popcll(x); }
inline int leading_zeros(uint32_t x) { return __clz(int(x)); }
inline int leading_zeros(uint64_t x) { return __clzll(static_cast<long long>(x)); }

#else

// `|` rather than `||`, and no call of the C library, so that loops over these are vectorised.
inline float larger_float(float a, float b) { return (int(a > b) | int(a != a)) != 0 ? a : b; }
inline float smaller_float(float a, float b) { return (int(a < b) | int(a != a)) != 0 ? a : b; }

/// e^x, where x is a multiple of `unit` = ln 2 (given in two parts) plus a remainder that `scale` makes natural.
inline float exponential(float x, float per_unit, float unit_high, float unit_low, float scale) {
  constexpr float kRounder = 0x1.8p23F;
  const float bound = 160 * unit_high;
  x = x < -bound ? -bound : x;
  x = x > bound ? bound : x;
  const float shifted = x * per_unit + kRounder, whole = shifted - kRounder;
  const float r = (x - whole * unit_high - whole * unit_low) * scale;
  const float square = r * r;  // Estrin's scheme: the length of the chain is what limits the rate.
  const float tail = (1.F / 24 + r * (1.F / 120)) + square * (1.F / 720 + r * (1.F / 5040));
  const float series = 1 + ((r + square * (0.5F + r * (1.F / 6))) + square * square * tail);
  // Two factors, because 2^n itself may be out of range when the result is not.
  const int n = int(__builtin_bit_cast(unsigned, shifted) - __builtin_bit_cast(unsigned, kRounder)), half = n >> 1;
  return series * __builtin_bit_cast(float, unsigned(half + 127) << 23) *
         __builtin_bit_cast(float, unsigned(n - half + 127) << 23);
}
inline float power_of_two(float x) { return exponential(x, 1, 1, 0, 0.69314718F); }
inline float power_of_e(float x) { return exponential(x, 1.44269504F, 0.693359375F, -2.12194440e-4F, 1); }

inline double power_of_two(double x) { return __builtin_exp2(x); }
inline double power_of_e(double x) { return __builtin_exp(x); }

inline float reciprocal_root(float x) { return 1 / __builtin_sqrtf(x); }
inline double reciprocal_root(double x) { return 1 / __builtin_sqrt(x); }
inline float near_reciprocal(float x) { return 1 / x; }
inline float flushed_power_of_two(float x) { return power_of_two(x); }
inline float flushed_reciprocal(float x) { return 1 / x; }

inline uint32_t upper_product(uint32_t a, uint32_t b) { return uint32_t(uint64_t{a} * b >> 32); }
inline uint64_t upper_product(uint64_t a, uint64_t b) { return uint64_t(__uint128_t{a} * b >> 64); }
inline int set_bits(uint32_t x) { return __builtin_popcount(x); }
inline int set_bits(uint64_t x) { return __builtin_popcountl(x); }
inline int leading_zeros(uint32_t x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int leading_zeros(uint64_t x) { return x == 0 ? 64 : __builtin_clzl(x); }

#endif

/// Calls a function that has a loop or a stack. The producer needs it to be dead code where its result is not used.
template <class Function, class... T>
#if TG_GPU && TG_PRODUCER
__attribute__((const, noinline))
#endif
auto removable(T... x) {
  return Function{}(x...);
}

/// Whether the series below is good for x. Past that, 1 - 2 / (e^2x + 1) loses little to cancellation.
inline bool suits_tangent_series(float x) { return TG_LIBM(fabsf)(x) < 0.6F; }

/// The odd polynomial of degree 9 with the least relative error, 0.7 * 2^-23.
inline float tangent_series(float x) {
  const float s = x * x;
  return x * (1 + s * (-0.33332598F + s * (0.13313116F + s * (-0.052211802F + s * 0.0156126255F))));
}

inline float hyperbolic_tangent(float x) {
#if TG_GPU && TG_FAST_MATH
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  const float share = flushed_reciprocal(flushed_power_of_two(TG_LIBM(fabsf)(x) * 2.88539008F) + 1);
  const float far = TG_LIBM(fmaf)(share, -2, 1);
  const float near = tangent_series(x), signed_far = TG_LIBM(copysignf)(far, x);
  return suits_tangent_series(x) ? near : signed_far;
#endif
}

}  // namespace tegula::detail
