// Sorting and merging the rows of a tile on the CPU.
#pragma once

#include "merging.hpp"

namespace tegula::detail {

template <class T, class Less>
void merge_into(T* to, const T* from, int begin, int seam, int end, const Less& less) {
  Merger<T, Less> merger(from, begin, seam, end, 0, less);
  for (int i = begin; i < end; ++i) to[i] = merger.next();
}

/// Gives each row to arrange(lanes, spare), which says in which of the two it left the result.
template <class T, class S, Layout L, class F>
Plain<T, S> arrange_rows(Held<T, S, L> tile, int count, const F& arrange) {
  constexpr int kRow = 1 << S::shift(1), kRoom = S::extent(0) + 1;
  T* const lanes = scratch<T, 2 * kRoom>();
  for (int row = 0; row < tile.kCount; row += kRow) {
    if (!is_real<S>(row)) continue;
    copy_bytes(lanes, tile.reg + row, count * sizeof(T));
    copy_bytes(tile.reg + row, arrange(lanes, lanes + kRoom), count * sizeof(T));
  }
  return tile;
}

template <bool STABLE, class T, class S, Layout L, class Less>
Plain<T, S> sort_rows(const Held<T, S, L>& tile, const Less& less, int count) {
  return arrange_rows(tile, count, [&](T* lanes, T* spare) {
    for (int run = 1; run < count; run *= 2) {
      for (int begin = 0; begin < count; begin += 2 * run) {
        merge_into(spare, lanes, begin, lesser(begin + run, count), lesser(begin + 2 * run, count), less);
      }
      T* const merged = spare;
      spare = lanes;
      lanes = merged;
    }
    return lanes;
  });
}

template <class T, class S, Layout L, class Less>
Plain<T, S> merge_rows(const Held<T, S, L>& tile, int seam, const Less& less, int count) {
  return arrange_rows(tile, count, [&](T* lanes, T* spare) {
    merge_into(spare, lanes, 0, seam, count, less);
    return spare;
  });
}

}  // namespace tegula::detail
