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

}  // namespace detail

/// How many lanes of the whole tile have each of the values 0 to BINS - 1. Other values are not counted, nor are lanes
/// whose mask is false.
template <int BINS, class X, class M = bool>
Tile<int, BINS> histogram(const X& x, const M& mask = true) {
  using namespace detail;
  using S = ShapeOf<X>;
  static_assert(Integer<ElementOf<X>>, "histogram counts integers: compute each lane's bin, and cast it to int");
  static_assert(broadcasts_to(ShapeOf<M>::dims(), S::dims()), "the mask must broadcast to the tile");
  constexpr Layout kLayout = joint_layout<S, X, M>();
  // Random bins make a warp's additions meet in a bank 3.5 times over. With a counter in each bank they never do, and
  // a large tile repays the clearing and summing of so many. The CPU gains from four, as neighbours are often equal.
  constexpr int kCopies = S::kLanes < 64 * BINS || BINS > 256 ? 1 : TG_CPU ? 4 : 32;
  constexpr int kCounters = ((BINS + 1) * kCopies + 3) / 4 * 4;  // the extra bin takes what is not counted
  const auto& value = view_of<S, kLayout>(x);
  const auto& wanted = view_of<S, kLayout>(mask);
  int* const counters = scratch<int, kCounters>();
  barrier();
  clear_arena<kCounters>(counters);
  barrier();
  TG_UNROLL
  for (int r = 0; r < Held<int, S, kLayout>::kCount; ++r) {
    const bool counted = is_counted<S, kLayout>(r) && bool(wanted(r)) && is_below<BINS>(value(r));
    count_one(counters + (TG_CPU ? r : thread()) % kCopies + (counted ? int(value(r)) : BINS) * kCopies);
  }
  barrier();

  using Counts = Tile<int, BINS>;
  constexpr int kWidth = lesser(kCopies, 4), kVectors = kCopies / kWidth;
  Counts counts{};
  TG_UNROLL
  for (int r = 0; r < Counts::kCount; ++r) {
    const int bin = lesser(first_index<Counts::kLayout>(thread()) | deposit<Counts::kRegisters>(r), BINS);
    TG_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      // Each thread starts in another bank.
      const auto part = reinterpret_cast<const Vector<int, kWidth>*>(counters)[bin * kVectors + (v ^ bin % kVectors)];
      TG_UNROLL
      for (int i = 0; i < kWidth; ++i) counts.reg[r] += part.lane[i];
    }
  }
  return counts;
}

}  // namespace tegula
