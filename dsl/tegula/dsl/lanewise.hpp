// Lane-wise operations: broadcasting, the choice of the result's layout, `map`, `cast` and `where`.
#pragma once

#include "exact.hpp"
#include "tuple.hpp"

namespace tegula {
namespace detail {

template <class X, class S>
concept HeldWhole = InRegisters<X> && Same<typename X::Extents, S>;

/// The first full-sized operand with a layout of its own decides; the shape's home layout is what fresh variables have.
template <class S, class... X>
constexpr Layout joint_layout() {
  const Layout plain = Home<S>::kLayout;
  Layout layout = plain;
  ((layout = layout == plain && HeldWhole<X, S> ? layout_of<X>() : layout), ...);
  return layout;
}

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
    constexpr Layout kLayout = joint_layout<S, X...>();
    return each_register<S, kLayout>(f, view_of<S, kLayout>(operands)...);
  } else {
    return f(operands...);
  }
}

/// As each_register, for a user's function. It may read memory, so it is not called for padding, and the runtime looks
/// between the markers for what needs the whole program.
template <class S, Layout L, class F, class... View>
auto map_registers(const F& f, const View&... lane) {
  using R = decltype(f(lane(0)...));
  Held<R, S, L> result;
  TG_MARK("map_begins");
  TG_UNROLL
  for (int r = 0; r < result.kCount; ++r) {
    if constexpr (S::kPadded) {
      result.reg[r] =
          is_real<S>(first_index<L>(thread()) | deposit<Held<R, S, L>::kRegisters>(r)) ? f(lane(r)...) : R{};
    } else {
      result.reg[r] = f(lane(r)...);
    }
  }
  TG_MARK("map_ends");
  return result;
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

/// Whether a result of type R and shape S waits for its consumer's layout. Floats do not, nor vectors of integers that
/// the kernel may reassign, nor what reads a pipeline's slot.
template <class R, class S, class... X>
concept Deferred = (Symbolic<X> || ...) && !((HeldWhole<X, S> || InShared<X>) || ...) &&
                   (Same<R, bool> || Address<R> || (Integer<R> && (S::kRank > 1 || TG_LAZY_INDICES != 0)));

template <class S, Layout L>
struct LooseTile : Held<double, S, L> {
  TG_CONSTANT(bool, kLoose, true);
  using Held<double, S, L>::operator=;
  TG_IF_CHECKED(TG_LOCATED_OPERATORS(LooseTile))
};

template <class F, class... X>
auto apply_function(const X&... operands);

/// An operand as it meets the others: as floats if it yields to them, and in 64 bits if it is added to an address.
template <class... All, class X>
decltype(auto) among(const X& x) {
  if constexpr (Yields<X, All...>) {
    return apply_function<Cast<Yielded<X>>>(x);
  } else if constexpr (Widens<X, All...>) {
    return exactly(x);
  } else {
    return x;
  }
}

/// One of the library's own functions, lane by lane.
template <class F, class... X>
auto apply_function(const X&... operands) {
  using R = decltype(F{}(some<ElementOf<X>>()...));
  if constexpr ((Yields<X, X...> || ...) || (!FourBytes<R> && (Widens<X, X...> || ...))) {
    return apply_function<F>(among<X...>(operands)...);
  } else {
    using S = JointShape<X...>;
    if constexpr (Deferred<R, S, X...>) {
      return Computed<F, R, X...>{operands...};
    } else if constexpr (GivesLoose<F, R, X...>) {
      return LooseTile<S, joint_layout<S, X...>()>{each_lane(F{}, operands...)};
    } else if constexpr (GivesExact<F, R, X...>) {
      constexpr Layout kLayout = joint_layout<S, X...>();
      return Exact<R, S, kLayout>{each_lane(F{}, operands...),
                                  each_register<S, kLayout>(F{}, view_of<S, kLayout>(exactly(operands))...)};
    } else if constexpr (sizeof...(X) == 1 && (InRegisters<X> && ...)) {
      return each_register<S, X::kLayout...>(F{}, operands...);
    } else {
      return each_lane(F{}, operands...);
    }
  }
}

}  // namespace detail

/// f of each lane. If f returns a tuple, the result is a tuple of tiles.
template <class F, class... X>
auto map(const F& f, const X&... operands) {
  using namespace detail;
  if constexpr ((AnyTile<X> || ...)) {
    using S = JointShape<X...>;
    constexpr Layout kLayout = joint_layout<S, X...>();
    return unzipped(map_registers<S, kLayout>(TG_IF_CHECKED(watched)(f), view_of<S, kLayout>(operands)...));
  } else {
    return f(operands...);
  }
}

template <class T, class X>
auto cast(const X& x TG_CALLER) {
  TG_IF_CHECKED(detail::check_cast<T>(x, site);)
  using From = detail::ElementOf<X>;
  if constexpr (detail::Same<T, From> && detail::LoadedInPlace<X>) {
    return x;  // It can still be multiplied where it lies.
  } else if constexpr (detail::Widens<X, T>) {
    return cast<T>(detail::exactly(x));
  } else if constexpr (detail::InRegisters<X>) {
    return detail::tile_from<T, typename X::Extents, X::kLayout>(x);
  } else if constexpr (detail::InShared<X> && detail::Same<From, f8e4m3>) {
    return detail::held_as<T>(x);  // which converts two lanes at once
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
