// The three ways in which a GPU adds a product to an accumulator: wgmma, mma.sync and FMA. The right operand is in
// shared memory. So is the left, unless its registers are already the instructions' fragments.
#pragma once

#include "shared_tile.hpp"
#if TG_GPU
#include "../machine/matrix_gpu.hpp"
#else
#include "../machine/matrix_simulated.hpp"
#endif

namespace tegula::detail {

/// An accumulator as bands of 16 rows by blocks of 8 columns. A warp has some of the bands, and adjacent blocks.
template <class S, Layout L>
struct Blocks {
  TG_CONSTANT(int, kRegisters, register_bits(S::kBits, L));
  TG_CONSTANT(int, kPerRow, 1 << count_bits(kRegisters & S::mask(0)));
  TG_CONSTANT(int, kBandBits, kRegisters& S::mask(1) & ~(8 << S::shift(1)));
  TG_CONSTANT(int, kBands, 1 << count_bits(kBandBits));
  // Blocks of padding are skipped, unless warps divide the columns.
  TG_CONSTANT(int, kColumns, lesser(4 * kPerRow, (S::extent(0) + 7) / 8 * 8));

  static int row_of(int band) { return coordinate<S, 1>(deposit<kBandBits>(band)); }
  static int first_row(int warp) { return coordinate<S, 1>(first_index<L>(warp << kWarpBits)); }
  static int first_column(int warp) { return coordinate<S, 0>(first_index<L>(warp << kWarpBits)); }
};

/// Of a left operand in registers, the fragment of a band at depth k.
template <class T, class S, Layout L>
LeftFragment fragment_of(const Held<T, S, L>& a, int band, int k) {
  constexpr int kPerRow = 1 << S::shift(1) >> 2;
  LeftFragment fragment;
  TG_UNROLL
  for (int i = 0; i < 4; ++i) {
    const T* const pair = a.reg + (2 * band + i % 2) * kPerRow + k / 4 + i / 2 * 2;
    copy_bytes(&fragment.word[i], pair, sizeof(unsigned));
  }
  return fragment;
}

/// An operand in shared memory, by its place `across` the product (a row of the left, a column of the right) and its
/// depth. DEPTH_FIRST says that its stored rows run across.
template <class X, bool DEPTH_FIRST>
struct SharedOperand {
  using Storage = typename X::Storage;
  TG_CONSTANT(bool, kDepthFirst, DEPTH_FIRST);

  static unsigned offset(int across, int k) {
    return DEPTH_FIRST ? Storage::offset(k, across) : Storage::offset(across, k);
  }

  /// The offset of the row that this thread names to ldmatrix, for 16 across (or 8 twice) by 32 bytes of depth.
  static unsigned row_for_matrices(int far_half, int deep_half) {
    const int row = thread() & 7, deep = deep_half * int(16 / sizeof(typename X::Element));
    return DEPTH_FIRST ? offset(8 * far_half, deep + row) : offset(8 * far_half + row, deep);
  }

  /// The doubles at depths k and k + 1, counted from a thread's own address.
  static DepthPair pair_at(unsigned mine, int across, int k) {
    const auto at = [&](int depth) { return shared_pointer<false>(moved_by(mine, offset(across, depth))); };
    if constexpr (DEPTH_FIRST) {
      return {*reinterpret_cast<const double*>(at(k)), *reinterpret_cast<const double*>(at(k + 1))};
    } else {
      return *reinterpret_cast<const DepthPair*>(at(k));
    }
  }

  static uint64_t descriptor(const X& x, int first_across, int across, int k) {
    constexpr uint64_t kForm = matrix_descriptor(Storage::kWidth, Storage::kStride);
    // Sums of the low word alone, with the slot's address last: this is on the path from one product to the next.
    const unsigned fixed = unsigned(kForm) + (offset(first_across, 0) >> 4) + (offset(across, k) >> 4);
    // In a cluster, the high bits of an address are the rank of its program.
    return (kForm & ~uint64_t{~0U}) | (fixed + ((TG_CLUSTER > 1 ? x.shared_address & 0x3ffff : x.shared_address) >> 4));
  }
};
template <class X>
using LeftOperand = SharedOperand<X, X::kTransposed>;
template <class X>
using RightOperand = SharedOperand<X, !X::kTransposed>;

/// A left operand whose fragments pass through the threads' registers.
template <class X>
concept InFragments = InRegisters<X> ||(sizeof(typename X::Element) == 4 && bool(X::kTransposed));

/// Of floats that lie transposed in shared memory, the fragment of 16 rows at depth k. No instruction transposes them.
template <class X>
LeftFragment gather_fragment(const X& a, int first_row, int row, int k) {
  using Left = LeftOperand<X>;
  const unsigned mine = moved_by(a.shared_address, Left::offset(first_row + (thread() >> 2 & 7), thread() & 3));
  LeftFragment fragment;
  TG_UNROLL
  for (int i = 0; i < 4; ++i) {
    const unsigned at = moved_by(mine, Left::offset(row + i % 2 * 8, k + i / 2 * 4));
    fragment.word[i] = *reinterpret_cast<const unsigned*>(shared_pointer<false>(at));
  }
  return fragment;
}

#if TG_HOPPER

/// The instructions for columns [FROM, TO) of one band at one depth: the widest that fit.
template <Operand TYPE, bool LEFT_TRANSPOSED, int FROM, int TO, class Sum, class Left, class B>
void group_multiply_columns(Sum* upper, Sum* lower, const Left& a, const B& b, int first_column, int k, bool add) {
  constexpr bool kWhole = WidthOf<TO - FROM>::kWhole && (Same<Sum, float> || (TO - FROM) % 16 == 0);
  constexpr int kWidth = kWhole ? TO - FROM : lesser(256, 1 << (log2_ceil(TO - FROM + 1) - 1));
  group_multiply<TYPE, LEFT_TRANSPOSED, RightOperand<B>::kDepthFirst>(
      Columns<kWidth>{}, upper, lower, a, RightOperand<B>::descriptor(b, first_column, FROM, k), add);
  if constexpr (FROM + kWidth < TO) {
    group_multiply_columns<TYPE, LEFT_TRANSPOSED, FROM + kWidth, TO>(upper + kWidth / 4, lower + kWidth / 4, a, b,
                                                                     first_column, k, add);
  }
}

/// One product by wgmma, from its first instruction until its registers are free again.
template <int DEPTH, unsigned HINTS, class Sums, class A, class B>
struct ProductByGroups {
  using T = typename B::Element;
  using S = typename Sums::Extents;
  using Grid = Blocks<S, Sums::kLayout>;
  TG_CONSTANT(int, kStep, 32 / sizeof(T));
  TG_CONSTANT(int, kSteps, DEPTH / kStep);
  LeftFragment fragments[InFragments<A> ? int{Grid::kBands} : 1][InFragments<A> ? int{kSteps} : 1];

  TG_INLINED static void pin_sums(Sums& sums) {
    TG_UNROLL
    for (int r = 0; r < sums.kCount; ++r) {
      if (r % Grid::kPerRow < Grid::kColumns / 4) pin(sums.reg[r]);
    }
  }

  template <bool ADD>
  TG_INLINED void start(Sums& sums, const A& a, const B& b) {
    constexpr bool kApart = threads_on(Sums::kLayout, InFragments<A> ? S::mask(0) : -1) >> 7 != 0;
    TG_MARK("dot wgmma");
    if constexpr (!ADD && (!TG_GPU || S::kPadded)) sums = 0;
    const int group = kApart ? b.warp() & ~3 : 0;
    if constexpr (InFragments<A>) {
      TG_UNROLL
      for (int i = 0; i < Grid::kBands * kSteps; ++i) {
        LeftFragment& fragment = fragments[i / kSteps][i % kSteps];
        if constexpr (InRegisters<A>) {
          fragment = fragment_of(a, i / kSteps, i % kSteps * kStep);
        } else {
          a.note_read();
          fragment =
              gather_fragment(a, Grid::first_row(thread() >> kWarpBits), Grid::row_of(i / kSteps), i % kSteps * kStep);
        }
        TG_UNROLL
        for (unsigned& word : fragment.word) pin(word);
      }
    }
    if constexpr (ADD) pin_sums(sums);
    begin_group_products();
    TG_UNROLL
    for (int i = 0; i < Grid::kBands * kSteps; ++i) {
      const int band = i % Grid::kBands, k = i / Grid::kBands * kStep;
      auto* const upper = sums.reg + 2 * band * Grid::kPerRow;
      if constexpr (InFragments<A>) {
        group_multiply_columns<operand_of<T>(), false, 0, Grid::kColumns>(
            upper, upper + Grid::kPerRow, fragments[band][k / kStep], b, Grid::first_column(group), k, ADD || k > 0);
      } else {
        const uint64_t left = LeftOperand<A>::descriptor(a, Grid::first_row(group), Grid::row_of(band), k);
        group_multiply_columns<operand_of<T>(), A::kTransposed, 0, Grid::kColumns>(
            upper, upper + Grid::kPerRow, left, b, Grid::first_column(group), k, ADD || k > 0);
      }
    }
    commit_group_products();
  }

  /// LEFT products have started since.
  template <int LEFT>
  TG_INLINED static void finish(Sums& sums) {
    wait_for_group_products<LEFT>();
    pin_sums(sums);
  }

  TG_INLINED void keep_operand() const {
    if constexpr (InRegisters<A> && !LeftOperandAt<(HINTS >> kSiteShift)>::kFresh) {
      TG_UNROLL
      for (const auto& band : fragments) keep_alive(band, kSteps);
    }
  }
};

#endif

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
  TG_UNROLL
  for (int k = 0; k < DEPTH; k += kStep) {
    LeftFragment fragments[Grid::kBands];
    TG_UNROLL
    for (int band = 0; band < Grid::kBands; ++band) {
      if constexpr (InRegisters<A>) {
        fragments[band] = fragment_of(a, band, k);
      } else if constexpr (InFragments<A>) {
        fragments[band] = gather_fragment(a, Grid::first_row(warp), Grid::row_of(band), k);
      } else {
        using Left = LeftOperand<A>;
        const unsigned left = moved_by(moved_by(a.shared_address, Left::offset(Grid::first_row(warp), 0)),
                                       Left::row_for_matrices(low, high));
        load_matrices<Left::kDepthFirst>(fragments[band].word, moved_by(left, Left::offset(Grid::row_of(band), k)));
      }
    }
    // Late, so that the refill's arithmetic hides among the products before it.
    if (!TG_HOPPER && k + kStep == DEPTH) refill();
    TG_UNROLL
    for (int n = 0; n < Grid::kColumns; n += 16) {
      unsigned words[4];
      load_matrices<Right::kDepthFirst>(words, moved_by(right, Right::offset(n, k)));
      TG_UNROLL
      for (int i = 0; i < 2 * Grid::kBands; ++i) {
        const int band = i / 2, column = n + i % 2 * 8;
        if (column >= Grid::kColumns) continue;
        Sum* const upper = sums.reg + 2 * band * Grid::kPerRow + column / 4;
        if constexpr (NarrowFloat<T> && sizeof(T) == 1 && !TG_FAST_MATH) {
          // On these types the instruction keeps only about 14 bits of a sum, so a long one is carried in float.
          Sum part[4] = {};
          warp_multiply<operand_of<T>()>(part, part + 2, fragments[band], words + i % 2 * 2);
          TG_UNROLL
          for (int r = 0; r < 4; ++r) upper[r / 2 * Grid::kPerRow + r % 2] += part[r];
        } else {
          warp_multiply<operand_of<T>()>(upper, upper + Grid::kPerRow, fragments[band], words + i % 2 * 2);
        }
      }
    }
  }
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

template <int DEPTH, class Sum, class S, Layout L, class A, class B>
void multiply_by_threads(Held<Sum, S, L>& sums, const A& a, const B& b) {
  constexpr int kStep = lesser(DEPTH & -DEPTH, lesser(4, 16 / sizeof(typename B::Element)));
  constexpr int kPerRow = Blocks<S, L>::kPerRow, kCount = Held<Sum, S, L>::kCount, kPerColumn = kCount / kPerRow;
  // Long enough to hide the reads of shared memory, and short enough for the instruction cache.
  constexpr int kUnrolled = lesser(DEPTH & -DEPTH, kStep * greater(1, 4096 / (kCount * kStep)));
  constexpr Layout kRows = with_registers(without(L, S::mask(0)), 0, log2_ceil(kStep));
  constexpr bool kSkipsPadding = S::kPadded && S::dims().bits(0) > 3;
  TG_MARK("dot fma");
  TG_ROLLED
  for (int start = 0; start < DEPTH; start += kUnrolled) {
    TG_UNROLL
    for (int k = 0; k < kUnrolled; k += kStep) {
      const auto x = a.template part<Shape<S::extent(1), kStep>, kRows>(0, start | k);
      const auto y = b.template part<Shape<kStep, S::extent(0)>, without(L, S::mask(1))>(start | k, 0);
      TG_UNROLL
      for (int i = 0; i < kStep; ++i) {
        // Down one column and up the next, so that each product can reuse an operand of the one before.
        TG_UNROLL
        for (int n = 0; n < kCount; ++n) {
          const int column = n / kPerColumn, row = column % 2 == 0 ? n % kPerColumn : kPerColumn - 1 - n % kPerColumn;
          if (column >= Blocks<S, L>::kColumns / 4 && kSkipsPadding) continue;
          sums.reg[row * kPerRow + column] += Sum(x.reg[row * kStep + i]) * Sum(y.reg[i * kPerRow + column]);
        }
      }
    }
  }
}

}  // namespace tegula::detail
