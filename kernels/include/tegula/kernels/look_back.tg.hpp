// How a tile of a single-pass scan learns the sum of all before it: decoupled look-back (Merrill and Garland, 2016).
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// What a tile's post holds. Posts start as zeros.
enum class Posted : unsigned { Nothing, OwnSum, SumSoFar };

/// A post is a word for each 32 bits of a sum, with its `Posted` above them. A word is whole or absent, so no access
/// needs an order. It is an exchange because the compiler moves other work ahead of an atomic store, and every later
/// tile waits for it.
template <class T>
void post(uint64_t* posts, int64_t tile, Posted what, T value) {
  const uint64_t flag = uint64_t(what) << 32;
  if constexpr (sizeof(T) == 4) {
    atomic_xchg<relaxed | unordered | discard>(posts + tile, flag | bitcast<uint32_t>(value));
  } else {
    atomic_xchg<relaxed | unordered | discard>(posts + 2 * tile, flag | uint32_t(bitcast<uint64_t>(value)));
    atomic_xchg<relaxed | unordered | discard>(posts + 2 * tile + 1, flag | bitcast<uint64_t>(value) >> 32);
  }
}

/// The `Posted` and the sum of each of these tiles.
template <class T>
auto read_posts(uint64_t* posts, const auto& tile, const auto& exists) {
  if constexpr (sizeof(T) == 4) {
    auto word = atomic_load<relaxed | unordered>(posts + tile, exists);
    return tuple(cast<int>(word >> 32), bitcast<T>(cast<uint32_t>(word)));
  } else {
    auto low = atomic_load<relaxed | unordered>(posts + 2 * tile, exists);
    auto high = atomic_load<relaxed | unordered>(posts + 2 * tile + 1, exists);
    return tuple(cast<int>(where(low >> 32 == high >> 32, low >> 32, 0)), bitcast<T>(high << 32 | cast<uint32_t>(low)));
  }
}

/// The sum of all tiles before `tile`, every one of which has started. It reads WINDOW posts at a time, nearest first.
template <class T, int WINDOW>
T sum_before(uint64_t* posts, int tile) {
  auto distance = arange<0, WINDOW>();
  T total = 0;
  while (tile > 0) {
    auto [what, sums] = read_posts<T>(posts, tile - 1 - distance, distance < tile);
    // The nearest post that ends the walk, doubled: odd if it is a sum so far, and even if it is still missing.
    const int stop = min(where(what == int(Posted::OwnSum), 2 * WINDOW, 2 * distance + what / 2));
    const int usable = (stop + 1) / 2;
    total += sum(where(distance < usable, sums, T(0)));
    tile = stop % 2 == 1 ? 0 : tile - usable;
  }
  return total;
}

}  // namespace tegula::kernels
