// names: view View
// Tensors that a kernel makes of a pointer.
#pragma once

#include "pipeline.hpp"
#include "tensors.hpp"
#include "unrolled.hpp"

namespace tegula {

/// As `Tiled`, but made inside a kernel by `view`.
template <class T, int... TILE>
struct View {
  static_assert(sizeof...(TILE) >= 1 && sizeof...(TILE) <= 4, "a view has 1 to 4 axes");

  detail::TensorState<T> view_;  // not for users
};

/// view<BM, BK>(a, {rows, columns}, {row_stride, 1}) is an array of those extents, cut in tiles of BM x BK. An extent
/// below 0 counts as 0.
template <int... TILE, class T>
TG_INLINED View<T, TILE...> view(T* data, const int64_t (&extents)[sizeof...(TILE)],
                                 const int64_t (&strides)[sizeof...(TILE)]) {
  constexpr int kLast = sizeof...(TILE) - 1;
  detail::TensorState<T> state{data, {}, {}, nullptr, detail::kAnyTensor, {}};
  static_for<0, kLast + 1>([&]<int AXIS>() {
    state.extents[kLast - AXIS] = extents[AXIS] > 0 ? extents[AXIS] : 0;
    state.strides[kLast - AXIS] = strides[AXIS];
  });
  return {state};
}

/// The same of a row-major array with no gaps.
template <int... TILE, class T>
TG_INLINED View<T, TILE...> view(T* data, const int64_t (&extents)[sizeof...(TILE)]) {
  int64_t strides[sizeof...(TILE)], stride = 1;
  static_for<int(sizeof...(TILE)) - 1, -1, -1>([&]<int AXIS>() {
    strides[AXIS] = stride;
    stride *= extents[AXIS];
  });
  return view<TILE...>(data, extents, strides);
}

template <unsigned SITE = 0, class T, int... TILE, class... I>
TG_INLINED auto fetch(const View<T, TILE...>& array, I... index) {
  using S = detail::Shape<TILE...>;
  const auto lanes = detail::lanes_of<S>(array.view_, detail::tile_place<S>(index...));
  return fetch<SITE>(lanes.first, lanes.second);
}

}  // namespace tegula
