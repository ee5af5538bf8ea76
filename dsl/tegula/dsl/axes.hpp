// Adding, repeating and reordering axes. No lane changes hands, and what is symbolic stays so.
#pragma once

#include "operators.hpp"

namespace tegula::detail {

/// The index in From of To's lane `index`.
template <class From, class To, int SOURCES, int BACK = 0>
int source_index(int index) {
  if constexpr (BACK == To::kRank) {
    return 0;
  } else {
    constexpr int kShift = From::shift(source_axis(SOURCES, BACK));
    return coordinate<To, BACK>(index) << kShift | source_index<From, To, SOURCES, BACK + 1>(index);
  }
}

template <int RANK, int SOURCES, class X>
auto with_axes(const X& x) {
  static_assert(RANK <= 4, "a tile has at most 4 axes");
  using From = ShapeOf<X>;
  using To = TG_SHAPE_OF(moved_dims(From::dims(), RANK, SOURCES));
  if constexpr (!AnyTile<X>) {
    return x;
  } else if constexpr (AnyAffine<X>) {
    Affine<ElementOf<X>, To, moved_axis(X::kUnit, RANK, SOURCES)> to{x.base, {}, x.odd};
    TG_UNROLL
    for (int back = 0; back < RANK; ++back) {
      if (source_axis(SOURCES, back) != kNewAxis) to.stride[back] = x.stride[source_axis(SOURCES, back) & 3];
    }
    return to;
  } else if constexpr (AnyBox<X>) {
    Box<To, X::kHasLow> to{x.on};
    to.uncut = x.uncut;
    TG_UNROLL
    for (int back = 0; back < RANK; ++back) {
      if (source_axis(SOURCES, back) == kNewAxis) continue;
      to.low[back] = x.low[source_axis(SOURCES, back) & 3];
      to.high[back] = x.high[source_axis(SOURCES, back) & 3];
      to.cuts[back] = x.cuts[source_axis(SOURCES, back) & 3];
    }
    return to;
  } else if constexpr (InShared<X>) {
    return with_axes<RANK, SOURCES>(held_as<ElementOf<X>>(x));
  } else if constexpr (AnyComputed<X>) {
    auto a = with_axes<RANK, SOURCES>(x.a);
    auto b = with_axes<RANK, SOURCES>(x.b);
    auto c = with_axes<RANK, SOURCES>(x.c);
    return Computed<typename X::Function, ElementOf<X>, decltype(a), decltype(b), decltype(c)>{a, b, c, x.added};
  } else if constexpr (AnyExact<X> || Loose<X>) {
    const auto lanes = with_axes<RANK, SOURCES>(static_cast<const Held<ElementOf<X>, From, X::kLayout>&>(x));
    if constexpr (Loose<X>) {
      return LooseTile<To, decltype(lanes)::kLayout>{lanes};
    } else {
      return Exact<ElementOf<X>, To, decltype(lanes)::kLayout>{lanes, with_axes<RANK, SOURCES>(x.wide)};
    }
  } else {
    Held<ElementOf<X>, To, moved_layout(X::kLayout, From::dims(), RANK, SOURCES)> to;
    constexpr int kRegisters = decltype(to)::kRegisters;
    if constexpr (TG_CPU && To::extent(0) > 1) {
      // In strips a cache line wide, since the source is read across its rows.
      constexpr int kRow = 1 << To::shift(1), kStrip = lesser(kRow, 16);
      constexpr int kStep = 1 << From::shift(source_axis(SOURCES, 0));
      for (int strip = 0; strip < kRow; strip += kStrip) {
        for (int row = strip; row < to.kCount; row += kRow) {
          const auto* const from = x.reg + source_index<From, To, SOURCES>(row);
          for (int j = 0; j < kStrip; ++j) to.reg[row + j] = from[j * kStep];
        }
      }
    } else {
      TG_UNROLL
      for (int r = 0; r < to.kCount; ++r) {
        to.reg[r] = x.reg[extract<X::kRegisters>(source_index<From, To, SOURCES>(deposit<kRegisters>(r)))];
      }
    }
    return to;
  }
}

template <class To, class X>
auto repeated(const X& x) {
  if constexpr (AnyAffine<X>) {
    return Affine<ElementOf<X>, To, X::kUnit>{x.base, {x.stride[0], x.stride[1], x.stride[2], x.stride[3]}, x.odd};
  } else {
    return tile_from<ElementOf<X>, To, Home<To>::kLayout>(view_of<To, Home<To>::kLayout>(x));
  }
}

}  // namespace tegula::detail

#include "axis_names.hpp"
