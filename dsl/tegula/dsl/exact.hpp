// Offsets that do not overflow. A product of 32-bit integers is also carried in 64 bits, and so are the sums made of
// it. An address or a 64-bit operand takes the wide value, and the compiler drops whichever of the two is not used.
#pragma once

#include "symbolic.hpp"

namespace tegula::detail {

template <class T>
concept FourBytes = Integer<T> && sizeof(T) == 4;

template <class X>
concept AnyExact = requires(X x) {
  x.wide;
};

template <class F>
concept Multiplies = Same<F, Times> || Same<F, ShiftLeft>;

/// The low 32 bits of such a function depend only on those of its operands.
template <class F>
concept KeepsLowBits = Multiplies<F> || Same<F, Plus> || Same<F, Minus> || Same<F, Negative> || Same<F, Where>;

/// A tile of 32-bit integers that can also give its lanes in 64 bits.
template <class X>
concept HasWideLanes = AnyTile<X> && FourBytes<ElementOf<X>> &&
    (AnyExact<X> || AnyAffine<X> || KeepsLowBits<typename X::Function>);

template <class F, class R, class... X>
concept GivesExact = FourBytes<R> &&(AnyTile<X> || ...) && (Multiplies<F> || (KeepsLowBits<F> && (AnyExact<X> || ...)));

/// Whether X meets the others in 64 bits. Unsigned arithmetic wraps by design, so it is widened only for an address.
template <class X, class... Others>
concept Widens = HasWideLanes<X> &&
    ((Address<ElementOf<Others>> ||
      (Signed<ElementOf<X>> && Integer<ElementOf<Others>> && sizeof(ElementOf<Others>) == 8)) ||
     ...);

template <class F, class A, class B>
concept MayOverflow = Integer<ElementOf<A>> &&(Multiplies<F> || AnyExact<A>);

/// The integers of x in 64 bits, with no overflow in the products and sums that made them.
template <class X>
auto exactly(const X& x) {
  using T = ElementOf<X>;
  using S = ShapeOf<X>;
  if constexpr (!Integer<T> || Same<T, bool> || sizeof(T) == 8) {
    return x;
  } else if constexpr (!AnyTile<X>) {
    return int64_t(x);
  } else if constexpr (AnyExact<X>) {
    return x.wide;
  } else if constexpr (AnyAffine<X>) {
    return Affine<int64_t, S, X::kUnit>{x.base, {x.stride[0], x.stride[1], x.stride[2], x.stride[3]}, x.odd};
  } else if constexpr (HasWideLanes<X>) {
    return Computed<typename X::Function, int64_t, decltype(exactly(x.a)), decltype(exactly(x.b)),
                    decltype(exactly(x.c))>{exactly(x.a), exactly(x.b), exactly(x.c), x.added};
  } else if constexpr (InRegisters<X>) {
    return tile_from<int64_t, S, X::kLayout>(x);
  } else {
    return Computed<Cast<int64_t>, int64_t, X>{x};
  }
}

template <class T, class S, Layout L>
struct Exact : Held<T, S, L> {
  Held<int64_t, S, L> wide;

  template <NotNarrowedNumber<T> X>
  Exact& operator=(const X& other) {
    wide = exactly(other);
    Held<T, S, L>::operator=(other);
    return *this;
  }
  Exact& operator=(use_cast_to_assign_a_wider_number<T> constant) { return *this = constant.value; }

  TG_IF_CHECKED(TG_LOCATED_OPERATORS(Exact))
};

}  // namespace tegula::detail
