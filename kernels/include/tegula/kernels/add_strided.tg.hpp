#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Any grid: the programs take turns over the tiles.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void add_strided(const T* a, const T* b, T* out, int64_t n) {
  for (auto [i, live] : tiles<BLOCK>(n)) {
    auto x = load<LOADS>(a + i, live);
    auto y = load<LOADS>(b + i, live);
    store<STORES | unordered>(out + i, x + y, live);
  }
}
TG_KERNEL(AddStrided, add_strided, BLOCK = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
