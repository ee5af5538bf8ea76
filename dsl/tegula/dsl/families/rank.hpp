// names: counting_rank
// The heart of a counting sort: where each lane goes when the tile is put in the order of small integers.
#pragma once

#include "../hints.hpp"
#include "rearrange.hpp"
#include "scan.hpp"
#include "scatter.hpp"

namespace tegula {
namespace detail {

/// The rank of this thread's lane among those of its bin that the warp has counted, in a `counter` of its own. The
/// threads that share a bin find each other by a vote on each of its BITS bits.
template <int BITS, class Counter>
int rank_in_warp(Counter& counter, unsigned bin) {
  unsigned peers = BITS % 2 == 1 ? agreeing_threads(bin, 1) : ~0U;
  TG_UNROLL
  for (int bit = BITS % 2; bit < BITS; bit += 2) {
    const unsigned low = agreeing_threads(bin, 1U << bit), high = agreeing_threads(bin, 2U << bit);
    peers = common_bits(peers, low, high);
  }
  const int rank = counter + set_bits(peers & earlier_threads());
  warp_barrier();
  if ((peers & ~earlier_threads() << 1) == 0) counter = Counter(rank + 1);
  warp_barrier();
  return rank;
}

/// `counters` has SETS rows of counts, PITCH apart. Each becomes the count of all lanes in lower bins, or in the same
/// bin and an earlier row. Gives each bin's total and first place.
template <int BINS, int SETS, int PITCH, class Counter>
auto counts_to_places(Counter* counters) {
  using S = Shape<BINS>;
  constexpr Layout kLayout =
      place_run(0, 10, greater(0, lesser(S::kBits - kThreadBits, log2_ceil(TG_VECTOR))), S::kBits);
  const auto counts = tabulated<int, S, kLayout>([&](int bin, int /*r*/) {
    int total = 0;
    TG_UNROLL
    for (int set = 0; set < SETS; ++set) total += bin < BINS ? int(counters[set * PITCH + bin]) : 0;
    return total;
  });
  const auto starts = cumsum(counts) - counts;
  if constexpr (copies_of(kLayout) != 0) barrier();
  TG_UNROLL
  for (int r = 0; r < counts.kCount; ++r) {
    const int bin = first_index<kLayout>(thread()) | deposit<register_bits(S::kBits, kLayout)>(r);
    if (!is_counted<S, kLayout>(r)) continue;
    int place = starts.reg[r];
    TG_UNROLL
    for (int set = 0; set < SETS; ++set) {
      const int count = counters[set * PITCH + bin];
      counters[set * PITCH + bin] = Counter(place);
      place += count;
    }
  }
  barrier();
  return tuple(counts, starts);
}

}  // namespace detail

/// auto [place, counts, starts] = counting_rank<BINS>(bins): each lane's place in the stable order of `bins`, which are
/// in [0, BINS); and for each bin, its number of lanes and its first place. A lane whose mask is false is not counted,
/// and its place is -1. With the hint `unordered`, a bin's lanes come in any order, which is faster.
template <int BINS, unsigned HINTS = 0, class X, class M = detail::Absent>
auto counting_rank(const X& bins, const M& mask = {}) {
  using namespace detail;
  using S = ShapeOf<X>;
  static_assert(S::kRank == 1 && Integer<ElementOf<X>>, "counting_rank needs a tile of one axis, of integers");
  static_assert(Mask<M> || Same<M, Absent>, "a mask is a condition, as in counting_rank<BINS>(x, i < n)");
  static_assert(Same<JointShape<X, M>, S>, "the mask must broadcast to the tile");
  constexpr bool kVotes = (HINTS & unordered) == 0 && !TG_CPU;
  constexpr Layout kLayout = kVotes ? layouts().by_warp(S::kBits) : joint_layout<S, X, M>();
  // What is not counted goes to a bin past the last.
  constexpr bool kAllCounted = Same<M, Absent> && !S::kPadded && copies_of(kLayout) == 0;
  constexpr int kUsed = kAllCounted ? BINS : BINS + 1, kPitch = (kUsed + 7) / 8 * 8, kSets = kVotes ? kThreads / 32 : 1;
  using Counter = Either < kVotes&& S::kBits<16, uint16_t, int>;
  // The scan of the counts uses the start of the arena: at most a word for each warp and each 32 bins.
  constexpr int kHeader = 128 + (1 << log2_ceil(BINS)) / 128 * 16;
  const auto& given = view_of<S, kLayout>(bins);
  const auto& wanted = view_of<S, kLayout>(mask);
  char* const arena = scratch<char, kHeader + kSets * kPitch* int(sizeof(Counter))>();
  auto* const counters = reinterpret_cast<Counter*>(arena + kHeader);
  const unsigned my_set = opaque(kVotes ? thread() / 32 * kPitch * int(sizeof(Counter)) : 0);
  const auto offset_of = [&](unsigned bin) { return my_set + bin * unsigned{sizeof(Counter)}; };
  const auto counter_at = [&](unsigned offset) { return reinterpret_cast<Counter*>(arena + kHeader + offset); };
  const auto bin_of = [&](int r) -> unsigned {
    bool counted = is_counted<S, kLayout>(r);
    if constexpr (!Same<M, Absent>) counted &= bool(wanted(r));
    return !counted ? BINS : is_below<BINS>(given(r)) ? unsigned(given(r)) : BINS - 1;
  };

  // Until the bins' places are known, a lane's rank and its counter's offset share a register if they fit.
  constexpr bool kPacked = !TG_CPU && kSets * kPitch * sizeof(Counter) <= 1 << 16 && S::kBits < 16;
  Held<int, S, kLayout> place;
  barrier();
  clear_arena<kSets * kPitch>(counters);
  barrier();
  TG_UNROLL
  for (int r = 0; r < place.kCount; ++r) {
    const unsigned bin = opaque(bin_of(r)), offset = offset_of(bin);
    if constexpr (kVotes) {
      place.reg[r] = rank_in_warp<log2_ceil(kUsed)>(*counter_at(offset), bin);
    } else {
      place.reg[r] = count_one(counter_at(offset));
    }
    if constexpr (kPacked) place.reg[r] = int(opaque((unsigned(place.reg[r]) << 16) + offset));
  }
  barrier();
  const auto totals = counts_to_places<BINS, kSets, kPitch>(counters);
  TG_UNROLL
  for (int r = 0; r < place.kCount; ++r) {
    const unsigned offset = kPacked ? place.reg[r] & 0xffff : offset_of(bin_of(r));
    const int found = int(unsigned(place.reg[r]) >> (kPacked ? 16 : 0)) + *counter_at(offset);
    place.reg[r] = kAllCounted || offset < offset_of(BINS) ? found : -1;
  }
  share_registers<copies_of(kLayout), 0>(place.reg);
  return tuple(place, totals.first, totals.second);
}

}  // namespace tegula
