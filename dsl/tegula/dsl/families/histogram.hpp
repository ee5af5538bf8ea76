// names: histogram
// Counting a tile's values.
#pragma once

#include "../machine/order.hpp"
#include "../operators.hpp"

namespace tegula {
namespace detail {

/// Whether an integer of any type is in [0, LIMIT).
template <int LIMIT, class T>
bool is_below(T x) {
  return Either<sizeof(T) == 8, uint64_t, uint32_t>(x) < unsigned{LIMIT};
}

/// Whether register r of this thread is a real lane, and no copy of one.
template <class S, Layout L>
bool is_counted(int r) {
  return is_owner<L>() && is_real<S>(first_index<L>(thread()) | deposit<register_bits(S::kBits, L)>(r));
}

template <int BINS, int COPIES>
void add_up_copies(const int* counters, int* totals) {
  constexpr int kVectors = COPIES / 4;
  for (int bin = thread(); bin < BINS; bin += kThreads) {
    int total = 0;
    TG_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      // Each thread starts in another bank.
      const auto four = reinterpret_cast<const Vector<int, 4>*>(counters)[bin * kVectors + (v ^ bin % kVectors)];
      total += four.lane[0] + four.lane[1] + four.lane[2] + four.lane[3];
    }
    totals[bin] = total;
  }
  barrier();
}

}  // namespace detail

/// How many lanes of the whole tile have each of the values 0 to BINS - 1. Other values are not counted, nor are lanes
/// whose mask is false.
template <int BINS, class X, class M = bool>
Tile<int, BINS> histogram(const X& x, const M& mask = true) {
  using namespace detail;
  using S = ShapeOf<X>;
  static_assert(Integer<ElementOf<X>>, "histogram counts integers: compute each element's bin, and cast it to int");
  static_assert(Mask<M>, "a mask is a condition, as in histogram<BINS>(x, i < n)");
  static_assert(broadcasts_to(ShapeOf<M>::dims(), S::dims()), "the mask must broadcast to the tile");
  constexpr Layout kLayout = joint_layout<S, X, M>();
  // Random bins make a warp's additions meet in a bank 3.5 times over. With a counter in each bank they never do, and
  // a large tile repays the clearing and summing of so many. The CPU gains from four, as neighbours are often equal.
  constexpr int kCopies = S::kLanes < 64 * BINS || BINS > 256 ? 1 : TG_CPU ? 4 : 32;
  constexpr int kCounters = ((BINS + 1) * kCopies + 3) / 4 * 4;  // the extra bin takes what is not counted
  const auto& value = view_of<S, kLayout>(x);
  const auto& wanted = view_of<S, kLayout>(mask);
  constexpr int kTotalsAt = kCopies > 1 ? kCounters : 0;
  int* const counters = scratch<int, greater(kCounters, kTotalsAt + BINS)>();
  int* const totals = counters + kTotalsAt;
  const ArenaAddress mine = opaque(address_in_arena(counters + thread() % kCopies));
  barrier();
  clear_arena<kCounters>(counters);
  barrier();
  TG_UNROLL
  for (int r = 0; r < Held<int, S, kLayout>::kCount; ++r) {
    const bool counted = is_counted<S, kLayout>(r) && bool(wanted(r)) && is_below<BINS>(value(r));
    const unsigned bin = opaque(counted ? unsigned(value(r)) : BINS);
    count_one(in_arena<int>(mine + bin * (kCopies * 4)) + (TG_CPU ? r % kCopies : 0));
  }
  barrier();

  if constexpr (kCopies > 1) add_up_copies<BINS, kCopies>(counters, totals);

  using Counts = Tile<int, BINS>;
  Counts counts;
  TG_UNROLL
  for (int r = 0; r < Counts::kCount; ++r) {
    counts.reg[r] = totals[lesser(first_index<Counts::kLayout>(thread()) | deposit<Counts::kRegisters>(r), BINS - 1)];
  }
  return counts;
}

}  // namespace tegula
