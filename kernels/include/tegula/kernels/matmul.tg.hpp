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
/// indices; those at an edge run past it.
template <int STAGES, bool TA, bool TB, class T, int... A_TILE, class Out, int BM, int BN>
void matmul_with(Tiled<const T, A_TILE...> a, const auto& b, Tiled<Out, 1, BM, BN> c, const auto& epilogue) {
  auto operands = pipeline<STAGES>(tiles(c), tile_count < TA ? 1 : 2 > (a), [&](auto batch, auto i, auto j, int k) {
    return tuple(fetch(a[batch], TA ? k : i, TA ? i : k), fetch(b[batch], TB ? j : k, TB ? k : j));
  });
  for (auto [batch, i, j] : tiles(c)) {
    auto acc = accumulator<BM, BN, decltype(+T())>();
    for (auto [x, y] : operands) acc = dot(upright<TA>(x), upright<TB>(y), acc);
    store<unordered>(c[batch], i, j, epilogue(acc, column(i * BM + arange<0, BM>()), j * BN + arange<0, BN>()));
  }
}

template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB>
void matmul(Matrices<T, BM, BK, TA> a, Matrices<T, BK, BN, TB> b, Tiled<Out, 1, BM, BN> c) {
  matmul_with<STAGES, TA, TB>(a, b, c, [](auto sums, auto /*rows*/, auto /*columns*/) { return sums; });
}
TG_KERNEL(Matmul, matmul, BM = 64, BN = 64, BK = 32, STAGES = 3, TA = false, TB = false);

}  // namespace tegula::kernels
