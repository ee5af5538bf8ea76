// Matrix products, batched along the first axis.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// A batch of matrices in tiles of ROWS x COLUMNS. If TRANSPOSED, the tensor holds their transposes.
template <class T, int ROWS, int COLUMNS, bool TRANSPOSED>
using Matrices = Tiled<const T, 1, (TRANSPOSED ? COLUMNS : ROWS), (TRANSPOSED ? ROWS : COLUMNS)>;

template <bool TRANSPOSED>
auto upright(const auto& tile) {
  if constexpr (TRANSPOSED) {
    return trans(tile);
  } else {
    return tile;
  }
}

/// c = epilogue(a b, rows, columns). The epilogue gets a tile of sums, a column of its row indices, and its column
/// indices; those at an edge run past it. With no STAGES the loop is a plain one, whose loads run ahead in warps of
/// their own: that is faster where the threads have no time to spare, and slower to compile.
template <int STAGES, bool TA, bool TB, class T, int... A_TILE, class Out, int BM, int BN>
void matmul_with(Tiled<const T, A_TILE...> a, const auto& b, Tiled<Out, 1, BM, BN> c, const auto& epilogue) {
  const auto steps = tile_count<(TA ? 1 : 2)>(a);
  const auto each_tile = [&](const auto& add_products) {
    for (auto [batch, i, j] : tiles(c)) {
      auto acc = accumulator<BM, BN, decltype(+T())>();
      add_products(acc, batch, i, j);
      store<unordered>(c[batch], i, j, epilogue(acc, column(i * BM + arange<0, BM>()), j * BN + arange<0, BN>()));
    }
  };
  if constexpr (STAGES == 0) {
    each_tile([&](auto& acc, auto batch, auto i, auto j) {
      for (int k = 0; k < steps; ++k) {
        auto x = load(a[batch], TA ? k : i, TA ? i : k);
        auto y = load(b[batch], TB ? j : k, TB ? k : j);
        acc = dot(upright<TA>(x), upright<TB>(y), acc);
      }
    });
  } else {
    auto operands = pipeline<STAGES>(tiles(c), steps, [&](auto batch, auto i, auto j, int k) {
      return tuple(fetch(a[batch], TA ? k : i, TA ? i : k), fetch(b[batch], TB ? j : k, TB ? k : j));
    });
    each_tile([&](auto& acc, auto...) {
      for (auto [x, y] : operands) acc = dot(upright<TA>(x), upright<TB>(y), acc);
    });
  }
}

template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB>
void matmul(Matrices<T, BM, BK, TA> a, Matrices<T, BK, BN, TB> b, Tiled<Out, 1, BM, BN> c) {
  matmul_with<STAGES, TA, TB>(a, b, c, [](auto sums, auto /*rows*/, auto /*columns*/) { return sums; });
}
TG_KERNEL(Matmul, matmul, BM = 64, BN = 64, BK = 32, STAGES = 3, TA = false, TB = false);

}  // namespace tegula::kernels
