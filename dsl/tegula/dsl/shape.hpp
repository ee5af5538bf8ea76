// Shapes. Each extent is padded to a power of two, so a lane's *index* is its coordinates' bits side by side.
// Inside the library axes count from the last ("back"), as broadcasting aligns them.
#pragma once

#include "traits.hpp"

namespace tegula::detail {

/// A shape as a value, for computing with. Axes past the rank have extent 1.
struct Dims {
  int rank = 0;
  int extent[4] = {1, 1, 1, 1};

  constexpr int bits(int back) const { return log2_ceil(extent[back]); }
  constexpr int shift(int back) const { return back == 0 ? 0 : bits(back - 1) + shift(back - 1); }
  constexpr int mask(int back) const { return ((1 << bits(back)) - 1) << shift(back); }

  constexpr Dims with(int back, int new_extent) const {
    Dims result = *this;
    result.extent[back] = new_extent;
    return result;
  }
  constexpr Dims without(int back) const {
    Dims result{rank - 1};
    for (int b = 0; b < rank - 1; ++b) result.extent[b] = extent[b < back ? b : b + 1];
    return result;
  }
};

template <int... EXTENTS>
struct Shape {
  static_assert(sizeof...(EXTENTS) <= 4, "a tile has at most 4 axes");
  static_assert(((EXTENTS > 0) && ...) && (1.0 * ... * EXTENTS) <= 1 << 18,
                "a tile has 1 to 262144 (2^18) elements: choose another block size");
  TG_CONSTANT(int, kRank, sizeof...(EXTENTS));
  TG_CONSTANT(int, kLanes, int((1U * ... * unsigned(EXTENTS))));
  TG_CONSTANT(int, kBits, kLanes > 0 && kLanes <= 1 << 18 ? (0 + ... + log2_ceil(EXTENTS)) : 0);
  TG_CONSTANT(bool, kPadded, kLanes != 1 << kBits);

  static constexpr Dims dims() {
    Dims result{sizeof...(EXTENTS)};
    [[maybe_unused]] int back = sizeof...(EXTENTS);
    ((result.extent[--back & 3] = EXTENTS), ...);
    return result;
  }
  static constexpr int extent(int back) { return dims().extent[back]; }
  static constexpr int shift(int back) { return dims().shift(back); }
  static constexpr int mask(int back) { return dims().mask(back); }
};

template <int RANK, int E3, int E2, int E1, int E0>
struct MakeShape {
  using Type =
      Either<RANK == 0, Shape<>,
             Either<RANK == 1, Shape<E0>,
                    Either<RANK == 2, Shape<E1, E0>, Either<RANK == 3, Shape<E2, E1, E0>, Shape<E3, E2, E1, E0>>>>>;
};
#define TG_SHAPE_OF(dims)                                                                                 \
  typename ::tegula::detail::MakeShape<(dims).rank, (dims).extent[3], (dims).extent[2], (dims).extent[1], \
                                       (dims).extent[0]>::Type

constexpr bool can_broadcast(Dims a, Dims b) {
  for (int back = 0; back < 4; ++back) {
    if (a.extent[back] != b.extent[back] && a.extent[back] != 1 && b.extent[back] != 1) return false;
  }
  return true;
}

constexpr Dims joint_dims(Dims a, Dims b) {
  for (int back = 0; back < 4; ++back) a.extent[back] = greater(a.extent[back], b.extent[back]);
  a.rank = greater(a.rank, b.rank);
  return a;
}

constexpr bool broadcasts_to(Dims from, Dims to) {
  for (int back = 0; back < 4; ++back) {
    if (from.extent[back] != to.extent[back] && from.extent[back] != 1) return false;
  }
  return from.rank <= to.rank;
}

/// The bits of an index in `to` along which `from` is repeated.
constexpr int repeated_bits(Dims from, Dims to) {
  int bits = 0;
  for (int back = 0; back < to.rank; ++back) bits |= from.extent[back] == 1 ? to.mask(back) : 0;
  return bits;
}

/// Whether a lane's index is its position: no axis but the outermost is padded.
constexpr bool is_dense(Dims dims) {
  int outer = 3;
  while (outer > 0 && dims.extent[outer] == 1) --outer;
  for (int back = 0; back < outer; ++back) {
    if (dims.extent[back] != 1 << dims.bits(back)) return false;
  }
  return true;
}

TG_CONSTANT(int, kNoAxis, -1);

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

template <class A, class B>
struct Broadcast {
  static_assert(can_broadcast(A::dims(), B::dims()),
                "these shapes do not broadcast: counting from the last axis, extents must be equal or 1");
  using Type = TG_SHAPE_OF(joint_dims(A::dims(), B::dims()));
};

/// The shape that all of these broadcast to.
template <class... S>
struct Joined;
template <class A>
struct Joined<A> {
  using Type = A;
};
template <class A, class B, class... S>
struct Joined<A, B, S...> : Joined<typename Either<Same<A, B> || Same<B, Shape<>>, Joined<A>,
                                                   Either<Same<A, Shape<>>, Joined<B>, Broadcast<A, B>>>::Type,
                                   S...> {};

template <class X>
struct Traits {
  using Extents = Shape<>;
  using Element = X;
};
template <class T>
struct Traits<T* __restrict__> : Traits<T*> {};  // g++ keeps it in deduced types
template <AnyTile X>
struct Traits<X> {
  using Extents = typename X::Extents;
  using Element = typename X::Element;
};
template <class X>
using ShapeOf = typename Traits<X>::Extents;
template <class X>
using ElementOf = typename Traits<X>::Element;
template <class X>
concept Mask = (Same<ElementOf<X>, bool>);
template <class... X>
using JointShape = typename Joined<ShapeOf<X>...>::Type;

/// A user's axis, which counts from the first or, if negative, from the last.
template <class S, int AXIS>
struct Back {
  static_assert(AXIS >= -S::kRank && AXIS < S::kRank, "this tile has no such axis");
  TG_CONSTANT(int, kValue, (AXIS < 0 ? -1 - AXIS : S::kRank - 1 - AXIS) & 3);
};

template <class S, int BACK>
int coordinate(int index) {
  constexpr int kMask = S::mask(BACK), kShift = S::shift(BACK);
  return (index & kMask) >> kShift;
}

/// Whether an index is a lane of the tile rather than padding.
template <class S, int BACK = 0>
bool is_real(int index) {
  if constexpr (!S::kPadded || BACK == S::kRank) {
    return true;
  } else {
    constexpr int kExtent = S::extent(BACK);
    return bool(int(coordinate<S, BACK>(index) < kExtent) & int(is_real<S, BACK + 1>(index)));
  }
}

/// Between an index and the lane's row-major position among the real lanes.
template <class S, int BACK = 0>
int position_of(int index) {
  if constexpr (!S::kPadded) {
    return index;
  } else if constexpr (BACK == S::kRank) {
    return 0;
  } else {
    constexpr int kExtent = S::extent(BACK);
    return coordinate<S, BACK>(index) + kExtent * position_of<S, BACK + 1>(index);
  }
}
template <class S, int BACK = 0>
int index_of(int position) {
  if constexpr (!S::kPadded) {
    return position;
  } else if constexpr (BACK == S::kRank) {
    return 0;
  } else {
    constexpr int kExtent = S::extent(BACK), kShift = S::shift(BACK);
    return position % kExtent << kShift | index_of<S, BACK + 1>(position / kExtent);
  }
}

}  // namespace tegula::detail
