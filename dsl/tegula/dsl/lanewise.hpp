// Lane-wise operations: broadcasting, the choice of the result's layout, `map`, `cast` and `where`.
#pragma once

#include "symbolic.hpp"
#include "tuple.hpp"

namespace tegula {
namespace detail {

template <class X, class S>
concept HeldWhole = InRegisters<X> && Same<typename X::Extents, S>;

/// The first full-sized operand with a layout of its own decides; the default is what fresh variables have.
template <class S, class... X>
constexpr Layout joint_layout() {
  const Layout plain = default_layout(S::kBits);
  Layout layout = plain;
  ((layout = layout == plain && HeldWhole<X, S> ? layout_of<X>() : layout), ...);
  return layout;
}

template <class X, class S>
concept HeldColumn = S::kRank == 2 && InRegisters<X>&& Same<typename X::Extents, Shape<S::extent(1), 1>>;

/// No operand is as large as the result, and one is a column, as in `row - column(x)`.
template <class S, class... X>
concept Outer = !TG_CPU && !(HeldWhole<X, S> || ...) && (HeldColumn<X, S> || ...);

template <class S, Layout L, class F, class... View>
auto each_register(const F& f, const View&... lane) {
  Held<decltype(f(lane(0)...)), S, L> result;
  TG_UNROLL
  for (int r = 0; r < result.kCount; ++r) result.reg[r] = f(lane(r)...);
  return result;
}

template <class F, class... X>
auto each_lane(const F& f, const X&... operands) {
  if constexpr ((AnyTile<X> || ...)) {
    using S = JointShape<X...>;
    if constexpr (Outer<S, X...> && TG_COLUMNS_DECIDE) {
      constexpr Layout kLayout = [] {
        Layout column = 0;
        ((column = HeldColumn<X, S> ? layout_of<X>() : column), ...);
        return layout_by_column(column, S::shift(1));
      }();
      return each_register<S, kLayout>(f, view_of<S, kLayout>(operands)...);
    } else {
      // Which is better depends on what becomes of the result: sums of its rows, or a store.
      if constexpr (Outer<S, X...>) TG_MARK("try TG_COLUMNS_DECIDE");
      constexpr Layout kLayout = joint_layout<S, X...>();
      return each_register<S, kLayout>(f, view_of<S, kLayout>(operands)...);
    }
  } else {
    return f(operands...);
  }
}

/// A tile of tuples as a tuple of tiles. Anything else passes through.
template <class X>
auto unzipped(const X& x) {
  if constexpr (AnyTile<X> && AnyTuple<ElementOf<X>>) {
    const auto a = each_lane([](const auto& t) { return t.first; }, x);
    const auto b = each_lane([](const auto& t) { return t.second; }, x);
    if constexpr (requires { x.reg[0].third; }) {
      const auto c = each_lane([](const auto& t) { return t.third; }, x);
      if constexpr (requires { x.reg[0].fourth; }) {
        return tuple(a, b, c, each_lane([](const auto& t) { return t.fourth; }, x));
      } else {
        return tuple(a, b, c);
      }
    } else {
      return tuple(a, b);
    }
  } else {
    return x;
  }
}

template <class X>
concept Symbolic = AnyTile<X> && !InRegisters<X>;

/// Whether a result of type R and shape S waits for its consumer's layout. Vectors of numbers do not, so that they
/// can be reassigned; nor do floats that are made of loaded values, nor what reads a pipeline's slot.
template <class R, class S, class... X>
concept Deferred = (Symbolic<X> || ...) && !((HeldWhole<X, S> || InShared<X>) || ...) &&
                   (Same<R, bool> || Address<R> || (S::kRank > 1 && !(Floating<R> && (InRegisters<X> || ...))));

/// A plain double does not widen a floating tile.
template <class X, class... Others>
using Weakened =
    Either<Same<X, double> &&
               ((AnyTile<Others> && Floating<ElementOf<Others>> && !Same<ElementOf<Others>, double>) || ...) &&
               !((AnyTile<Others> && Same<ElementOf<Others>, double>) || ...),
           float, const X&>;

/// One of the library's own functions, lane by lane.
template <class F, class... X>
auto apply_function(const X&... operands) {
  if constexpr (sizeof...(X) == 1 && (InRegisters<X> && ...)) {
    return each_register<typename X::Extents..., X::kLayout...>(F{}, operands...);
  } else if constexpr (!(Same<Weakened<X, X...>, const X&> && ...)) {
    return apply_function<F>(Weakened<X, X...>(operands)...);
  } else {
    using R = decltype(F{}(some<ElementOf<X>>()...));
    if constexpr (Deferred<R, JointShape<X...>, X...>) {
      return Computed<F, R, X...>{operands...};
    } else {
      return each_lane(F{}, operands...);
    }
  }
}

template <class T>
struct Cast {
  template <class U>
  T operator()(U x) const {
    return T(x);
  }
};

template <class T>
struct Bitcast {
  template <class U>
  T operator()(U x) const {
    return __builtin_bit_cast(T, x);
  }
};

struct Where {
  template <class A, class B>
  auto operator()(bool condition, A a, B b) const {
    if constexpr (Same<A, B> || Address<A>) {
      return condition ? a : b;
    } else {
      using R = decltype(a + b);
      return condition ? R(a) : R(b);
    }
  }
};

}  // namespace detail

/// f of each lane. If f returns a tuple, the result is a tuple of tiles.
template <class F, class... X>
auto map(const F& f, const X&... operands) {
  return detail::unzipped(detail::each_lane(TG_IF_CHECKED(detail::watched)(f), operands...));
}

template <class T, class X>
auto cast(const X& x TG_CALLER) {
  TG_IF_CHECKED(detail::check_cast<T>(x, site);)
  using From = detail::ElementOf<X>;
  if constexpr (detail::InRegisters<X>) {
    return detail::tile_from<T, typename X::Extents, X::kLayout>(x);
  } else if constexpr (detail::AnyAffine<X> && detail::Integer<T> && (detail::Same<T, From> || sizeof(T) == 8)) {
    return detail::Affine<T, typename X::Extents, X::kUnit>{
        T(x.base), {x.stride[0], x.stride[1], x.stride[2], x.stride[3]}, x.odd};
  } else {
    return detail::apply_function<detail::Cast<T>>(x);
  }
}

template <class T, class X>
auto bitcast(const X& x) {
  static_assert(sizeof(T) == sizeof(detail::ElementOf<X>), "bitcast needs types of one size");
  return detail::apply_function<detail::Bitcast<T>>(x);
}

template <class C, class A, class B>
auto where(const C& condition, const A& a, const B& b) {
  return detail::apply_function<detail::Where>(condition, a, b);
}

}  // namespace tegula
