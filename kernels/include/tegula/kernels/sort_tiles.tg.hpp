#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// cdiv(n, BLOCK) programs, each of which sorts its own tile.
template <class T, int BLOCK>
void sort_tiles(const T* in, T* out, int64_t n) {
  const int64_t first = program_id(Axis::X) * BLOCK;
  auto i = first + arange<0, BLOCK>();
  store(out + i, sort(load(in + i, i < n), Ascending{}, n - first), i < n);
}
TG_KERNEL(SortTiles, sort_tiles, BLOCK = 16384);

/// One program, for n up to BLOCK. Equal keys keep their order. Values are moved only if PAIRS.
template <class K, class V, bool PAIRS, int BLOCK>
void sort_few(const K* keys_in, const V* values_in, K* keys_out, V* values_out, int n) {
  auto i = arange<0, BLOCK>();
  auto [keys, values] = sort(tuple(load(keys_in + i, i < n), load(values_in + i, PAIRS && i < n)), Ascending{}, n);
  store(keys_out + i, keys, i < n);
  store(values_out + i, values, PAIRS && i < n);
}
TG_KERNEL(SortFew, sort_few, PAIRS = false, BLOCK = 4096);

}  // namespace tegula::kernels
