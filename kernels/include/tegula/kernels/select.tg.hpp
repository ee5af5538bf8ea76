// Keeping some elements of an array, in order, in a single pass. Each kernel takes cdiv(n, BLOCK) programs, and
// `tickets` and `posts` start as zeros. An Offset is unsigned, and holds n.
#pragma once
#include <tegula/dsl.hpp>

#include "comparison.tg.hpp"
#include "look_back.tg.hpp"
#include "wide.tg.hpp"

namespace tegula::kernels {

/// Writes this tile's wanted lanes after those of all earlier tiles.
template <class Offset, int BLOCK, int WINDOW, unsigned STORES, class T>
void append(const auto& x, const auto& wanted, int tile, T* out, int64_t* total, uint64_t* posts) {
  // Later tiles wait for this count, so it goes out before the lanes are moved.
  post(posts, tile, Posted::OwnSum, Offset(sum(wanted)));
  auto [kept, count] = compact(x, wanted);
  const Offset before = sum_before<Offset, WINDOW>(posts, tile);
  post(posts, tile, Posted::SumSoFar, Offset(before + count));
  auto i = arange<0, BLOCK>();
  store<STORES | unordered>(out + before + i, kept, i < count);
  store<unordered>(total, before + count, tile == num_programs(Axis::X) - 1);
}

template <Comparison HOW>
auto compared(const auto& x, auto bound) {
  if constexpr (HOW == Comparison::Less) return x < bound;
  if constexpr (HOW == Comparison::LessEqual) return x <= bound;
  if constexpr (HOW == Comparison::Equal) return x == bound;
  if constexpr (HOW == Comparison::NotEqual) return x != bound;
  if constexpr (HOW == Comparison::GreaterEqual) return x >= bound;
  if constexpr (HOW == Comparison::Greater) return x > bound;
}

template <class T, class Offset, Comparison HOW, int BLOCK, int WINDOW, unsigned LOADS, unsigned STORES>
void select_compared(const T* in, Wide<T> bound, T* out, int64_t* total, int* tickets, uint64_t* posts, int64_t n) {
  // Tiles go out in the order that programs start, so a program waits only for running ones.
  const int tile = atomic_add<relaxed | unordered>(tickets, 1);
  auto i = int64_t{tile} * BLOCK + arange<0, BLOCK>();
  auto x = load<by_warp | LOADS>(in + i, i < n);
  append<Offset, BLOCK, WINDOW, STORES>(x, i < n && compared<HOW>(x, bound), tile, out, total, posts);
}
TG_KERNEL(SelectCompared, select_compared, HOW = Comparison::Less, BLOCK = 8192, WINDOW = 128, LOADS = 0, STORES = 0);

template <class T, class Offset, int BLOCK, int WINDOW, unsigned LOADS, unsigned STORES>
void select_by_flags(const T* in, const uint8_t* flags, T* out, int64_t* total, int* tickets, uint64_t* posts,
                     int64_t n) {
  const int tile = atomic_add<relaxed | unordered>(tickets, 1);
  auto i = int64_t{tile} * BLOCK + arange<0, BLOCK>();
  auto wanted = load<by_warp | LOADS>(flags + i, i < n) != 0;
  append<Offset, BLOCK, WINDOW, STORES>(load<by_warp | LOADS>(in + i, i < n), wanted, tile, out, total, posts);
}
TG_KERNEL(SelectByFlags, select_by_flags, BLOCK = 8192, WINDOW = 128, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
