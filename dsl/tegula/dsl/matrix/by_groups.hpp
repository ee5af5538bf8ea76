// A product by wgmma.
#pragma once

#include "fragments.hpp"

namespace tegula::detail {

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

}  // namespace tegula::detail
