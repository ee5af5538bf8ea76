// names: tan asin acos atan atan2 sinh cosh asinh acosh atanh sincos sinpi cospi hypot cbrt log10 logb erfc erfinv lgamma tgamma fmod remainder copysign nextafter fdim fmin fmax fabs rint nearbyint ldexp scalbn frexp modf signbit isfinite isnormal
// The rest of <cmath>, for each lane.
#pragma once

#include "../machine/special.hpp"
#include "maths.hpp"

namespace tegula {
namespace detail {

/// The type in which a function of two numbers is computed. An integer takes the other's.
template <class A, class B>
using CommonReal = RealOf<Either<Integer<A> && Integer<B>, double, decltype(some<A>() + some<B>())>>;

template <class A, class B>
constexpr void require_real_pair() {
  require_reals<A>();
  require_reals<B>();
  static_assert(!(AnyTile<A> || AnyTile<B>) || !(Integer<ElementOf<A>> && Integer<ElementOf<B>>),
                "this function is of floating numbers: give it cast<float>(t) or cast<double>(t)");
}

}  // namespace detail

// `x` and `y` are floats or doubles, and TG_IN_C picks the C library's function for them.
#define TG_IN_C(name, ...) \
  (sizeof x == 4 ? decltype(x)(TG_LIBM(name##f)(__VA_ARGS__)) : decltype(x)(TG_LIBM(name)(__VA_ARGS__)))
#define TG_OF_ONE(name, Name, ...)                               \
  namespace detail {                                             \
  struct Plain##Name {                                           \
    template <class T>                                           \
    T operator()(T x) const {                                    \
      return T(__VA_ARGS__);                                     \
    }                                                            \
  };                                                             \
  TG_UNARY_FUNCTION(Name, removable<Plain##Name>(RealOf<A>(a))); \
  }                                                              \
  template <class X>                                             \
  auto name(const X& x) {                                        \
    detail::require_reals<X>();                                  \
    return detail::apply_function<detail::Name>(x);              \
  }
#define TG_OF_TWO(name, Name)                                                          \
  namespace detail {                                                                   \
  struct Plain##Name {                                                                 \
    template <class T>                                                                 \
    T operator()(T x, T y) const {                                                     \
      return TG_IN_C(name, x, y);                                                      \
    }                                                                                  \
  };                                                                                   \
  TG_FUNCTION(Name, removable<Plain##Name>(CommonReal<A, B>(a), CommonReal<A, B>(b))); \
  }                                                                                    \
  template <class A, class B>                                                          \
  auto name(const A& a, const B& b) {                                                  \
    detail::require_real_pair<A, B>();                                                 \
    return detail::apply_function<detail::Name>(a, b);                                 \
  }
#define TG_FROM_C(name, Name) TG_OF_ONE(name, Name, TG_IN_C(name, x))

TG_FROM_C(tan, Tan)
TG_FROM_C(asin, Asin)
TG_FROM_C(acos, Acos)
TG_FROM_C(atan, Atan)
TG_FROM_C(sinh, Sinh)
TG_FROM_C(cosh, Cosh)
TG_FROM_C(asinh, Asinh)
TG_FROM_C(acosh, Acosh)
TG_FROM_C(atanh, Atanh)
TG_FROM_C(cbrt, Cbrt)
TG_FROM_C(log10, Log10)
TG_FROM_C(logb, Logb)
TG_FROM_C(erfc, Erfc)
TG_FROM_C(tgamma, Tgamma)
TG_OF_ONE(lgamma, Lgamma, log_gamma(x))
TG_OF_ONE(erfinv, Erfinv, inverse_error(x))
TG_OF_ONE(sinpi, Sinpi, sine_of_half_turns(x))
TG_OF_ONE(cospi, Cospi, cosine_of_half_turns(x))
TG_OF_TWO(atan2, Atan2)
TG_OF_TWO(hypot, Hypot)
TG_OF_TWO(fmod, Fmod)
TG_OF_TWO(remainder, NearestRemainder)
TG_OF_TWO(copysign, Copysign)
TG_OF_TWO(nextafter, Nextafter)
TG_OF_TWO(fdim, Fdim)
TG_OF_TWO(fmin, Fmin)
TG_OF_TWO(fmax, Fmax)

namespace detail {

struct Ldexp {
  template <class T, class N>
  auto operator()(T value, N exponent) const {
    constexpr int kFar = 1 << 16;  // Any further is as far.
    const auto x = RealOf<T>(value);
    return TG_IN_C(ldexp, x, double(exponent) > kFar ? kFar : double(exponent) < -kFar ? -kFar : int(exponent));
  }
};

struct Frexp {
  template <class T>
  auto operator()(T value) const {
    const auto x = RealOf<T>(value);
    int exponent = 0;
    const auto fraction = TG_IN_C(frexp, x, &exponent);
    return tuple(fraction, exponent);
  }
};

TG_UNARY_FUNCTION(IsFinite, Magnitude{}(RealOf<A>(a)) < infinity<RealOf<A>>);
TG_UNARY_FUNCTION(IsNormal,
                  IsFinite{}(a) && Magnitude{}(RealOf<A>(a)) >= RealOf<A>(Same<A, double> ? 0x1p-1022 : 0x1p-126));
TG_UNARY_FUNCTION(HasSign, Copysign{}(1, RealOf<A>(a)) < 0);

}  // namespace detail

#undef TG_FROM_C
#undef TG_OF_TWO
#undef TG_OF_ONE
#undef TG_IN_C

#define TG_SPELT(name, ...) \
  template <class X>        \
  auto name(const X& x) {   \
    return __VA_ARGS__;     \
  }
TG_SPELT(fabs, tegula::abs(x))
TG_SPELT(rint, tegula::round(x))
TG_SPELT(nearbyint, tegula::round(x))
TG_SPELT(isfinite, detail::apply_function<detail::IsFinite>(x))
TG_SPELT(isnormal, detail::apply_function<detail::IsNormal>(x))
TG_SPELT(signbit, detail::apply_function<detail::HasSign>(x))
// Where C writes through a pointer, these give a tuple: auto [sine, cosine] = sincos(x).
TG_SPELT(sincos, tuple(tegula::sin(x), tegula::cos(x)))
TG_SPELT(frexp, map(detail::Frexp{}, x))
TG_SPELT(modf, tuple(tegula::copysign(where(tegula::isinf(x), 0, x - tegula::trunc(x)), x), tegula::trunc(x)))
#undef TG_SPELT

template <class X, class N>
auto ldexp(const X& x, const N& exponent) {
  detail::require_reals<X>();
  static_assert(detail::Integer<detail::ElementOf<N>>, "the exponent of ldexp is an integer: use exp2 for others");
  return detail::apply_function<detail::Ldexp>(x, exponent);
}
template <class X, class N>
auto scalbn(const X& x, const N& exponent) {
  return tegula::ldexp(x, exponent);
}

}  // namespace tegula
