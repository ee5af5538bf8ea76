// Where a tensor's tile lies: as addresses under a mask, and as a box for the copy engine.
#pragma once

#include "../axes.hpp"
#include "../memory.hpp"
#include "../tensor_argument.hpp"
#if TG_TMA
#include "shared_tile.hpp"
#endif

namespace tegula {
enum ZeroPadded { zero_padded };  ///< What lies outside an axis is 0.
}

namespace tegula::detail {

/// What a `Tiled` holds. Axes count from the last.
template <class T>
struct TensorState {
  T* data;
  int64_t extents[4], strides[4];
  const void* map;
  int fact;
  int outer[2];  // the map's coordinates along the axes that [] has dropped
};

/// A tile's place in its tensor, in tiles. Axes count from the last.
struct TilePlace {
  int64_t at[4];
};

/// A tile's first coordinate in an aligned tensor. One that is negative, which a TMA store may not be given, or that
/// would wrap round, is moved just past the longest axis.
TG_INLINED int box_coordinate(int64_t index, int extent) {
  const unsigned past = (unsigned(kLongestMappedAxis) + extent - 1) / extent;
  return int(uint64_t(index) < past ? unsigned(index) : past) * extent;
}

template <class S, class... I>
TilePlace tile_place(I... index) {
  static_assert(sizeof...(I) == S::kRank && (Integer<I> && ...),
                "a tile of a tensor has one plain index for each axis");
  TilePlace place{};
  int back = sizeof...(I);
  ((place.at[--back & 3] = int64_t(index)), ...);
  return place;
}

#if TG_TRACE

template <class S, int BACK = 0, class T>
auto lanes_of(const TensorState<T>& tensor, const TilePlace& place) {
  if constexpr (BACK == S::kRank) {
    return tuple(tensor.data, true);
  } else {
    const auto outer = lanes_of<S, BACK + 1>(tensor, place);
    constexpr int kExtent = S::extent(BACK);
    const auto index = place.at[BACK] * kExtent + coordinates<S, BACK>();
    return tuple(outer.first + index * tensor.strides[BACK], outer.second && index < tensor.extents[BACK]);
  }
}

#else

template <class S, int BACK>
auto coordinates() {
  constexpr int kStep = S::extent(BACK) > 1 ? 1 : 0;
  using Line = TG_SHAPE_OF((Dims{S::kRank}.with(BACK, S::extent(BACK))));
  Affine<int, Line, (kStep == 1 ? BACK : kNoAxis)> line{0, {}, 0};
  line.stride[BACK] = kStep;
  return line;
}

/// The addresses of a tile and its mask.
template <class S, class T>
auto lanes_of(const TensorState<T>& tensor, const TilePlace& place) {
  Affine<T*, S, kNoAxis> addresses{tensor.data, {}};
  Box<S, false> inside;
  constexpr Dims kDims = S::dims();
  TG_UNROLL
  for (int back = 0; back < S::kRank; ++back) {
    const uint64_t extent = kDims.extent[back], index = place.at[back];
    // An aligned tensor's coordinates need only 32 bits, and a tile that is outside it has no elements within its
    // limit.
    const bool is_short = tensor.fact != kAnyTensor && extent > 1;
    const auto start =
        int64_t(is_short ? unsigned(box_coordinate(place.at[back], kDims.extent[back])) : index * extent);
    addresses.base += int64_t(uint64_t(start) * uint64_t(tensor.strides[back]));
    // Otherwise the index is tested, and not the first element's, which may have wrapped round.
    if (!is_short) inside.on &= index < (uint64_t(tensor.extents[back]) + extent - 1) / extent;
    if (kDims.extent[back] == 1) continue;
    addresses.stride[back] = tensor.strides[back];
    inside.cuts[back] = int(unsigned(tensor.extents[back]) - unsigned(start));
    inside.high[back] = tensor.fact == kAnyTensor ? count_below(start, tensor.extents[back], 0, kDims.extent[back])
                                                  : lesser(inside.cuts[back], kDims.extent[back]);
  }
#if TG_GPU
  if (tensor.fact != kAnyTensor && kDims.extent[0] * sizeof(T) % 16 == 0) {
    __builtin_assume((reinterpret_cast<int64_t>(addresses.base) & 15) == 0);
  }
#endif
  return tuple(addresses, inside);
}

#endif

/// An axis's coordinates within a tile. Outer axes of extent 1 get a plain 0, which compiles much sooner.
template <class S, int BACK>
TG_INLINED auto steps_along() {
  if constexpr (BACK != 0 && S::extent(BACK) == 1) {
    return 0;
  } else {
    return coordinates<S, BACK>();
  }
}

/// `lanes` gives the coordinates and the mask of a tile's lanes from `first` on, along an axis with this kind of edge.
template <class Kind>
struct Edge {
  static_assert(Same<Kind, ZeroPadded>, "an edge is zero_padded, clamped or periodic");

  template <class S, int BACK>
  TG_INLINED static auto lanes(int64_t first, int64_t extent) {
    const auto index = first + steps_along<S, BACK>();
    return tuple(index, index >= 0 && index < extent);
  }
};

/// The addresses and the mask of the tile whose first element is at `first`, which may be outside the tensor. The last
/// of the edges serves all the axes that are left.
template <class S, int AXIS = 0, class T, class P, class M, class Kind = ZeroPadded, class... Later>
TG_INLINED auto lanes_along(const TensorState<T>& tensor, const int64_t (&first)[S::kRank], const P& outer,
                            const M& inside, Kind edge = {}, Later... later) {
  constexpr int kBack = S::kRank - 1 - AXIS;
  const auto own = Edge<Kind>::template lanes<S, kBack>(first[AXIS], tensor.extents[kBack]);
  const auto addresses = outer + own.first * tensor.strides[kBack];
  const auto mask = inside && own.second;
  if constexpr (kBack == 0) {
    return tuple(addresses, mask);
  } else if constexpr (sizeof...(Later) == 0) {
    return lanes_along<S, AXIS + 1>(tensor, first, addresses, mask, edge);
  } else {
    return lanes_along<S, AXIS + 1>(tensor, first, addresses, mask, later...);
  }
}

template <class S, class T, class... Kinds>
TG_INLINED auto lanes_from(const TensorState<T>& tensor, const int64_t (&first)[S::kRank], Kinds... edges) {
  static_assert(sizeof...(Kinds) <= 1 || sizeof...(Kinds) == S::kRank,
                "give one edge for all the axes, or one for each");
  return lanes_along<S>(tensor, first, tensor.data, true, edges...);
}

#if TG_TMA
template <class S, class T>
constexpr TensorBox box_for() {
  return TensorBox(sizeof(T), S::extent(3) * S::extent(2), S::extent(1), S::extent(0), !Same<T, const T>);
}

template <class S, class T>
BoxPlace first_box(const TensorState<T>& tensor, const TilePlace& place) {
  constexpr int kColumns = S::extent(0), kRows = S::extent(1), kBytes = box_for<S, T>().bytes,
                kBoxRows = box_for<S, T>().rows;
  return {tensor.map,
          box_coordinate(place.at[0], kColumns),
          box_coordinate(place.at[1], kRows),
          box_coordinate(place.at[2], 1) + tensor.outer[0],
          box_coordinate(place.at[3], 1) + tensor.outer[1],
          sizeof(T),
          kBytes,
          kBoxRows};
}
#endif

}  // namespace tegula::detail
