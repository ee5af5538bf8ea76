// A product by FMA.
#pragma once

#include "fragments.hpp"

namespace tegula::detail {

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
