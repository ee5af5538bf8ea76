// stands in for: operators.hpp axes.hpp
#pragma once

#include "tile.hpp"

namespace tegula {
namespace detail {

struct Larger;
struct Smaller;

template <class F>
struct OperationOf {
  static constexpr Operation get() { return Operation::kFunction; }
};
template <class T>
struct OperationOf<Cast<T>> {
  static constexpr Operation get() { return Operation::kCast; }
};
#define TG_TRACED_AS(F, OP)                                    \
  template <>                                                  \
  struct OperationOf<F> {                                      \
    static constexpr Operation get() { return Operation::OP; } \
  }
TG_TRACED_AS(Plus, kPlus);
TG_TRACED_AS(Minus, kMinus);
TG_TRACED_AS(Times, kTimes);
TG_TRACED_AS(Over, kQuotient);
TG_TRACED_AS(Remainder, kRemainder);
TG_TRACED_AS(ShiftLeft, kShiftLeft);
TG_TRACED_AS(ShiftRight, kShiftRight);
TG_TRACED_AS(BitAnd, kAnd);
TG_TRACED_AS(BitOr, kOr);
TG_TRACED_AS(BitXor, kXor);
TG_TRACED_AS(Larger, kExtreme);
TG_TRACED_AS(Smaller, kExtreme);
TG_TRACED_AS(Where, kWhere);
TG_TRACED_AS(Positive, kCast);
#undef TG_TRACED_AS

template <class F, class... X>
TG_INLINED auto apply_function(const X&... operands) {
  if constexpr (!(AnyTile<X> || ...)) {
    return F{}(operands...);
  } else {
    // Only the size of a floating type matters here, so a loose tile can be the floats that it mostly ends as.
    using R = decltype(F{}(some<Either<Yields<X, X...>, Yielded<X>, ElementOf<X>>>()...));
    return traced<OperationOf<F>::get(), Either<GivesLoose<F, R, X...>, float, R>, JointShape<X...>>(operands...);
  }
}

template <class F, class A, class B>
TG_INLINED auto combine(const A& a, const B& b) {
  return apply_function<F>(a, b);
}

template <Operation OP, class A, class B>
TG_INLINED auto compare(const A& a, const B& b) {
  return traced<OP, bool, JointShape<A, B>, int(Signed<Compared<ElementOf<A>, ElementOf<B>>>)>(a, b);
}

#define TG_ON_TILES(op, ...)  \
  template <class A, class B> \
  requires AnyTile<A> || AnyTile<B> TG_INLINED auto operator op(const A& a, const B& b) { return __VA_ARGS__; }
#define TG_ASSIGNING(op, F, IS_STEP)                                  \
  TG_ON_TILES(op, apply_function<F>(a, b))                            \
  template <AnyTile A, class B>                                       \
  TG_INLINED A& operator op##=(A& a, const B& b) {                    \
    if constexpr (IS_STEP && Integer<B> && !Floating<ElementOf<A>>) { \
      a.id = (a op b).id;                                             \
    } else {                                                          \
      a = a op b;                                                     \
    }                                                                 \
    return a;                                                         \
  }
TG_ASSIGNING(+, Plus, true)
TG_ASSIGNING(-, Minus, true)
TG_ASSIGNING(*, Times, false)
TG_ASSIGNING(/, Over, false)
TG_ASSIGNING(%, Remainder, false)
TG_ASSIGNING(&, BitAnd, false)
TG_ASSIGNING(|, BitOr, false)
TG_ASSIGNING(^, BitXor, false)
TG_ASSIGNING(<<, ShiftLeft, false)
TG_ASSIGNING(>>, ShiftRight, false)
TG_ON_TILES(&&, apply_function<Both>(a, b))
TG_ON_TILES(||, apply_function<OneOrBoth>(a, b))
TG_ON_TILES(==, apply_function<Equal>(a, b))
TG_ON_TILES(!=, apply_function<Unequal>(a, b))
TG_ON_TILES(<, compare<Operation::kLess>(a, b))
TG_ON_TILES(<=, compare<Operation::kAtMost>(a, b))
TG_ON_TILES(>, compare<Operation::kLess>(b, a))
TG_ON_TILES(>=, compare<Operation::kAtMost>(b, a))
#undef TG_ASSIGNING
#undef TG_ON_TILES

template <AnyTile A>
TG_INLINED auto operator-(const A& a) {
  return apply_function<Minus>(0, a);
}
template <AnyTile A>
TG_INLINED auto operator+(const A& a) {
  return apply_function<Positive>(a);
}
template <AnyTile A>
TG_INLINED auto operator!(const A& a) {
  return apply_function<Not>(a);
}
template <AnyTile A>
TG_INLINED auto operator~(const A& a) {
  return apply_function<Complement>(a);
}

/// The operation's result, or a tuple of results if its element is a tuple.
template <Operation OP, class T, class S, int DETAIL = 0, class X>
TG_INLINED auto unzipped(const X& x) {
  if constexpr (!AnyTuple<T>) {
    return traced<OP, T, S, DETAIL>(x);
  } else {
    const auto one = [&]<class U>(const U* /*type*/) { return traced<OP, U, S, DETAIL>(x); };
    constexpr const T* kNone = nullptr;
#define TG_MEMBER(name) one(static_cast<const decltype(kNone->name)*>(nullptr))
    if constexpr (requires { kNone->fourth; }) {
      return tuple(TG_MEMBER(first), TG_MEMBER(second), TG_MEMBER(third), TG_MEMBER(fourth));
    } else if constexpr (requires { kNone->third; }) {
      return tuple(TG_MEMBER(first), TG_MEMBER(second), TG_MEMBER(third));
    } else {
      return tuple(TG_MEMBER(first), TG_MEMBER(second));
    }
#undef TG_MEMBER
  }
}

/// One tile that meets all the operands lane by lane.
template <class A, class... X>
TG_INLINED auto zipped(const A& a, const X&... rest) {
  if constexpr (sizeof...(X) == 0) {
    return a;
  } else {
    return traced<Operation::kMap, int, JointShape<A, X...>>(a, zipped(rest...));
  }
}

template <int RANK, int SOURCES, class X>
TG_INLINED auto with_axes(const X& x) {
  return traced<Operation::kMove, ElementOf<X>, TG_SHAPE_OF(moved_dims(ShapeOf<X>::dims(), RANK, SOURCES)), SOURCES>(x);
}

template <class To, class X>
TG_INLINED auto repeated(const X& x) {
  return traced<Operation::kBroadcast, ElementOf<X>, To>(x);
}

}  // namespace detail

template <int LO, int HI>
TG_INLINED auto arange() {
  const auto i = detail::traced<detail::Operation::kCoordinates, int, detail::Shape<HI - LO>>();
  if constexpr (LO == 0) {
    return i;
  } else {
    return i + LO;
  }
}

template <class F, class... X>
TG_INLINED auto map(const F& f, const X&... operands) {
  using namespace detail;
  if constexpr ((AnyTile<X> || ...)) {
    return unzipped<Operation::kMap, decltype(f(some<ElementOf<X>>()...)), JointShape<X...>>(zipped(operands...));
  } else {
    return f(operands...);
  }
}

template <class T, class X>
TG_INLINED auto cast(const X& x) {
  if constexpr (detail::Same<X, detail::Traced<T, detail::ShapeOf<X>>>) {
    return x;
  } else {
    return detail::apply_function<detail::Cast<T>>(x);
  }
}
template <class T, class X>
TG_INLINED auto bitcast(const X& x) {
  return detail::apply_function<detail::Bitcast<T>>(x);
}
template <class C, class A, class B>
TG_INLINED auto where(const C& condition, const A& a, const B& b) {
  return detail::apply_function<detail::Where>(condition, a, b);
}
template <class A, class B>
requires detail::AnyTile<A> || detail::AnyTile<B> TG_INLINED auto cdiv(const A& a, const B& b) {
  return detail::combine<detail::CeilingOver>(a, b);
}

}  // namespace tegula

#include "../axis_names.hpp"
