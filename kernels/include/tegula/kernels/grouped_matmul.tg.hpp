// Products of groups of rows, each with a matrix of its own.
#pragma once
#include "matmul.tg.hpp"

namespace tegula::kernels {

/// Any grid works. Matrix i of `windows` is the BM rows of a from row i on, so that the copy engine can start a tile at
/// any row. A tile's rows beyond its group are computed and not stored.
template <class T, class Out, int BM, int BN, int BK, bool TB>
void grouped_matmul(Tiled<const T, 1, BM, BK> windows, Matrices<T, BK, BN, TB> b, const int32_t* sizes, Out* c,
                    int64_t c_stride) {
  constexpr unsigned kHint = BM <= 16 ? unsigned{evict_first} : 0U;  // Such small groups read their matrices once.
  const int rows = int(extent<0>(windows) - 1 + extent<1>(windows)), steps = int(tile_count<2>(windows));
  const int64_t columns = extent<(TB ? 1 : 2)>(b), across = tile_count<(TB ? 1 : 2)>(b);
  int64_t tile = program_id(Axis::X);  // counted from the group's first
  for (int group = 0, start = 0; group < extent<0>(b); ++group) {
    const int size = int(min(max(load(sizes + group), 0), rows - start)), down = cdiv(size, BM);
    for (; tile < down * across; tile += num_programs(Axis::X)) {
      const int j = int(tile / down), top = start + int(tile % down) * BM;
      const int window = min(top, int(extent<0>(windows)) - 1);
      auto acc = accumulator<BM, BN>();
      for (int k = 0; k < steps; ++k) {
        auto inputs = load(windows[window], 0, k);
        acc = dot(inputs, upright<TB>(load<kHint>(b[group], TB ? j : k, TB ? k : j)), acc);
      }
      auto row = column(window + arange<0, BM>());
      auto at = j * int64_t{BN} + arange<0, BN>();
      store<unordered>(c + row * c_stride + at, acc, row >= top && row < start + size && at < columns);
    }
    tile -= down * across;
    start += size;
  }
}
TG_KERNEL(GroupedMatmul, grouped_matmul, BM = 64, BN = 64, BK = 64, TB = true);

}  // namespace tegula::kernels
