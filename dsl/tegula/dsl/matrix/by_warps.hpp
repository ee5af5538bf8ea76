// A product by mma.sync.
#pragma once

#include "carried.hpp"
#include "fragments.hpp"

namespace tegula::detail {

/// One instruction's product. On 8-bit floats it keeps only about 14 bits of a sum, so a long one is carried in float.
template <class T, class Sum>
TG_INLINED void add_block(Sum* upper, Sum* lower, const LeftFragment& left, const unsigned* right) {
  if constexpr (NarrowFloat<T> && sizeof(T) == 1 && !TG_FAST_MATH) {
    Sum part[4] = {};
    warp_multiply<operand_of<T>()>(part, part + 2, left, right);
    upper[0] += part[0], upper[1] += part[1], lower[0] += part[2], lower[1] += part[3];
  } else {
    warp_multiply<operand_of<T>()>(upper, lower, left, right);
  }
}

/// The operands are all of a slot, in a ring whose next slot has arrived before this product ends.
template <class A, class B>
concept FillEarlySlot =
    !TG_HOPPER && !InFragments<A> && Same<typename A::Owner, typename B::Owner> && bool(B::Owner::kEarly) &&
    int(A::Storage::kBytes) + int(B::Storage::kBytes) == B::Owner::Tiles::kBytes;

/// Each fragment is read a few instructions before its use. Where the ring allows, the last reads are of the next
/// step's first fragments, for which all of the warps would otherwise wait at once.
template <int DEPTH, class Sum, class S, Layout L, class A, class B, class Refill>
TG_INLINED void multiply_by_warps(Held<Sum, S, L>& sums, const A& a, const B& b, const Refill& refill) {
  using T = typename B::Element;
  using Grid = Blocks<S, L>;
  using Right = RightOperand<B>;
  constexpr int kStep = 32 / sizeof(T);
  TG_MARK("dot mma.sync");
  if constexpr (!InRegisters<A>) a.note_read();
  b.note_read();
  const int warp = thread() >> kWarpBits, low = thread() >> 3 & 1, high = thread() >> 4 & 1;
  const unsigned right = moved_by(moved_by(b.shared_address, Right::offset(Grid::first_column(warp), 0)),
                                  Right::row_for_matrices(Grid::kPerRow > 2 ? high : 0, low));
  // Two blocks of the right operand, and then the left's bands. `later` is the distance to another slot.
  LeftFragment fragments[1 + Grid::kBands];
  const auto read_right = [&](int n, int k, int later) {
    load_matrices<Right::kDepthFirst>(fragments[0].word, moved_by(right + later, Right::offset(n, k)));
  };
  const auto read_left = [&](int band, int k, [[maybe_unused]] int later) {
    if constexpr (InRegisters<A>) {
      fragments[1 + band] = fragment_of(a, band, k);
    } else if constexpr (InFragments<A>) {
      fragments[1 + band] = gather_fragment(a, Grid::first_row(warp), Grid::row_of(band), k);
    } else {
      using Left = LeftOperand<A>;
      const unsigned left = moved_by(moved_by(a.shared_address + later, Left::offset(Grid::first_row(warp), 0)),
                                     Left::row_for_matrices(low, high));
      load_matrices<Left::kDepthFirst>(fragments[1 + band].word, moved_by(left, Left::offset(Grid::row_of(band), k)));
    }
  };

  constexpr bool kLooksAhead = FillEarlySlot<A, B> && sizeof fragments <= sizeof(CarriedFragments::words);
  [[maybe_unused]] uint64_t form = 0;
  int next_slot = 0;
  bool were_carried = false;
  if constexpr (kLooksAhead) {
    // Another pipeline may have the same type. Its tile is then not in this slot, and nothing is carried.
    const unsigned left_at = a.shared_address - b.ring->address(), right_at = b.shared_address - b.ring->address();
    const bool is_here = left_at < B::Owner::Tiles::kBytes;
    form = is_here ? CarriedFragments::form_of<L>(left_at == 0, right_at == 0, A::kTransposed, B::kTransposed) : 0;
    next_slot = is_here ? b.ring->distance_to_next() : 0;
    were_carried = is_here && b.ring->carried.take(form, fragments);
  }
  if (!were_carried) {
    read_right(0, 0, 0);
    TG_UNROLL
    for (int band = 0; band < Grid::kBands; ++band) read_left(band, 0, 0);
  }
  TG_UNROLL
  for (int k = 0; k < DEPTH; k += kStep) {
    const bool ends = k + kStep == DEPTH, goes_on = !ends || kLooksAhead;
    // Late, so that the refill's arithmetic hides among the products before it.
    if (!TG_HOPPER && ends) refill();
    TG_UNROLL
    for (int n = 0; n < Grid::kColumns; n += 16) {
      const bool turns = n + 16 >= Grid::kColumns;
      const LeftFragment blocks = fragments[0];
      if (!turns) read_right(n + 16, k, 0);
      if (turns && goes_on) read_right(0, (k + kStep) % DEPTH, ends ? next_slot : 0);
      TG_UNROLL
      for (int band = 0; band < Grid::kBands; ++band) {
        Sum* const upper = sums.reg + 2 * band * Grid::kPerRow + n / 4;
        add_block<T>(upper, upper + Grid::kPerRow, fragments[1 + band], blocks.word);
        if (n + 8 < Grid::kColumns)
          add_block<T>(upper + 2, upper + 2 + Grid::kPerRow, fragments[1 + band], blocks.word + 2);
        if (turns && goes_on) read_left(band, (k + kStep) % DEPTH, ends ? next_slot : 0);
      }
    }
  }
  if constexpr (kLooksAhead) b.ring->carried.give(form, fragments);
}

TG_CONSTANT(int, kDoublesDeep, 16);

template <int DEPTH, class S, Layout L, class A, class B, class Refill>
TG_INLINED void multiply_doubles(Held<double, S, L>& sums, const A& a, const B& b, const Refill& refill) {
  using Grid = Blocks<S, L>;
  using Left = LeftOperand<A>;
  using Right = RightOperand<B>;
  TG_MARK("dot mma.sync");
  a.note_read();
  b.note_read();
  const int warp = thread() >> kWarpBits, line = thread() >> 2 & 7;
  TG_UNROLL
  for (int step = 0; step < DEPTH / 8; ++step) {
    // Four threads share 16 depths so that no banks conflict, whichever way round an operand is stored.
    const int k = step / 2 * kDoublesDeep, mine = ((thread() & 1) * 4 | (thread() & 2) * 5) ^ step % 2 * 2;
    const unsigned left = moved_by(a.shared_address, Left::offset(Grid::first_row(warp) + line, mine));
    const unsigned right = moved_by(b.shared_address, Right::offset(Grid::first_column(warp) + line, mine));
    DepthPair rows[2 * Grid::kBands];
    TG_UNROLL
    for (int i = 0; i < 2 * Grid::kBands; ++i) rows[i] = Left::pair_at(left, Grid::row_of(i / 2) + i % 2 * 8, k);
    if (!TG_HOPPER && step + 1 == DEPTH / 8) refill();
    TG_UNROLL
    for (int n = 0; n < Grid::kColumns; n += 8) {
      const DepthPair column = Right::pair_at(right, n, k);
      TG_UNROLL
      for (int band = 0; band < Grid::kBands; ++band) {
        double* const upper = sums.reg + 2 * band * Grid::kPerRow + n / 4;
        warp_multiply(upper, upper + Grid::kPerRow, rows[2 * band], rows[2 * band + 1], column);
      }
    }
  }
}

}  // namespace tegula::detail
