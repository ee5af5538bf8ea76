// names: min max clamp abs exp exp2 expm1 log log2 log1p pow sqrt rsqrt sin cos tanh erf sigmoid floor ceil round trunc fma isnan isinf popcount countl_zero countr_zero mul_high
// Functions of each lane. They are computed in float, unless a float cannot hold the operand.
#pragma once

#include "../machine/maths.hpp"
#include "../operators.hpp"

namespace tegula {
namespace detail {

template <class T>
concept WideInteger = Integer<T> && sizeof(T) >= 4;

template <class T>
using RealOf = Either<Same<T, double> || WideInteger<T>, double, float>;

/// A plain integer is taken as a double, as in C++. A whole tile of those would be slow, and floats would be wrong.
template <class X>
constexpr void require_reals() {
  static_assert(
      !AnyTile<X> || !WideInteger<ElementOf<X>>,
      "a float cannot hold every 32- or 64-bit integer: give this function cast<float>(t) or cast<double>(t)");
}

#define TG_EXTREME(Name, of_floats, op)                              \
  struct Name {                                                      \
    template <class A, class B>                                      \
    constexpr auto operator()(A a, B b) const {                      \
      using R = decltype(a + b);                                     \
      if constexpr (Same<R, float>) {                                \
        return of_floats(a, b);                                      \
      } else {                                                       \
        return (int(R(a) op R(b)) | int(a != a)) != 0 ? R(a) : R(b); \
      }                                                              \
    }                                                                \
  }
TG_EXTREME(Larger, larger_float, >);
TG_EXTREME(Smaller, smaller_float, <);
#undef TG_EXTREME

struct Magnitude {
  template <class T>
  auto operator()(T x) const {
    if constexpr (Same<T, double>) {
      return TG_LIBM(fabs)(x);
    } else if constexpr (Floating<T>) {
      return TG_LIBM(fabsf)(x);
    } else {
      return Signed<T> && int64_t(x) < 0 ? Promoted<T>(0 - uint64_t(x)) : +x;
    }
  }
};

struct Power {
  template <class A, class B>
  auto operator()(A a, B b) const {
    if constexpr (Same<A, double> || Same<B, double> || (Integer<A> && Integer<B>)) {
      return signed_as(TG_LIBM(pow)(double(a), double(b)), double(a), b);
    } else {
      return signed_as(TG_LIBM(powf)(float(a), float(b)), float(a), b);
    }
  }

  /// A large odd exponent was rounded to an even one.
  template <class R, class B>
  static R signed_as(R power, [[maybe_unused]] R base, [[maybe_unused]] B exponent) {
    if constexpr (WideInteger<B>) {
      if (exponent % 2 != 0 && base < 0) return -Magnitude{}(power);
    }
    return power;
  }
};

struct MultiplyAdd {
  template <class A, class B, class C>
  auto operator()(A a, B b, C c) const {
    using R = decltype(a * b + c);
    if constexpr (Same<R, double>) {
      return TG_LIBM(fma)(R(a), R(b), R(c));
    } else if constexpr (Same<R, float>) {
      return TG_LIBM(fmaf)(R(a), R(b), R(c));
    } else {
      return a * b + c;
    }
  }
};

struct UpperProduct {
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = Unsigned<sizeof(a * b)>;
    return upper_product(R(a), R(b));
  }
};

/// An integer's own bits, with zeros above them.
template <class T>
auto own_bits(T x) {
  static_assert(Integer<T>, "only integers have bits to count: use bitcast");
  return Either<sizeof(T) == 8, uint64_t, uint32_t>(Unsigned<sizeof(T)>(x));
}

TG_UNARY_FUNCTION(IsNan, a != a);
TG_UNARY_FUNCTION(IsInf, Floating<A>&& Magnitude{}(RealOf<A>(a)) == infinity<RealOf<A>>);
TG_UNARY_FUNCTION(TangentSeries, tangent_series(a));
TG_UNARY_FUNCTION(Popcount, set_bits(own_bits(a)));
TG_UNARY_FUNCTION(CountlZero, leading_zeros(own_bits(a)) - greater(0, 32 - 8 * int(sizeof(A))));
TG_UNARY_FUNCTION(CountrZero, set_bits(own_bits(Unsigned<sizeof(A)>(~own_bits(a) & (own_bits(a) - 1)))));

}  // namespace detail

#define TG_OF_EACH_LANE(name, Name)                 \
  template <class X>                                \
  auto name(const X& x) {                           \
    return detail::apply_function<detail::Name>(x); \
  }
#define TG_REAL_FUNCTION(Name, of_float, of_double) \
  namespace detail {                                \
  struct Name {                                     \
    template <class T>                              \
    RealOf<T> operator()(T value) const {           \
      const auto x = RealOf<T>(value);              \
      if constexpr (Same<RealOf<T>, double>) {      \
        return of_double;                           \
      } else {                                      \
        return of_float;                            \
      }                                             \
    }                                               \
  };                                                \
  }
#define TG_OF_REALS(name, Name, of_float, of_double) \
  TG_REAL_FUNCTION(Name, of_float, of_double)        \
  template <class X>                                 \
  auto name(const X& x) {                            \
    detail::require_reals<X>();                      \
    return detail::apply_function<detail::Name>(x);  \
  }
#define TG_FROM_LIBM(name, Name, in_c) TG_OF_REALS(name, Name, TG_LIBM(in_c##f)(x), TG_LIBM(in_c)(x))
#define TG_LOOPING(name, Name)                                         \
  TG_REAL_FUNCTION(Plain##Name, TG_LIBM(name##f)(x), TG_LIBM(name)(x)) \
  TG_OF_REALS(name, Name, removable<Plain##Name>(x), removable<Plain##Name>(x))
#define TG_ROUNDING(name, Name, in_c)                                        \
  TG_REAL_FUNCTION(Name, TG_LIBM(in_c##f)(x), TG_LIBM(in_c)(x))              \
  template <class X>                                                         \
  auto name(const X& x) {                                                    \
    using namespace detail;                                                  \
    return apply_function<Either<Integer<ElementOf<X>>, Positive, Name>>(x); \
  }

TG_OF_REALS(exp, Exp, power_of_e(x), power_of_e(x))
TG_OF_REALS(exp2, Exp2, power_of_two(x), power_of_two(x))
TG_OF_REALS(rsqrt, Rsqrt, reciprocal_root(x), reciprocal_root(x))
TG_REAL_FUNCTION(Tanh, hyperbolic_tangent(x), TG_LIBM(tanh)(x))
TG_OF_REALS(sigmoid, Sigmoid, near_reciprocal(1 + power_of_e(-x)), 1 / (1 + power_of_e(-x)))
TG_FROM_LIBM(expm1, Expm1, expm1)
TG_FROM_LIBM(log, Log, log)
TG_FROM_LIBM(log2, Log2, log2)
TG_FROM_LIBM(log1p, Log1p, log1p)
TG_FROM_LIBM(sqrt, Sqrt, sqrt)
TG_LOOPING(sin, Sin)
TG_LOOPING(cos, Cos)
TG_FROM_LIBM(erf, Erf, erf)
TG_ROUNDING(floor, Floor, floor)
TG_ROUNDING(ceil, Ceil, ceil)
TG_ROUNDING(trunc, Trunc, trunc)
TG_ROUNDING(round, Round, rint)  // ties to even
TG_OF_EACH_LANE(abs, Magnitude)
TG_OF_EACH_LANE(isnan, IsNan)
TG_OF_EACH_LANE(isinf, IsInf)
TG_OF_EACH_LANE(popcount, Popcount)
TG_OF_EACH_LANE(countl_zero, CountlZero)
TG_OF_EACH_LANE(countr_zero, CountrZero)
#undef TG_ROUNDING
#undef TG_LOOPING
#undef TG_FROM_LIBM
#undef TG_OF_REALS
#undef TG_REAL_FUNCTION
#undef TG_OF_EACH_LANE

template <class X>
auto tanh(const X& x) {
  using namespace detail;
  require_reals<X>();
  if constexpr (!TG_CPU && !TG_FAST_MATH && !TG_PRODUCER && InRegisters<X> && Same<Promoted<ElementOf<X>>, float>) {
    // Small values, as under a soft cap, are common and take half the work. Both ways give the same bits. In the
    // producer the vote would keep dead code alive.
    bool small = true;
    TG_UNROLL
    for (const float lane : x.reg) small &= suits_tangent_series(lane);
    if (ballot(!small) == 0) return apply_function<TangentSeries>(x);
  }
  return apply_function<Tanh>(x);
}

/// Both give NaN if either operand is. Of plain integers they are constant expressions.
template <class A, class B>
constexpr auto min(const A& a, const B& b) {
  return detail::Smaller{}(a, b);
}
template <class A, class B>
constexpr auto max(const A& a, const B& b) {
  return detail::Larger{}(a, b);
}
template <class A, class B>
requires detail::AnyTile<A> || detail::AnyTile<B>
auto min(const A& a, const B& b) { return detail::combine<detail::Smaller>(a, b); }
template <class A, class B>
requires detail::AnyTile<A> || detail::AnyTile<B>
auto max(const A& a, const B& b) { return detail::combine<detail::Larger>(a, b); }

template <class X, class A, class B>
auto clamp(const X& x, const A& low, const B& high) {
  return tegula::min(tegula::max(x, low), high);
}

template <class A, class B>
auto pow(const A& base, const B& exponent) {
  detail::require_reals<A>();
  static_assert(!(detail::AnyTile<A> || detail::AnyTile<B>) ||
                    !(detail::Integer<detail::ElementOf<A>> && detail::Integer<detail::ElementOf<B>>),
                "pow of two integers would be rounded: multiply, shift, or make the base a float or a double");
  return detail::apply_function<detail::Power>(base, exponent);
}

/// The upper half of a * b, were it twice as wide.
template <class A, class B>
auto mul_high(const A& a, const B& b) {
  using R = decltype(detail::some<detail::ElementOf<A>>() * detail::some<detail::ElementOf<B>>());
  static_assert(detail::Integer<R> && !detail::Signed<R>, "mul_high takes uint32_t or uint64_t: use cast");
  return detail::apply_function<detail::UpperProduct>(a, b);
}

/// a * b + c, rounded once.
template <class A, class B, class C>
auto fma(const A& a, const B& b, const C& c) {
  return detail::apply_function<detail::MultiplyAdd>(a, b, c);
}

}  // namespace tegula
