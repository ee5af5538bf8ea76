// Loads and stores of a tile on the CPU: row by row, so that a contiguous row is one copy.
#pragma once

#include "addresses.hpp"

namespace tegula::detail {

template <bool STORE, class T>
void access_one(T& lane, const T* at) {
  if constexpr (STORE) {
    *const_cast<T*>(at) = lane;
  } else {
    lane = *at;
  }
}

/// Loads or stores `lanes`, which for a load start as the fill.
template <bool STORE, unsigned HINTS, int BACK, class T, class S, Layout L, class P, class M>
void access_lanes(Held<T, S, L>& lanes, const P& p, const M& mask) {
  constexpr int kRow = 1 << S::shift(1), kExtent = S::extent(0);
  constexpr bool kWholeRows = AnyBox<M> || ShapeOf<M>::extent(0) == 1;
  int low = 0, high = kExtent;
  if constexpr (AnyBox<M>) {
    low = mask.low[0];
    high = lesser(mask.high[0], kExtent);
    if (low >= high) return;
  }
  const auto& address = p.template view<S, L>();
  const auto& wanted = view_of<S, L>(mask);
  for (int row = 0; row < lanes.kCount; row += kRow) {
    if (!is_real<S>(row) || (kWholeRows && !wanted(row + low))) continue;
    T* const lane = lanes.reg + row;
    bool adjacent = is_consecutive<P>();
    if constexpr (AnyAffine<P>) adjacent = adjacent || p.stride[0] == 1;
    const T* const start = address(row);
    if (adjacent && kWholeRows && high - low == kExtent) {
      for (int j = 0; j < kExtent; ++j) access_one<STORE>(lane[j], start + j);
    } else if (adjacent) {
      for (int j = low; j < high; ++j) {
        if (kWholeRows || wanted(row + j)) access_one<STORE>(lane[j], start + j);
      }
    } else {
      for (int j = low; j < high; ++j) {
        if (kWholeRows || wanted(row + j)) access_one<STORE>(lane[j], address(row + j));
      }
    }
  }
}

}  // namespace tegula::detail
