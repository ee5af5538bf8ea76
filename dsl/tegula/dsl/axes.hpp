// Adding, repeating and reordering axes. No lane changes hands, and what is symbolic stays so.
#pragma once

#include "operators.hpp"

namespace tegula {
namespace detail {

/// For each axis of a result, counting from the last, a hex digit: the axis that it comes from, or kNewAxis.
TG_CONSTANT(int, kNewAxis, 4);
constexpr int source_axis(int sources, int back) { return sources >> 4 * back & 15; }

constexpr Dims moved_dims(Dims from, int rank, int sources) {
  Dims to{rank};
  for (int back = 0; back < rank; ++back) {
    if (source_axis(sources, back) != kNewAxis) to.extent[back] = from.extent[source_axis(sources, back)];
  }
  return to;
}

constexpr int moved_axis(int axis, int rank, int sources) {
  for (int back = 0; back < rank; ++back) {
    if (source_axis(sources, back) == axis) return back;
  }
  return kNoAxis;
}

constexpr Layout moved_layout(Layout layout, Dims from, int rank, int sources) {
  const Dims to = moved_dims(from, rank, sources);
  Layout moved = 0;
  for (int t = 0; t < kThreadBits; ++t) {
    const int bit = target(layout, t);
    for (int axis = 0; axis < from.rank && bit >= 0; ++axis) {
      if ((from.mask(axis) >> bit & 1) == 0) continue;
      moved |= place(t, bit - from.shift(axis) + to.shift(moved_axis(axis, rank, sources)));
    }
  }
  return moved;
}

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

}  // namespace detail

template <int... EXTENTS, class X>
auto broadcast(const X& x) {
  using namespace detail;
  using To = Shape<EXTENTS...>;
  static_assert(broadcasts_to(ShapeOf<X>::dims(), To::dims()), "only axes of extent 1 can be broadcast");
  if constexpr (To::kRank == 0 || Same<To, ShapeOf<X>>) {
    return x;
  } else if constexpr (AnyAffine<X>) {
    return Affine<ElementOf<X>, To, X::kUnit>{x.base, {x.stride[0], x.stride[1], x.stride[2], x.stride[3]}, x.odd};
  } else {
    Plain<ElementOf<X>, To> tile;
    assign_registers(tile.reg, view_of<To, default_layout(To::kBits)>(x));
    return tile;
  }
}

/// A new axis of extent 1, which is axis AXIS of the result.
template <int AXIS, class X>
auto expand_dims(const X& x) {
  using namespace detail;
  constexpr int kRank = ShapeOf<X>::kRank + 1, kBack = (AXIS < 0 ? -1 - AXIS : kRank - 1 - AXIS) & 3;
  static_assert(AXIS >= -kRank && AXIS < kRank, "the result has no such axis");
  constexpr int kBelow = (1 << 4 * kBack) - 1;
  if constexpr (AnyTile<X>) {
    return with_axes<kRank, (0x3210 & kBelow) | kNewAxis << 4 * kBack | (0x3210 & ~kBelow) << 4>(x);
  } else {
    return broadcast<1>(x);
  }
}

/// N to Nx1.
template <class X>
auto column(const X& x) {
  static_assert(detail::ShapeOf<X>::kRank == 1, "column takes a tile of one axis: use expand_dims for others");
  return detail::with_axes<2, detail::kNewAxis>(x);
}

/// Axis k of the result is axis AXES[k] of x.
template <int... AXES, class X>
auto permute(const X& x) {
  constexpr int kRank = detail::ShapeOf<X>::kRank;
  static_assert(sizeof...(AXES) == kRank && (0 | ... | (1 << (AXES & 15))) == (1 << kRank) - 1,
                "permute needs each axis of the tile once");
  constexpr int kSources = [] {
    int sources = 0;
    ((sources = sources << 4 | ((kRank - 1 - AXES) & 3)), ...);
    return sources;
  }();
  return detail::with_axes<kRank, kSources>(x);
}

/// The last two axes change places.
template <class X>
auto trans(const X& x) {
  static_assert(detail::ShapeOf<X>::kRank >= 2, "trans needs two axes: use column for a tile of one");
  if constexpr (requires { x.transposed(); }) {
    return x.transposed();
  } else {
    return detail::with_axes<detail::ShapeOf<X>::kRank, 0x3201>(x);
  }
}

}  // namespace tegula
