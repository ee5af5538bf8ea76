#pragma once
#include <tegula/dsl.hpp>

template <class T, int BLOCK>
void vector_add(const T* x, const T* y, T* out, int n) {
  auto i = tg::program_id(tg::Axis::X) * BLOCK + tg::arange<0, BLOCK>();
  auto in_range = i < n;
  tg::store(out + i, tg::load(x + i, in_range) + tg::load(y + i, in_range), in_range);
}
TG_KERNEL(VectorAdd, vector_add, BLOCK = 1024);
