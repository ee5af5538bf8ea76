// names: topk
// The greatest lanes of each row, and where they are.
#pragma once

#include "rearrange.hpp"
#include "reduce.hpp"
#include "sort.hpp"

namespace tegula {
namespace detail {

/// A lane as one integer that is greater for the better candidate: its sortable bits, then its column counted from the
/// end, then the sign that those bits lose of a zero. It is never 0.
template <class T, int COLUMNS>
struct Candidate {
  using Bits = Unsigned<sizeof(T)>;
  TG_CONSTANT(int, kWidth, 8 * sizeof(T));
  TG_CONSTANT(bool, kNarrow, kWidth + log2_ceil(COLUMNS + 1) < 32);
  TG_CONSTANT(int, kLow, kNarrow ? 32 - kWidth : 32);
  using Code = Either<kNarrow, uint32_t, uint64_t>;

  static Code encode(T x, int column) {
    return Code(SortableBits{}(x)) << kLow | unsigned(COLUMNS - column) << 1 |
           __builtin_bit_cast(Bits, x) >> (kWidth - 1);
  }
  static int column(Code code) { return COLUMNS - int(unsigned(code & ((Code(1) << kLow) - 1)) >> 1); }
  static T value(Code code) {
    constexpr Bits kSign = RisingBits<T>::kSign;
    const auto bits = Bits(code >> kLow);
    if constexpr (Floating<T>) {
      return __builtin_bit_cast(T, Bits((bits >= kSign ? bits - kSign : kSign - bits) | (code & 1) << (kWidth - 1)));
    } else {
      return RisingBits<T>::decode(bits);
    }
  }
};

/// K reductions, each without the winners so far. Every thread of a row gets all K.
template <int K, class T, class S, Layout L>
auto greatest_one_by_one(const Held<T, S, L>& tile) {
  using C = Candidate<T, S::extent(0)>;
  using Code = typename C::Code;
  using Best = TG_SHAPE_OF(S::dims().with(0, 1));
  constexpr Layout kRows = without(L, S::mask(0));
  constexpr int kRowCount = Held<Code, Best, kRows>::kCount, kPerRow = Held<T, S, L>::kCount / kRowCount;
  constexpr int kBits = log2_ceil(K);
  auto left = tabulated<Code, S, L>([&](int index, int r) { return C::encode(tile.reg[r], coordinate<S, 0>(index)); });
  Held<Code, TG_SHAPE_OF(S::dims().with(0, K)), with_registers(kRows, 0, kBits)> winners{};
  TG_UNROLL
  for (int k = 0; k < K; ++k) {
    const auto best = fold_bits<S::mask(0), Best>([](Code a, Code b) { return a < b ? b : a; }, left);
    TG_UNROLL
    for (int row = 0; row < kRowCount; ++row) {
      winners.reg[row << kBits | k] = best.reg[row];
      TG_UNROLL
      for (int r = row * kPerRow; r < (row + 1) * kPerRow; ++r)
        left.reg[r] = left.reg[r] == best.reg[row] ? 0 : left.reg[r];
    }
  }
  return tuple(each_lane([](Code code) { return C::value(code); }, winners),
               each_lane([](Code code) { return C::column(code); }, winners));
}

}  // namespace detail

/// auto [values, indices] = topk<K>(t): the K greatest lanes of each row, greatest first. NaN is the greatest, and of
/// equals the lowest index comes first.
template <int K, class X>
auto topk(const X& x) {
  using namespace detail;
  using T = ElementOf<X>;
  constexpr int kColumns = ShapeOf<X>::extent(0);
  static_assert(AnyTile<X> && 1 <= K && K <= kColumns, "topk<K> needs a tile with 1 <= K <= the last axis's extent");
  if constexpr (K <= 16 && sizeof(T) <= 4) {
    return greatest_one_by_one<K>(held_as<T>(x));
  } else {
    const auto sorted = sort(tuple(x, arange<0, kColumns>()), Descending{});
    const auto values = slice<-1, 0, K>(sorted.first);
    return tuple(values, slice<-1, 0, K>(sorted.second));
  }
}

}  // namespace tegula
