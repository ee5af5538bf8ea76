#pragma once
#include <tegula/dsl.hpp>

#include "look_back.tg.hpp"

namespace tegula::kernels {

/// cdiv(n, BLOCK) programs. `tickets` and `posts` start as zeros.
template <class In, class T, int BLOCK, int WINDOW, bool INCLUSIVE, unsigned LOADS, unsigned STORES>
void prefix_sum(const In* in, T* out, int* tickets, uint64_t* posts, int64_t n) {
  // Tiles go out in the order that programs start, so a program waits only for running ones.
  const int tile = atomic_add<relaxed | unordered>(tickets, 1);
  auto i = int64_t{tile} * BLOCK + arange<0, BLOCK>();
  auto x = cast<T>(load<LOADS>(in + i, i < n));
  const T own = sum(x);
  post(posts, tile, Posted::OwnSum, own);

  // The scan gives the other tiles' posts time to arrive.
  auto sums = cumsum(x);
  if constexpr (!INCLUSIVE) sums = shift<0, 1>(sums, T(0));
  const T before = sum_before<T, WINDOW>(posts, tile);
  post(posts, tile, Posted::SumSoFar, T(before + own));
  store<STORES | unordered>(out + i, before + sums, i < n);
}
TG_KERNEL(PrefixSum, prefix_sum, BLOCK = 4096, WINDOW = 128, INCLUSIVE = true, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
