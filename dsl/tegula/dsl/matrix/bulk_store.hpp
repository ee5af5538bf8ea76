// Storing an accumulator through Hopper's copy engine. Each warp sends its own rows, and goes on before they arrive.
#pragma once

#include "fragments.hpp"

namespace tegula::detail {

/// Found by every ordered access of a kernel that has tensors. The wait also empties L1, so it is not made in vain.
template <class P>
void settle_bulk_stores(ProgramOrder<P> /*access*/) {
  if constexpr (TG_BULK_STORES) wait_for_box_writes();
}

template <class T, class S, Layout L>
constexpr bool suits_bulk_store() {
  const TensorBox box(sizeof(T), 1, S::extent(1), S::extent(0), true);
  return S::kRank == 2 && box.rows != 0 && L == layouts().accumulator(S::dims().bits(1), S::dims().bits(0)) &&
         S::dims().bits(0) >= 3 && copies_of(L) == 0 && 4 * Blocks<S, L>::kPerRow * int(sizeof(T)) >= box.bytes;
}

/// `corner` is the place of the tile's first box.
template <bool ADD, class T, class S, Layout L>
TG_INLINED void store_boxes(const BoxPlace& corner, const Held<T, S, L>& tile) {
  using Grid = Blocks<S, L>;
  constexpr int kRows = S::extent(1), kColumns = S::extent(0);
  constexpr int kWidth = panel_bytes(kColumns * sizeof(T)) / sizeof(T), kAcross = Grid::kColumns / kWidth;
  constexpr int kBoxes = Grid::kBands * kAcross, kBoxBytes = 16 * kWidth * sizeof(T);
  constexpr int kSlots = lesser(kBoxes & -kBoxes, 2);
  using Part = Shape<16, kWidth>;
  constexpr Layout kInWarp = place_run(0, 2, 1, 3) | place_run(2, 5, log2_ceil(kWidth), log2_ceil(kWidth) + 3);
  constexpr int kPerRow = kWidth / 4;
  TG_MARK("store 16 %0", "n"(int(sizeof(T))));
  const int warp = warp_number();
  const unsigned mine =
      lasting_buffer<(kThreads >> kWarpBits) * kSlots * kBoxBytes, kSlots>() + warp * (kSlots * kBoxBytes);
  TG_UNROLL
  for (int count = 0; count < kBoxes; ++count) {
    const int band = count / kAcross, across = count % kAcross;
    const unsigned slot = mine + count % kSlots * kBoxBytes;
    Held<T, Part, kInWarp> part;
    TG_UNROLL
    for (int r = 0; r < 2 * kPerRow; ++r) {
      part.reg[r] = tile.reg[(2 * band + r / kPerRow) * Grid::kPerRow + across * kPerRow + r % kPerRow];
    }
    wait_for_box_reads<kSlots - 1>();
    warp_barrier();
    access_shared<true, T, Part, kInWarp>(part, slot, [](int index) { return Panels<T, Part>::offset(index); });
    publish_shared();
    warp_barrier();
    const int row = Grid::first_row(warp) + Grid::row_of(band), column = Grid::first_column(warp) + across * kWidth;
    BoxPlace box = corner;
    box.x += column;
    box.y += row;
    // A box of padding is sent where the engine clips it, so that every slot has its group.
    if (S::kPadded && (row >= kRows || column >= kColumns)) box.w = highest<int>;
    if (elected()) store_box<ADD>(box, slot);
  }
}

}  // namespace tegula::detail
