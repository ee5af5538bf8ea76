// What the language has in common with its trace: queries of a tile's type, and the rules of promotion.
#pragma once

#include "hints.hpp"
#include "numbers.hpp"
#include "shape.hpp"
#if TG_CHECK
#include "check/site.hpp"
#endif

// Members that put the commonest mistakes in the user's words.
#define TG_TILE_MISUSES                                                                                              \
  explicit operator bool() const {                                                                                   \
    static_assert(Impossible<Extents>, "a tile is not one condition: use where(c, a, b), a mask, any(t) or all(t)"); \
    return false;                                                                                                    \
  }                                                                                                                  \
  Element operator[](int64_t) const {                                                                                \
    static_assert(Impossible<Extents>,                                                                               \
                  "a tile has no []: use at<AXIS, I>(t) or gather<AXIS>(t, index), or load(p + i)");                 \
    return {};                                                                                                       \
  }                                                                                                                  \
  Element operator*() const {                                                                                        \
    static_assert(Impossible<Extents>, "a tile of addresses has no *: use load(p) and store(p, value)");             \
    return {};                                                                                                       \
  }

// Triton's spelling of a reduction or a scan.
#define TG_AXIS_MISUSE(name)                                                                        \
  template <class X>                                                                                \
  X name(const X& x, int /*axis*/) {                                                                \
    static_assert(detail::Impossible<X>, "the axis is a template argument: write " #name "<0>(t)"); \
    return x;                                                                                       \
  }

namespace tegula {
namespace detail {

struct Absent {};

template <class X>
concept AnyTensor = requires(X x) {
  x.view_;
};

template <class P>
concept Writable = Same < ElementOf<P>,
        Pointee<ElementOf<P>>
* > ;

template <class X, class P>
concept FitsAddresses =
    !AnyTile<X> || Same<ShapeOf<X>, ShapeOf<P>> || broadcasts_to(ShapeOf<X>::dims(), ShapeOf<P>::dims());

/// A tile of doubles that is made only of integers, masks and plain numbers, as `where(m, 0, -1.0e6)` and `i * dx` are.
template <class X>
concept Loose = bool(X::kLoose);

template <class X>
concept Light = !AnyTile<X> || Integer<ElementOf<X>> || Loose<X>;

template <class T>
struct Cast;
template <class T>
struct Bitcast;

/// Whether F of these operands, which gives an R, is loose. A cast to double is asked for, so it is not.
template <class F, class R, class... X>
concept GivesLoose = Same<R, double> &&(AnyTile<X> || ...) && (Light<X> && ...) && !Same<F, Cast<double>> &&
                     !Same<F, Bitcast<double>>;

/// Neither a plain double nor a loose tile widens a tile of narrower floats, so X meets the others as floats.
template <class X, class... Others>
concept Yields = (Same<X, double> || Same<X, complex<double>> ||
                  Loose<X>)&&((!Light<Others> && Floating<RealPart<ElementOf<Others>>>) || ...) &&
                 !((!Light<Others> && Same<RealPart<ElementOf<Others>>, double>) || ...);
template <class X>
using Yielded = Either<Complex<X>, complex<float>, float>;

template <class X>
concept InRegisters = requires(X x) {
  x.reg;
};

/// A `load` of a plain pointer gives an `int` in 64 bits, as `program_id` does, so no offset made of it overflows.
template <class T>
using PlainlyLoaded = Either<Same<T, int>, int64_t, T>;

}  // namespace detail

template <class X>
using element_t = detail::ElementOf<decltype(detail::pointee(&detail::some<const X&>()))>;

template <int AXIS, class X>
constexpr int extent(const X& /*tile*/) {
  using S = detail::ShapeOf<X>;
  constexpr int kExtent = S::extent(detail::Back<S, AXIS>::kValue);
  return kExtent;
}

// The runtime puts a call's site before the element type.
template <class Site, class T, int... EXTENTS, class V>
auto full(V value);
template <class T, int... EXTENTS, class V>
auto full(V value) {
  return full<detail::At<0>, T, EXTENTS...>(value);
}

template <class Site, class T, int... EXTENTS>
auto zeros() {
  return full<Site, T, EXTENTS...>(0.0F);
}
template <class T, int... EXTENTS>
auto zeros() {
  return full<detail::At<0>, T, EXTENTS...>(0.0F);
}

template <class X, class V>
auto full_like(const X& model, V value);
template <class X>
auto zeros_like(const X& model) {
  return tegula::full_like(model, 0);
}

/// `x`, which the caller promises is a multiple of N. An offset read from memory then allows wide accesses with no
/// test.
template <int N, detail::Integer T>
T multiple_of(T x TG_CALLER) {
  static_assert(N > 0, "multiple_of needs a positive constant: multiple_of<16>(x)");
  TG_IF_CHECKED(detail::check_multiple(x, N, site);)
  return x & -T(N & -N);
}

/// Triton's spellings.
template <int N = 0, class T, class... Misplaced>
requires(N == 0 || !detail::Integer<T>) T multiple_of(T x, Misplaced... /*count*/) {
  static_assert(!detail::AnyTile<T>,
                "multiple_of takes a plain integer: leave it out for a tile, whose alignment is worked out or tested");
  static_assert(detail::AnyTile<T>, "multiple_of needs an integer and a positive constant: multiple_of<16>(x)");
  return x;
}

template <class A, class B>
int arange(A /*low*/, B /*high*/) {
  static_assert(detail::Impossible<A>, "the bounds of arange are template arguments: arange<0, N>()");
  return 0;
}

}  // namespace tegula
