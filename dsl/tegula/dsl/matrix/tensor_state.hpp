// Where a tensor's tile lies: as addresses under a mask, and as a box for the copy engine.
#pragma once

#include "../axes.hpp"
#include "../memory.hpp"
#include "../tensor_argument.hpp"
#if TG_HOPPER
#include "shared_tile.hpp"
#endif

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

/// A tile's first coordinate for the copy engine. One that is negative, which a store may not be given, or that would
/// wrap round, is moved just past the longest axis.
template <int EXTENT>
int box_coordinate(int64_t index) {
  constexpr uint64_t kPast = (unsigned(kLongestMappedAxis) + EXTENT - 1) / EXTENT;
  return int(uint64_t(index) < kPast ? uint64_t(index) : kPast) * EXTENT;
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

/// The addresses of a tile and its mask.
template <class S, class T>
auto lanes_of(const TensorState<T>& tensor, const TilePlace& place) {
  Affine<T*, S, kNoAxis> addresses{tensor.data, {}};
  Box<S, false> inside;
  constexpr Dims kDims = S::dims();
  TG_UNROLL
  for (int back = 0; back < S::kRank; ++back) {
    // The index is tested, and not the first element's, which may have wrapped round.
    const uint64_t extent = kDims.extent[back], index = place.at[back];
    const auto start = int64_t(index * extent);
    addresses.base += int64_t(uint64_t(start) * uint64_t(tensor.strides[back]));
    inside.on &= index < (uint64_t(tensor.extents[back]) + extent - 1) / extent;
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

/// `x` with so many more axes of extent 1 at its end.
template <int COUNT, class X>
TG_INLINED auto before_axes(const X& x) {
  if constexpr (COUNT == 0) {
    return x;
  } else {
    return before_axes<COUNT - 1>(expand_dims<-1>(x));
  }
}

/// The addresses and the mask of the tile whose first element is at `first`, which may be outside the tensor.
template <class S, int BACK = 0, class T>
TG_INLINED auto lanes_from(const TensorState<T>& tensor, const int64_t (&first)[S::kRank]) {
  if constexpr (BACK == S::kRank) {
    return tuple(tensor.data, true);
  } else {
    const auto outer = lanes_from<S, BACK + 1>(tensor, first);
    const auto index = first[S::kRank - 1 - BACK] + before_axes<BACK>(arange<0, S::extent(BACK)>());
    return tuple(outer.first + index * tensor.strides[BACK],
                 outer.second && index >= 0 && index < tensor.extents[BACK]);
  }
}

#if TG_HOPPER
template <class S, class T>
constexpr TensorBox box_for() {
  return TensorBox(sizeof(T), S::extent(3) * S::extent(2), S::extent(1), S::extent(0), !Same<T, const T>);
}

template <class S, class T>
BoxPlace first_box(const TensorState<T>& tensor, const TilePlace& place) {
  constexpr int kColumns = S::extent(0), kRows = S::extent(1), kBytes = box_for<S, T>().bytes,
                kBoxRows = box_for<S, T>().rows;
  return {tensor.map,
          box_coordinate<kColumns>(place.at[0]),
          box_coordinate<kRows>(place.at[1]),
          box_coordinate<1>(place.at[2]) + tensor.outer[0],
          box_coordinate<1>(place.at[3]) + tensor.outer[1],
          sizeof(T),
          kBytes,
          kBoxRows};
}
#endif

}  // namespace tegula::detail
