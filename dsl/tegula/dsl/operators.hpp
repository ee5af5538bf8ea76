// C++'s operators on tiles. Sums and multiples of indices stay affine, and their comparisons with a number are boxes.
#pragma once

#include "division.hpp"
#include "divisor.hpp"
#include "lanewise.hpp"
#if TG_CHECK
#include "check/arithmetic.hpp"
#endif

namespace tegula {
namespace detail {

template <class F, class A, class B>
using ResultOf = decltype(F{}(some<ElementOf<A>>(), some<ElementOf<B>>()));

/// Types in which an affine tile's 64-bit strides are exact: a 32-bit unsigned sum may wrap.
template <class R>
concept Linear = Address<R> || Signed<R> ||(Integer<R> && sizeof(R) == 8);

/// An affine tile and a plain integer or pointer whose sum is affine.
template <class A, class N>
concept Shiftable = AnyAffine<A> && !__is_class(N) && Linear<decltype(some<typename A::Element>() + some<N>())>;

/// An index that varies along one axis, by steps of 1, and a number that compares with it as a signed one.
template <class A, class N>
concept Boundable = AnyAffine<A> && A::kUnit >= 0 &&
                    Integer<N>&& Signed<decltype(some<typename A::Element>() + some<N>())>&& A::Extents::extent(
                        A::kUnit & 3) == A::Extents::kLanes;

constexpr int unit_of_sum(int a, Dims a_dims, int b, Dims b_dims) {
  a = a >= 0 && b_dims.extent[a] == 1 ? a : -1;
  b = b >= 0 && a_dims.extent[b] == 1 ? b : -1;
  return a < 0 || b < 0 ? greater(a, b) : lesser(a, b);
}

template <class F, class A, class B>
auto combine(const A& a, const B& b) {
  if constexpr (!TG_CPU && InRegisters<A> && !Loose<A> && (Same<A, B> || (!AnyTile<B> && !Same<RealPart<B>, double>)) &&
                !MayOverflow<F, A, B>) {
    // The commonest cases, without the cost of compiling views.
    Held<decltype(F{}(a.reg[0], some<ElementOf<B>>())), typename A::Extents, A::kLayout> result;
    TG_UNROLL
    for (int r = 0; r < result.kCount; ++r) {
      if constexpr (AnyTile<B>) {
        result.reg[r] = F{}(a.reg[r], b.reg[r]);
      } else {
        result.reg[r] = F{}(a.reg[r], b);
      }
    }
    return result;
  } else {
    return apply_function<F>(a, b);
  }
}

#define TG_OF_TILES(name)           \
  template <class A, class B>       \
  requires AnyTile<A> || AnyTile<B> \
  auto name(const A& a, const B& b)
#define TG_ON_TILES(op) TG_OF_TILES(operator op)

TG_OF_TILES(TG_OPERATOR(+, unchecked_plus)) {
  if constexpr (Shiftable<A, B>) {
    return Affine<ResultOf<Plus, A, B>, typename A::Extents, A::kUnit>{
        a.base + b, {a.stride[0], a.stride[1], a.stride[2], a.stride[3]}, a.odd | TG_ODD_BITS(b)};
  } else if constexpr (Shiftable<B, A>) {
    return Affine<ResultOf<Plus, A, B>, typename B::Extents, B::kUnit>{
        a + b.base, {b.stride[0], b.stride[1], b.stride[2], b.stride[3]}, TG_ODD_BITS(a) | b.odd};
  } else if constexpr (AnyAffine<A> && AnyAffine<B>) {
    constexpr int kUnit = unit_of_sum(A::kUnit, A::Extents::dims(), B::kUnit, B::Extents::dims());
    return Affine<ResultOf<Plus, A, B>, JointShape<A, B>, kUnit>{
        a.base + b.base,
        {a.stride[0] + b.stride[0], a.stride[1] + b.stride[1], a.stride[2] + b.stride[2], a.stride[3] + b.stride[3]},
        a.odd | b.odd};
  } else {
    return combine<Plus>(a, b);
  }
}

TG_OF_TILES(TG_OPERATOR(*, unchecked_times)) {
  if constexpr (Shiftable<A, B>) {
    const auto times = [by = uint64_t(b)](int64_t stride) { return int64_t(uint64_t(stride) * by); };
    return Affine<ResultOf<Times, A, B>, typename A::Extents, kNoAxis>{
        a.base * b,
        {times(a.stride[0]), times(a.stride[1]), times(a.stride[2]), times(a.stride[3])},
        a.odd * TG_ODD_BITS(b) != 0};
  } else if constexpr (Shiftable<B, A>) {
    return b * a;
  } else {
    return combine<Times>(a, b);
  }
}

template <AnyTile A>
auto operator-(const A& a) {
  if constexpr (AnyAffine<A>) {
    return a * -1;
  } else {
    return apply_function<Negative>(a);
  }
}

TG_OF_TILES(TG_OPERATOR(-, unchecked_minus)) {
  if constexpr (Shiftable<A, B> && Integer<B>) {
    return Affine<ResultOf<Minus, A, B>, typename A::Extents, A::kUnit>{
        a.base - b, {a.stride[0], a.stride[1], a.stride[2], a.stride[3]}, a.odd | TG_ODD_BITS(b)};
  } else if constexpr (AnyAffine<B> && Signed<ElementOf<B>> && (AnyAffine<A> || Shiftable<B, A>)) {
    return a + -b;
  } else {
    return combine<Minus>(a, b);
  }
}

/// The lanes of `index` that are under `bound` (or up to it, if INCLUSIVE), or else all the others.
template <bool UNDER, int INCLUSIVE, class T, class S, int UNIT>
Box<S, !UNDER> box_of(const Affine<T, S, UNIT>& index, int64_t bound) {
  Box<S, !UNDER> box;
  (UNDER ? box.high : box.low)[UNIT] = count_below(index.base, bound, INCLUSIVE, S::kLanes);
  box.cuts[UNIT] = int(unsigned(bound) - unsigned(index.base) + INCLUSIVE);
  box.uncut = UNDER ? int64_t(index.base) + (S::kLanes - 1) < bound : index.base - int64_t{INCLUSIVE} >= bound;
  return box;
}

#define TG_COMPARISON(op, Name, UNDER, INCLUSIVE) \
  TG_ON_TILES(op) {                               \
    if constexpr (Boundable<A, B>) {              \
      return box_of<UNDER, INCLUSIVE>(a, b);      \
    } else if constexpr (Boundable<B, A>) {       \
      return box_of<!UNDER, 1 - INCLUSIVE>(b, a); \
    } else {                                      \
      return combine<Name>(a, b);                 \
    }                                             \
  }
TG_COMPARISON(<, Less, true, 0)
TG_COMPARISON(<=, AtMost, true, 1)
TG_COMPARISON(>, Greater, false, 1)
TG_COMPARISON(>=, AtLeast, false, 0)
#undef TG_COMPARISON

TG_ON_TILES(&&) {
  if constexpr (AnyBox<A> && AnyBox<B>) {
    Box<JointShape<A, B>, bool(A::kHasLow) || bool(B::kHasLow)> both;
    both.on = a.on && b.on;
    both.uncut = bool(int(a.uncut) & int(b.uncut));
    TG_UNROLL
    for (int back = 0; back < decltype(both)::Extents::kRank; ++back) {
      both.low[back] = greater(a.low[back], b.low[back]);
      both.high[back] = lesser(a.high[back], b.high[back]);
      both.cuts[back] = a.cuts[back] | b.cuts[back];
    }
    return both;
  } else if constexpr (AnyBox<A> && !AnyTile<B>) {
    A both = a;
    both.on = a.on && bool(b);
    return both;
  } else if constexpr (AnyBox<B> && !AnyTile<A>) {
    return b && a;
  } else {
    return combine<Both>(a, b);
  }
}

TG_ON_TILES(&) {
  if constexpr (Same<ElementOf<A>, bool> && Same<ElementOf<B>, bool>) {
    return a && b;
  } else {
    return combine<BitAnd>(a, b);
  }
}

/// A symbolic quotient or remainder is worked out wherever it is used, so only its divisor's reciprocal is made here.
template <bool REMAINDER, class A, class B>
auto divide(const A& a, const B& b) {
  using F = Either<REMAINDER, Remainder, Over>;
  using R = ResultOf<F, A, B>;
  if constexpr (TG_LAZY_INDICES && Integer<R> && !AnyTile<B> && Deferred<R, ShapeOf<A>, A, B>) {
    return Computed<ByDivisor<REMAINDER, Either<REMAINDER && Signed<R> && Same<B, int>, int, R>>, R, A, Divisor<R>>{
        a, Divisor<R>::of(R(b))};
  } else {
    return combine<F>(a, b);
  }
}

TG_OF_TILES(TG_OPERATOR(/, unchecked_over)) {
  if constexpr (DividesTogether<A, B>) {
    return divided(a, float(b));
  } else {
    return divide<false>(a, b);
  }
}
TG_OF_TILES(TG_OPERATOR(%, unchecked_remainder)) { return divide<true>(a, b); }
TG_ON_TILES(<<) { return combine<ShiftLeft>(a, b); }
TG_ON_TILES(>>) { return combine<ShiftRight>(a, b); }
TG_ON_TILES(|) { return combine<BitOr>(a, b); }
TG_ON_TILES(^) { return combine<BitXor>(a, b); }
TG_ON_TILES(||) { return combine<OneOrBoth>(a, b); }
TG_ON_TILES(==) { return combine<Equal>(a, b); }
TG_ON_TILES(!=) { return combine<Unequal>(a, b); }
#undef TG_ON_TILES
#undef TG_OF_TILES

template <AnyTile A>
auto operator+(const A& a) {
  return apply_function<Positive>(a);
}
template <AnyTile A>
auto operator!(const A& a) {
  return apply_function<Not>(a);
}
template <AnyTile A>
auto operator~(const A& a) {
  static_assert(!Same<ElementOf<A>, bool>, "~ of a mask is never false in C++: use ! to invert it");
  return apply_function<Complement>(a);
}

#define TG_ASSIGNING(op, name, IS_STEP)                                                                         \
  template <AnyTile A, class B>                                                                                 \
  A& name(A& a, const B& b) {                                                                                   \
    using T = typename A::Element;                                                                              \
    if constexpr (IS_STEP && AnyAffine<A> && Integer<B>) {                                                      \
      require_step<B, T>();                                                                                     \
      a.base op## = b;                                                                                          \
      a.odd |= TG_ODD_BITS(b);                                                                                  \
    } else if constexpr (IS_STEP && AnyComputed<A> && Integer<B> && Steppable<T>) {                             \
      require_step<B, T>();                                                                                     \
      a.added op## = b;                                                                                         \
    } else if constexpr (TG_CPU && IS_STEP && InRegisters<A> && Same<A, B> && Floating<T> && !NarrowFloat<T>) { \
      for (int r = 0; r < a.kCount; ++r) a.reg[r] = T(a.reg[r] op b.reg[r]);                                    \
    } else {                                                                                                    \
      a = a op b;                                                                                               \
    }                                                                                                           \
    return a;                                                                                                   \
  }
TG_ASSIGNING(+, TG_OPERATOR(+=, unchecked_plus_in_place), true)
TG_ASSIGNING(-, TG_OPERATOR(-=, unchecked_minus_in_place), true)
TG_ASSIGNING(*, TG_OPERATOR(*=, unchecked_times_in_place), false)
TG_ASSIGNING(/, TG_OPERATOR(/=, unchecked_over_in_place), false)
TG_ASSIGNING(%, TG_OPERATOR(%=, unchecked_remainder_in_place), false)
TG_ASSIGNING(&, operator&=, false)
TG_ASSIGNING(|, operator|=, false)
TG_ASSIGNING(^, operator^=, false)
TG_ASSIGNING(<<, operator<<=, false)
TG_ASSIGNING(>>, operator>>=, false)
#undef TG_ASSIGNING

}  // namespace detail

template <class A, class B>
requires detail::AnyTile<A> || detail::AnyTile<B>
auto cdiv(const A& a, const B& b) { return detail::combine<detail::CeilingOver>(a, b); }

}  // namespace tegula
