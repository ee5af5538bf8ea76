// Complex numbers and their arithmetic. families/complex.hpp has their functions.
#pragma once

#include "traits.hpp"

namespace tegula {
namespace detail {

/// `std::complex`, and other libraries' types like it.
template <class Z, class T>
concept ForeignComplex = !Complex<Z> && Same<typename Z::value_type, T> && sizeof(Z) == 2 * sizeof(T) && requires(Z z) {
  z.imag();
};

template <class T>
concept RealScalar = Integer<T> || Floating<T>;

template <class T>
concept Scalar = RealScalar<T> || Complex<T>;

template <class A, class B>
using JointComplex = complex<decltype(some<RealPart<A>>() * some<RealPart<B>>())>;

}  // namespace detail

/// It has the bytes of `std::complex<T>`, and is aligned so that one instruction moves it.
template <class T>
struct alignas(2 * sizeof(T)) complex {
  static_assert(detail::Same<T, float> || detail::Same<T, double>, "the parts of a complex are float or double");
  using value_type = T;
  T re, im;

  complex() = default;
  constexpr complex(T real_part, T imaginary_part = 0) : re(real_part), im(imaginary_part) {}
  template <class U>
  explicit(sizeof(U) > sizeof(T)) constexpr complex(const complex<U>& z) : re(T(z.re)), im(T(z.im)) {}
  template <detail::ForeignComplex<T> Z>
  constexpr complex(const Z& z) : re(z.real()), im(z.imag()) {}

  template <detail::ForeignComplex<T> Z>
  constexpr operator Z() const {
    return Z(re, im);
  }
  template <detail::RealScalar U>
  explicit operator U() const {
    static_assert(detail::Impossible<U>, "a real number is needed here: take real(z), imag(z), abs(z) or arg(z)");
    return U();
  }

  constexpr T real() const { return re; }
  constexpr T imag() const { return im; }
  constexpr complex operator+() const { return *this; }
  constexpr complex operator-() const { return {-re, -im}; }
};

namespace detail {

template <class A, class B>
constexpr JointComplex<A, B> complex_sum(const A& a, const B& b) {
  const JointComplex<A, B> x(a), y(b);
  return {x.re + y.re, !Complex<A> ? y.im : !Complex<B> ? x.im : x.im + y.im};
}

template <class A, class B>
constexpr JointComplex<A, B> complex_difference(const A& a, const B& b) {
  const JointComplex<A, B> x(a), y(b);
  return {x.re - y.re, !Complex<A> ? -y.im : x.im - y.im};
}

template <class A, class B>
constexpr JointComplex<A, B> complex_times(const A& a, const B& b) {
  const JointComplex<A, B> x(a), y(b);
  if constexpr (!Complex<A>) return {x.re * y.re, x.re * y.im};
  if constexpr (!Complex<B>) return {x.re * y.re, x.im * y.re};
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

// By Smith's method, which never squares the divisor.
template <class A, class B>
constexpr JointComplex<A, B> complex_quotient(const A& a, const B& b) {
  JointComplex<A, B> x(a), y(b);
  if constexpr (!Complex<B>) return {x.re / y.re, x.im / y.re};
  if ((y.re < 0 ? -y.re : y.re) < (y.im < 0 ? -y.im : y.im)) x = {x.im, -x.re}, y = {y.im, -y.re};
  const auto slope = y.im == 0 ? 0 : y.im / y.re, scale = y.re + y.im * slope;
  return {(x.re + x.im * slope) / scale, (x.im - x.re * slope) / scale};
}

}  // namespace detail

#define TG_OF_COMPLEX(op, function)                                 \
  template <class T, detail::Scalar B>                              \
  constexpr auto operator op(const complex<T>& a, const B& b) {     \
    return detail::function(a, b);                                  \
  }                                                                 \
  template <class T, detail::RealScalar A>                          \
  constexpr auto operator op(const A& a, const complex<T>& b) {     \
    return detail::function(a, b);                                  \
  }                                                                 \
  template <class T, detail::Scalar B>                              \
  constexpr complex<T>& operator op##=(complex<T>& a, const B& b) { \
    return a = complex<T>(a op b);                                  \
  }
TG_OF_COMPLEX(+, complex_sum)
TG_OF_COMPLEX(-, complex_difference)
TG_OF_COMPLEX(*, complex_times)
TG_OF_COMPLEX(/, complex_quotient)
#undef TG_OF_COMPLEX

#define TG_HAS_NO_ORDER(op)                                                                                        \
  template <class A, class B>                                                                                      \
  requires(detail::Scalar<A> && detail::Scalar<B> && (detail::Complex<A> || detail::Complex<B>)) bool operator op( \
      const A&, const B&) {                                                                                        \
    static_assert(detail::Impossible<A>, "complex numbers have no order: compare real(z) or abs(z)");              \
    return false;                                                                                                  \
  }
TG_HAS_NO_ORDER(<)
TG_HAS_NO_ORDER(>)
TG_HAS_NO_ORDER(<=)
TG_HAS_NO_ORDER(>=)
#undef TG_HAS_NO_ORDER

template <class T, class U>
constexpr bool operator==(const complex<T>& a, const complex<U>& b) {
  return a.re == b.re && a.im == b.im;
}
template <class T, detail::RealScalar B>
constexpr bool operator==(const complex<T>& a, const B& b) {
  return a.re == b && a.im == 0;
}

}  // namespace tegula
