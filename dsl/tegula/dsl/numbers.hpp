// The narrow floating types, the limits of every element type, and cdiv on plain numbers.
#pragma once

#include "traits.hpp"

namespace tegula {
namespace detail {

struct BrainHalf;

/// Rounds to odd, so that rounding the result to the narrower Format rounds only once.
template <class Format, class T>
float to_float_for_narrowing(T x) {
  if constexpr (Same<T, double>) {
    const auto near = static_cast<float>(x);
    if (near == x || x != x) return near;
    const bool rounded_away = x < 0 ? near < x : near > x;
    return __builtin_bit_cast(float, (__builtin_bit_cast(unsigned, near) - rounded_away) | 1);
  } else if constexpr (Integer<T> && sizeof(T) >= 4 && Same<Format, BrainHalf>) {
    // The other formats end below 2^24, up to which a float is exact. Each case keeps 11 to 24 bits.
    using Word = Unsigned<sizeof(T)>;
    const auto word = Word(x);
    const auto within = [word](int bits) { return (word + (Word(Signed<T>) << bits)) >> bits <= Word(Signed<T>); };
    Word dropped = within(24) ? 0 : 0x3fff;
    if constexpr (sizeof(T) == 8) dropped = within(38) ? dropped : within(52) ? 0xfffffff : 0x3ffffffffff;
    return static_cast<float>(Promoted<T>((word | ((word & dropped) + dropped)) & ~dropped));
  } else {
    return static_cast<float>(x);
  }
}

/// A format with fewer exponent bits than float's. `largest` is the code that an overflow gets.
inline unsigned encode_float(float x, int width, int mantissa, unsigned largest) {
  const int dropped = 23 - mantissa;
  const unsigned rebias = (128U - (1U << (width - mantissa - 2))) << 23;
  const auto all = __builtin_bit_cast(unsigned, x);
  const unsigned size = all & 0x7fffffff;
  const unsigned normal = (size - rebias + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  // Adding this power of two makes the hardware round to a multiple of the least subnormal.
  const unsigned aligner = rebias + ((dropped + 1) << 23);
  const unsigned subnormal =
      __builtin_bit_cast(unsigned, __builtin_bit_cast(float, size) + __builtin_bit_cast(float, aligner)) - aligner;
  const unsigned code = size < rebias + (1 << 23) ? subnormal : normal < largest ? normal : largest;
  return size > 0x7f800000 ? (1U << (width - 1)) - 1 : code | all >> 31 << (width - 1);
}

/// Codes from `special` up are infinity or NaN.
inline float decode_float(unsigned code, int width, int mantissa, unsigned special) {
  const unsigned rebias = (128U - (1U << (width - mantissa - 2))) << 23;
  const unsigned size = code & ((1U << (width - 1)) - 1), wide = size << (23 - mantissa);
  const float subnormal = float(int(size)) * __builtin_bit_cast(float, rebias - ((mantissa - 1) << 23));
  const unsigned finite = size >> mantissa == 0 ? __builtin_bit_cast(unsigned, subnormal) : wide + rebias;
  return __builtin_bit_cast(float, (size >= special ? wide | 0x7f800000 : finite) | code >> (width - 1) << 31);
}

// Each format converts two numbers at once, because the GPU does that in a quarter of the time of one.
struct Half {
  static unsigned encode(float low, float high) {
#if TG_GPU
    unsigned pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return encode_float(low, 16, 10, 0x7c00) | encode_float(high, 16, 10, 0x7c00) << 16;
#endif
  }
  static float decode(uint16_t code) {
#if TG_GPU
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(code));
    return x;
#else
    return decode_float(code, 16, 10, 0x7c00);
#endif
  }
};

struct BrainHalf {
  static unsigned encode(float low, float high) {
#if TG_GPU
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    const auto one = [](float x) -> unsigned {
      const auto wide = __builtin_bit_cast(unsigned, x);
      return x != x ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    };
    return one(low) | one(high) << 16;
#endif
  }
  static float decode(uint16_t code) {
#if TG_GPU  // A shift would cost two instructions for the upper half of a register.
    float x;
    asm("mov.b32 %0, {0, %1};" : "=f"(x) : "h"(code));
    return x;
#else
    return __builtin_bit_cast(float, unsigned(code) << 16);
#endif
  }
};

struct E4M3 {
  static unsigned encode(float low, float high) {
#if TG_GPU && TG_ARCH >= 89
    uint16_t pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return encode_float(low, 8, 3, 0x7e) | encode_float(high, 8, 3, 0x7e) << 8;
#endif
  }
#if TG_GPU && TG_ARCH >= 89
  /// Two codes as two of `Half`.
  static unsigned widen_pair(uint16_t codes) {
    unsigned pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(codes));
    return pair;
  }
  static float decode(uint8_t code) { return Half::decode(uint16_t(widen_pair(code))); }
#else
  static float decode(uint8_t code) { return decode_float(code, 8, 3, 0x7f); }
#endif
};

struct E5M2 {
  /// A finite number saturates, and an infinity, whose code is the next, stays one.
  static unsigned encode(float low, float high) {
    const auto infinite = [](float x) { return unsigned(__builtin_bit_cast(unsigned, x) * 2 == 0xff000000); };
    return saturate(low, high) + infinite(low) + (infinite(high) << 8);
  }
  static unsigned saturate(float low, float high) {
#if TG_GPU && TG_ARCH >= 89
    uint16_t pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return encode_float(low, 8, 2, 0x7b) | encode_float(high, 8, 2, 0x7b) << 8;
#endif
  }
  static float decode(uint8_t code) { return Half::decode(uint16_t(code << 8)); }
};

}  // namespace detail

#define TG_ROUNDS_FLOATS                                                                                            \
  "this assignment would round the value to the variable's narrower type. Make the variable wider, as in auto x = " \
  "cast<float>(load(p)), or ask for the rounding with cast<T>(value)"

// The host may round a number by assigning it, but a kernel has to ask.
#ifdef TG_JIT
#define TG_NO_ROUNDING_ASSIGNMENT(Name)                                              \
  template <detail::Floating T>                                                      \
  requires(!detail::Same<T, Name> && sizeof(T) >= sizeof(Bits)) Name& operator=(T) { \
    static_assert(detail::Impossible<T>, TG_ROUNDS_FLOATS);                          \
    return *this;                                                                    \
  }
#else
#define TG_NO_ROUNDING_ASSIGNMENT(Name)
#endif

// For storage: arithmetic on these is done in float.
#define TG_NARROW_FLOAT(Name, Storage, FormatOfName)                                               \
  struct Name {                                                                                    \
    using Bits = Storage;                                                                          \
    using Format = detail::FormatOfName;                                                           \
    Bits bits;                                                                                     \
    Name() = default;                                                                              \
    template <class T>                                                                             \
    requires detail::Integer<T> || detail::Floating<T> Name(T x)                                   \
        : bits(static_cast<Bits>(Format::encode(detail::to_float_for_narrowing<Format>(x), 0))) {} \
    operator float() const { return Format::decode(bits); }                                        \
    TG_NO_ROUNDING_ASSIGNMENT(Name)                                                                \
    static constexpr Name from_bits(Bits code) {                                                   \
      Name x{};                                                                                    \
      x.bits = code;                                                                               \
      return x;                                                                                    \
    }                                                                                              \
  }
TG_NARROW_FLOAT(f16, uint16_t, Half);
TG_NARROW_FLOAT(bf16, uint16_t, BrainHalf);
TG_NARROW_FLOAT(f8e4m3, uint8_t, E4M3);
TG_NARROW_FLOAT(f8e5m2, uint8_t, E5M2);
#undef TG_NARROW_FLOAT

namespace detail {

enum class Limit { kLowest, kHighest, kInfinity };

template <class T, Limit LIMIT>
constexpr T limit_of() {
  static_assert(LIMIT != Limit::kInfinity || (Floating<T> && !Same<T, f8e4m3>),
                "this type has no infinity: use highest<T> or lowest<T>");
  using Bits = Unsigned<sizeof(T)>;
  constexpr Bits kSign = Bits(1) << (8 * sizeof(T) - 1);
  if constexpr (Floating<T>) {
    constexpr uint64_t kHighest = Same<T, double>   ? 0x7fefffffffffffff
                                  : Same<T, float>  ? 0x7f7fffff
                                  : Same<T, bf16>   ? 0x7f7f
                                  : Same<T, f16>    ? 0x7bff
                                  : Same<T, f8e4m3> ? 0x7e
                                                    : 0x7b;
    constexpr auto kCode = Bits(kHighest + (LIMIT == Limit::kInfinity ? 1 : LIMIT == Limit::kLowest ? kSign : 0));
    if constexpr (NarrowFloat<T>) {
      return T::from_bits(kCode);
    } else {
      return __builtin_bit_cast(T, kCode);
    }
  } else if constexpr (LIMIT == Limit::kLowest) {
    return Signed<T> ? T(kSign) : T(0);
  } else {
    return Signed<T> ? T(kSign - 1) : T(-1);
  }
}

}  // namespace detail

template <class T>
constexpr T infinity = detail::limit_of<T, detail::Limit::kInfinity>();
/// The least and the greatest finite value.
template <class T>
constexpr T lowest = detail::limit_of<T, detail::Limit::kLowest>();
template <class T>
constexpr T highest = detail::limit_of<T, detail::Limit::kHighest>();

/// The ceiling of a / b, for every sign. Division by zero gives 0.
template <class A, class B>
requires(!detail::AnyTile<A> && !detail::AnyTile<B>) constexpr auto cdiv(A a, B b) {
  using detail::Signed;
  if constexpr (__is_class(A)) {  // a kernel's constant
    return cdiv(static_cast<int64_t>(a), b);
  } else if constexpr (__is_class(B)) {
    return cdiv(a, static_cast<int64_t>(b));
  } else {
    static_assert(detail::Integer<A> && detail::Integer<B>, "cdiv takes integers");
    // A negative number must not turn unsigned, so the division is of magnitudes.
    using Common = decltype(a / b);
    using Result = detail::Either < Signed<A> && !Signed<Common>, detail::Promoted<A>,
          detail::Either < Signed<B> && !Signed<Common> && sizeof(Common) < 8, int64_t, Common >>
        ;
    using Size = detail::Unsigned<sizeof(Common)>;
    const bool a_negative = Signed<A> && int64_t(a) < 0, b_negative = Signed<B> && int64_t(b) < 0;
    const Size x = a_negative ? 0 - Size(a) : Size(a), y = b_negative ? 0 - Size(b) : Size(b);
    if (y == 0) return Result(0);
    return Result(a_negative != b_negative ? 0 - uint64_t(x / y) : x / y + (x % y != 0));
  }
}

}  // namespace tegula
