// Matrix products, batched along the first axis.
#pragma once
#include "shares.tg.hpp"
#include "upright.tg.hpp"

namespace tegula::kernels {

/// A batch of matrices in tiles of ROWS x COLUMNS. If TRANSPOSED, the tensor holds their transposes.
template <class T, int ROWS, int COLUMNS, bool TRANSPOSED>
using Matrices = Tiled<const T, 1, (TRANSPOSED ? COLUMNS : ROWS), (TRANSPOSED ? ROWS : COLUMNS)>;

/// acc + x y or, if SWAPS, the transpose of that sum.
template <bool SWAPS, bool TA, bool TB>
auto add_product(const auto& acc, const auto& x, const auto& y) {
  if constexpr (SWAPS) {
    return dot(upright<!TB>(y), upright<!TA>(x), acc);
  } else {
    return dot(upright<TA>(x), upright<TB>(y), acc);
  }
}

/// c = epilogue(a b, rows, columns). The epilogue gets a tile of sums, a column of its row indices, and its column
/// indices; those at an edge run past it. With no STAGES the loop is a plain one, whose loads run ahead in warps of
/// their own: that is faster where the threads have no time to spare, and slower to compile.
template <int STAGES, bool TA, bool TB, class T, int... A_TILE, class Out, int BM, int BN, unsigned SPLIT = 0>
void matmul_with(Tiled<const T, A_TILE...> a, const auto& b, Tiled<Out, 1, BM, BN> c, const auto& epilogue,
                 const Split<SPLIT>& split = {}) {
  constexpr unsigned kHint = (SPLIT & kStreamsRight) != 0 ? unsigned{evict_first} : 0;
  constexpr bool kSwaps = (SPLIT & kSwapsOperands) != 0;
  const Shares<BM, BN, SPLIT> shares(c, int(tile_count<(TA ? 1 : 2)>(a)), split);
  const auto each_share = [&](const auto& add_products) {
    for (const Share s : shares) {
      auto acc = accumulator<(kSwaps ? BN : BM), (kSwaps ? BM : BN), decltype(+T())>();
      add_products(acc, s);
      if (!shares.completes(s, acc)) continue;
      const auto rows = column(s.i * int64_t{BM} + arange<0, BM>());
      const auto columns = s.j * int64_t{BN} + arange<0, BN>();
      store<unordered>(c[s.batch], s.i, s.j, epilogue(upright<kSwaps>(acc), rows, columns));
    }
  };
  if constexpr (STAGES == 0) {
    each_share([&](auto& acc, const Share& s) {
      for (int k = s.start; k < s.start + s.steps; ++k) {
        auto x = load(a[s.batch], TA ? k : s.i, TA ? s.i : k);
        auto y = load<kHint>(b[s.batch], TB ? s.j : k, TB ? k : s.j);
        acc = add_product<kSwaps, TA, TB>(acc, x, y);
      }
    });
  } else {
    const auto steps = [](const Share& s) { return s.steps; };
    auto operands = pipeline<STAGES>(shares, steps, [&](const Share& s, int step) {
      const int k = s.start + step;
      return tuple(fetch(a[s.batch], TA ? k : s.i, TA ? s.i : k), fetch<kHint>(b[s.batch], TB ? s.j : k, TB ? k : s.j));
    });
    each_share([&](auto& acc, const Share& /*share*/) {
      for (auto [x, y] : operands) acc = add_product<kSwaps, TA, TB>(acc, x, y);
    });
  }
}

template <class T, class Out, int BM, int BN, int BK, int STAGES, bool TA, bool TB, unsigned SPLIT>
void matmul(Matrices<T, BM, BK, TA> a, Matrices<T, BK, BN, TB> b, Tiled<Out, 1, BM, BN> c, Split<SPLIT> split) {
  const auto unchanged = [](auto sums, auto /*rows*/, auto /*columns*/) { return sums; };
  matmul_with<STAGES, TA, TB>(a, b, c, unchanged, split);
}
TG_KERNEL(Matmul, matmul, BM = 64, BN = 64, BK = 32, STAGES = 3, TA = false, TB = false, SPLIT = 0);

}  // namespace tegula::kernels
