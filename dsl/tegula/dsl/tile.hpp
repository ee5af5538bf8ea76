// A tile in registers.
//
// Every kind of tile has Element, Extents, and view<S, L>(): a function from a register's number to its lane, with the
// tile broadcast to S and laid out as L. A view fills no array, because every loop costs compile time. Making one may
// use the scratch arena, so an operation makes its views first.
#pragma once

#include "assignment.hpp"
#include "convert.hpp"

namespace tegula {
namespace detail {

template <class X>
concept InShared = requires(X x) {
  x.shared_address;
};

/// What `load` gives where its tile runs ahead, and stays in shared memory.
template <class X>
concept LoadedInPlace = bool(X::Owner::kIsLoaded);

template <class T>
struct Everywhere {
  T value;
  T operator()(int /*register*/) const { return value; }
};

template <class S, Layout L, class X>
decltype(auto) view_of(const X& x) {
  if constexpr (AnyTile<X>) {
    return x.template view<S, L>();
  } else {
    return Everywhere<X>{x};
  }
}

// In the GPU's own words, so that packing the halves again costs nothing.
inline void split_pair(unsigned pair, uint16_t& low, uint16_t& high) {
#if TG_GPU
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
#else
  low = uint16_t(pair), high = uint16_t(pair >> 16);
#endif
}
inline void split_pair(unsigned pair, uint8_t& low, uint8_t& high) { low = uint8_t(pair), high = uint8_t(pair >> 8); }

/// Sets each register to its lane of a view, converting as `cast` does.
template <class T, int COUNT, class View>
void assign_registers(T (&reg)[COUNT], const View& lane) {
  using From = decltype(lane(0));
  if constexpr (TG_GPU && NarrowFloat<T> && (Same<From, float> || Integer<From>)&&COUNT > 1) {
    using Format = typename T::Format;
    TG_UNROLL
    for (int r = 0; r < COUNT; r += 2) {
      const unsigned pair =
          Format::encode(to_float_for_narrowing<Format>(lane(r)), to_float_for_narrowing<Format>(lane(r + 1)));
      split_pair(pair, reg[r].bits, reg[r + 1].bits);
    }
#if TG_GPU && TG_ARCH >= 89
  } else if constexpr (Same<From, f8e4m3> && (Same<T, f16> || Same<T, bf16> || Same<T, float>)&&COUNT > 1) {
    TG_UNROLL
    for (int r = 0; r < COUNT; r += 2) {
      f16 low, high;
      split_pair(E4M3::widen_pair(lane(r).bits | lane(r + 1).bits << 8), low.bits, high.bits);
      reg[r] = T(low), reg[r + 1] = T(high);
    }
#endif
  } else {
    TG_UNROLL
    for (int r = 0; r < COUNT; ++r) reg[r] = T(lane(r));
  }
}

/// A broadcast on the CPU. It is filled row by row, so that the loops here and those that read it are vectorised.
template <class To, Layout M, class T, class S, Layout L>
Held<T, To, M> repeated_in_rows(const Held<T, S, L>& tile) {
  constexpr int kPicks = ((1 << To::kBits) - 1) & ~repeated_bits(S::dims(), To::dims());
  constexpr int kRow = 1 << To::shift(1), kStep = S::extent(0) > 1 ? 1 : 0;
  Held<T, To, M> wide;
  for (int row = 0; row < wide.kCount; row += kRow) {
    const T* const from = tile.reg + extract<kPicks>(row);
    for (int column = 0; column < kRow; ++column) wide.reg[row + column] = from[column * kStep];
  }
  return wide;
}

template <class T, class S, Layout L>
struct Held {
  static_assert(!TG_GUESSED || S::kRank <= 1, TG_NEEDS_TRACE);
  using Element = T;
  using Extents = S;
  TG_CONSTANT(Layout, kLayout, L);
  TG_CONSTANT(int, kRegisters, register_bits(S::kBits, L));
  TG_CONSTANT(int, kCount, 1 << count_bits(kRegisters));

  T reg[kCount];
  // No initialiser: NVRTC would write an empty member's undefined byte over the zeros of `Held{}`.
  TG_IF_CHECKED([[no_unique_address]] Origin<T> origin;)

  Held() = default;

  // Only the shape's home layout converts implicitly, so that `c ? tile : zeros<...>()` has one type.
  template <AnyTile X>
  explicit(L != Home<S>::kLayout) Held(const X& other) {
    static_assert(Same<typename X::Extents, S>, "the tile assigned has another shape: use broadcast or reshape");
    if constexpr (InRegisters<X> && sizeof(T) < sizeof(typename X::Element) && !TG_CPU) {
      Held<T, S, X::kLayout> narrowed;  // first, so that fewer bytes change hands
      assign_registers(narrowed.reg, other);
      *this = narrowed.template view<S, L>();
    } else if constexpr (Same<typename X::Extents, S>) {
      assign_registers(reg, other.template view<S, L>());
    }
  }

  // A variable keeps the type and layout that it was declared with.
  template <NotNarrowedNumber<T> X>
  Held& operator=(const X& other) {
    require_lossless<X, T>();
    if constexpr (AnyTile<X>) {
      *this = Held(other);
    } else {
      assign_registers(reg, Everywhere<T>{T(other)});
    }
    return *this;
  }
  Held& operator=(use_cast_to_assign_a_wider_number<T> constant) { return *this = T(constant.value); }

  T operator()(int r) const { return reg[r]; }

  template <class To, Layout M>
  decltype(auto) view() const {
    if constexpr (Same<To, S> && M == L) {
      return *this;
    } else if constexpr (Same<To, S>) {
      return convert<M>(*this);
    } else if constexpr (TG_CPU && kCount == 1) {
      return Everywhere<T>{reg[0]};
    } else if constexpr (TG_CPU) {
      return repeated_in_rows<To, M>(*this);
    } else {
      constexpr int kRepeated = repeated_bits(S::dims(), To::dims()), kWide = register_bits(To::kBits, M);
      constexpr int kPicks = extract<kWide>(kWide & ~kRepeated);
      return [narrow = view<S, without(M, kRepeated)>()](int r) { return narrow.reg[extract<kPicks>(r)]; };
    }
  }

  TG_TILE_MISUSES
  TG_IF_CHECKED(TG_LOCATED_OPERATORS(Held))
};

template <class T, class S>
using Plain = Held<T, S, Home<S>::kLayout>;

/// The layout that a tile has, or would get.
template <class X>
constexpr Layout layout_of() {
  if constexpr (InRegisters<X>) {
    return X::kLayout;
  } else {
    return Home<ShapeOf<X>>::kLayout;
  }
}

/// The lanes of a view. A tile that is declared in an inner block would be copied by g++ to return it.
template <class T, class S, Layout L, class View>
Held<T, S, L> tile_from(const View& lane) {
  Held<T, S, L> tile;
  assign_registers(tile.reg, lane);
  return tile;
}

/// Any tile, in registers, as elements of type T.
template <class T, class X>
decltype(auto) held_as(const X& x) {
  if constexpr (InRegisters<X> && Same<T, ElementOf<X>>) {
    return x;
  } else {
    return tile_from<T, ShapeOf<X>, layout_of<X>()>(view_of<ShapeOf<X>, layout_of<X>()>(x));
  }
}

/// The same registers under another shape and layout. A result of rank 0 is a plain number.
template <class To, Layout M, class T, class S, Layout L>
auto relabel(const Held<T, S, L>& tile) {
  if constexpr (To::kRank == 0) {
    return tile.reg[0];
  } else {
    Held<T, To, M> result;
    static_assert(sizeof result == sizeof tile);
    copy_bytes(&result, &tile, sizeof tile);
    return result;
  }
}

}  // namespace detail

/// Every tile of this shape converts to it.
template <class T, int... EXTENTS>
using Tile = detail::Plain<T, detail::Shape<EXTENTS...>>;

template <class Site, class T, int... EXTENTS, class V>
auto full(V value) {
  static_assert(!detail::AnyTile<V>, "full takes a plain number: use broadcast for a tile");
  if constexpr (sizeof...(EXTENTS) == 0) {
    return T(value);
  } else {
    using S = detail::Shape<EXTENTS...>;
    return detail::tile_from<T, S, detail::FreshAt<Site::kSite, S>::kLayout>(detail::Everywhere<T>{T(value)});
  }
}

template <class X, class V>
auto full_like(const X& /*model*/, V value) {
  using T = detail::ElementOf<X>;
  if constexpr (detail::AnyTile<X>) {
    constexpr detail::Layout kLayout = detail::layout_of<X>();
    return detail::tile_from<T, detail::ShapeOf<X>, kLayout>(detail::view_of<detail::ShapeOf<X>, kLayout>(value));
  } else {
    return T(value);
  }
}

}  // namespace tegula
