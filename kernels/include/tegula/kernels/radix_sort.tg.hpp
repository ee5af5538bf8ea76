// A stable sort by bytes, the lowest first, that reads and writes each key once a byte (Onesweep: Adinets and Merrill,
// 2022). A Place is unsigned, and holds 4 n.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

enum { kDigits = 256 };

auto digit_of(const auto& keys, int byte) { return cast<int>(sortable_bits(keys) >> 8 * byte & (kDigits - 1)); }

/// What the lanes past the end hold. All its digits are the greatest, so those lanes stay last and move no key.
template <class K>
K last_key() {
  return K(0.5) == K(0) ? highest<K> : bitcast<K>(decltype(sortable_bits(K()))(-1));
}

/// Any grid. Adds to counts[byte][digit], which is of no use for the greatest digit.
template <class K, class Place, int BLOCK>
void count_digits(const K* in, Place* counts, int64_t n) {
  Tile<Place, kDigits> totals[sizeof(K)] = {};
  for (auto [i, live] : tiles<BLOCK>(n)) {
    auto keys = load(in + i, live, last_key<K>());
    TG_UNROLL
    for (int byte = 0; byte < int(sizeof(K)); ++byte) totals[byte] += histogram<kDigits>(digit_of(keys, byte));
  }
  TG_UNROLL
  for (int byte = 0; byte < int(sizeof(K)); ++byte) {
    atomic_add<relaxed | unordered | discard>(counts + byte * kDigits + arange<0, kDigits>(), totals[byte]);
  }
}
TG_KERNEL(CountDigits, count_digits, BLOCK = 16384);

/// Where the tiles of one pass tell later tiles of their digits: first each digit's own count, then the place where
/// its keys end. The two low bits of a post say which. They go up by 2 in each pass, so that what the last pass left
/// reads as nothing.
template <class Place>
struct DigitPosts {
  enum { kOwnCount = 1, kEnd = 2 };
  Place* posts;
  int byte;

  void write(int tile, int what, const auto& values) const {
    atomic_store<relaxed | unordered>(posts + int64_t{tile} * kDigits + arange<0, kDigits>(),
                                      cast<Place>(values) << 2 | ((2 * byte + what) & 3));
  }

  /// Where each digit's keys start in this tile. Every earlier tile has started, and posts without waiting for any.
  template <int WINDOW>
  auto starts_of(int tile, const auto& counts) const {
    auto distance = column(arange<0, WINDOW>());
    auto starts = cast<Place>(zeros_like(counts));  // laid out as the counts are, which saves conversions
    auto unread = full_like(counts, tile);
    do {
      auto nearest = posts + cast<int64_t>(unread - 1) * kDigits + arange<0, kDigits>();
      auto post = atomic_load<relaxed | unordered>(nearest - distance * int{kDigits}, distance < unread);
      auto what = cast<int>((post - 2 * byte) & 3);
      // The nearest post that ends the walk, doubled: odd if it is an end, and even if it is still missing.
      auto stop = min<0>(where(what == int{kOwnCount}, 2 * WINDOW, 2 * distance + (what >> 1)));
      starts += sum<0>(where(2 * distance < stop, post >> 2, Place{0}));
      unread = where((stop & 1) == 1, 0, unread - (stop >> 1));
    } while (any(unread > 0));
    return starts;
  }
};

/// In a struct, so that all the passes use one variant.
struct RadixPass {
  int byte;
};

/// One pass, of cdiv(n, BLOCK) programs. `tickets` has a zero for each byte, and before the first pass so has `posts`
/// for each tile and digit. Values are moved only if PAIRS.
template <class K, class Place, class V, bool PAIRS, int BLOCK, int WINDOW, int AHEAD, unsigned LOADS>
void sort_by_digit(const K* keys_in, const V* values_in, K* keys_out, V* values_out, const Place* digit_counts,
                   Place* tickets, Place* posted, RadixPass pass, int64_t n) {
  const int byte = pass.byte;
  // With few programs to a multiprocessor nothing hides a wait for memory, so a later program's tile is fetched now.
  if (const int64_t later = (program_id(Axis::X) + AHEAD - 1) * BLOCK; AHEAD != 0 && later < n) {
    prefetch(keys_in + later, min(n - later, BLOCK));
    if constexpr (PAIRS) prefetch(values_in + later, min(n - later, BLOCK));
  }
  // Tiles go out in the order that programs start, so a program waits only for running ones.
  const int tile = int(atomic_add<relaxed | unordered>(tickets + byte, 1));
  const DigitPosts<Place> posts{posted, byte};
  auto lane = arange<0, BLOCK>();
  auto i = int64_t{tile} * BLOCK + lane;
  auto keys = load<by_warp | LOADS>(keys_in + i, i < n, last_key<K>());
  auto [place, counts, local_starts] = counting_rank<kDigits>(digit_of(keys, byte));
  if (tile > 0) posts.write(tile, posts.kOwnCount, counts);
  keys = scatter(keys, place);
  auto values = load<by_warp | LOADS>(values_in + i, PAIRS && i < n);

  auto starts = cast<Place>(zeros_like(counts));
  if (tile > 0) {
    starts = posts.template starts_of<WINDOW>(tile, counts);
  } else {
    auto totals = load(digit_counts + byte * kDigits + arange<0, kDigits>());
    starts = cumsum(totals) - totals;
  }
  posts.write(tile, posts.kEnd, starts + counts);

  if constexpr (PAIRS) values = scatter(values, place);
  auto to = gather(starts - local_starts, digit_of(keys, byte)) + lane;
  store<unordered>(keys_out + to, keys, i < n);
  if constexpr (PAIRS) store<unordered>(values_out + to, values, i < n);
}
TG_KERNEL(SortByDigit, sort_by_digit, PAIRS = false, BLOCK = 8192, WINDOW = 8, AHEAD = 0, LOADS = 0);

}  // namespace tegula::kernels
