#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// cdiv(n, BLOCK) programs. Element i is kept if word i % 4 of Philox at counter i / 4 is at least `bar`, so four
/// neighbours share one run of the generator.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void dropout(const T* in, T* out, int64_t n, uint64_t seed, uint64_t bar, Wide<T> scale) {
  auto i = program_id(Axis::X) * BLOCK + arange<0, BLOCK>();
  auto x = load<LOADS>(in + i, i < n);
  auto [a, b, c, d] = randint4(seed, i >> 2);
  auto word = where(i & 2, where(i & 1, d, c), where(i & 1, b, a));
  store<STORES | unordered>(out + i, where(word >= bar, x * scale, 0), i < n);
}
TG_KERNEL(Dropout, dropout, BLOCK = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
