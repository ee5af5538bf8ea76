// names: complex make_complex polar real imag conj arg norm
// Functions of complex numbers. Those that take one apart take real numbers too.
#pragma once

#include "../complex_number.hpp"
#include "special.hpp"

namespace tegula {
namespace detail {

template <class T>
using ComplexFor = complex<RealOf<RealPart<T>>>;

TG_FUNCTION(FromParts, complex<CommonReal<A, B>>(CommonReal<A, B>(a), CommonReal<A, B>(b)));
TG_FUNCTION(FromPolar, CommonReal<A, B>(a) * FromParts{}(Cos{}(CommonReal<A, B>(b)), Sin{}(CommonReal<A, B>(b))));
TG_UNARY_FUNCTION(RealOfComplex, a.re);
TG_UNARY_FUNCTION(ImaginaryPart, ComplexFor<A>(a).im);
TG_UNARY_FUNCTION(Conjugate, A(a.re, -a.im));
TG_UNARY_FUNCTION(Phase, Atan2{}(ComplexFor<A>(a).im, ComplexFor<A>(a).re));
TG_UNARY_FUNCTION(Modulus, Hypot{}(a.re, a.im));
TG_UNARY_FUNCTION(SquaredModulus, a.re* a.re + a.im * a.im);
TG_UNARY_FUNCTION(ComplexSin, A(Sin{}(a.re) * Cosh{}(a.im), Cos{}(a.re) * Sinh{}(a.im)));
TG_UNARY_FUNCTION(ComplexCos, A(Cos{}(a.re) * Cosh{}(a.im), -Sin{}(a.re) * Sinh{}(a.im)));
TG_UNARY_FUNCTION(ComplexLog, A(Log{}(Modulus{}(a)), Phase{}(a)));

struct ComplexExp {
  template <class T>
  complex<T> operator()(complex<T> z) const {
    const complex<T> power = FromPolar{}(Exp{}(z.re), z.im);
    return {power.re, z.im == 0 ? z.im : power.im};  // An overflow times 0 would be NaN.
  }
};

struct ComplexSqrt {
  template <class T>
  complex<T> operator()(complex<T> z) const {
    const T large = Sqrt{}(Magnitude{}(z.re) / 2 + Modulus{}(z) / 2);
    const T small = large == 0 ? 0 : Magnitude{}(z.im) / (2 * large);
    return {z.re < 0 ? small : large, Copysign{}(z.re < 0 ? large : small, z.im)};
  }
};

struct ComplexPower {
  template <class T, class B>
  auto operator()(complex<T> z, B exponent) const {
    using R = decltype(z * exponent);
    if constexpr (Integer<B>) {  // By squaring, which is exact where the products are.
      R power = 1;
      for (B rest = exponent; rest != 0; rest /= 2, z *= z) power = rest % 2 != 0 ? power * z : power;
      return exponent > 0 ? power : 1 / power;
    } else {
      return z == 0 ? R(exponent == 0 ? 1 : 0) : ComplexExp{}(exponent * ComplexLog{}(z));
    }
  }
};

}  // namespace detail

template <class A, class B>
requires detail::Complex<detail::ElementOf<A>>
auto pow(const A& base, const B& exponent) { return detail::apply_function<detail::ComplexPower>(base, exponent); }

template <class A, class B>
auto make_complex(const A& real_part, const B& imaginary_part) {
  detail::require_real_pair<A, B>();
  return detail::apply_function<detail::FromParts>(real_part, imaginary_part);
}

/// length * e^(i angle).
template <class A, class B>
auto polar(const A& length, const B& angle) {
  detail::require_real_pair<A, B>();
  return detail::apply_function<detail::FromPolar>(length, angle);
}

#define TG_OF_EITHER(name, OfComplex, OfReal)                                   \
  template <class X>                                                            \
  auto name(const X& x) {                                                       \
    using namespace detail;                                                     \
    return apply_function<Either<Complex<ElementOf<X>>, OfComplex, OfReal>>(x); \
  }
TG_OF_EITHER(real, RealOfComplex, Positive)
TG_OF_EITHER(imag, ImaginaryPart, ImaginaryPart)
TG_OF_EITHER(conj, Conjugate, Positive)
TG_OF_EITHER(arg, Phase, Phase)
#undef TG_OF_EITHER

#define TG_OF_COMPLEX(name, Name)                \
  template <class X>                             \
  requires detail::Complex<detail::ElementOf<X>> \
  auto name(const X& z) { return detail::apply_function<detail::Name>(z); }
TG_OF_COMPLEX(abs, Modulus)
TG_OF_COMPLEX(norm, SquaredModulus)
TG_OF_COMPLEX(sin, ComplexSin)
TG_OF_COMPLEX(cos, ComplexCos)
TG_OF_COMPLEX(exp, ComplexExp)
TG_OF_COMPLEX(log, ComplexLog)
TG_OF_COMPLEX(sqrt, ComplexSqrt)
#undef TG_OF_COMPLEX

}  // namespace tegula
