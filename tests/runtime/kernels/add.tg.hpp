#pragma once
#include <tegula/dsl.hpp>

template <class T, int BLOCK>
void vector_add(const T* x, const T* y, T* out, int n) {
  auto i = tg::program_id(tg::Axis::X) * BLOCK + tg::arange<0, BLOCK>();
  auto in_range = i < n;
  tg::store(out + i, tg::load(x + i, in_range) + tg::load(y + i, in_range), in_range);
}
TG_KERNEL(VectorAdd, vector_add, BLOCK = 1024);

/// Each program writes its coordinates at its place in the grid.
inline void coordinates(int64_t* out) {
  const int64_t x = tg::program_id(0);
  const int64_t y = tg::program_id(1);
  const int64_t z = tg::program_id(2);
  tg::store(out + (z * tg::num_programs(1) + y) * tg::num_programs(0) + x, (z << 40) + (y << 20) + x);
}
TG_KERNEL(Coordinates, coordinates);
