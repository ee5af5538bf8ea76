#pragma once
#include <tegula/dsl.hpp>

template <class T, int BLOCK>
void swiglu(const T* gate, const T* up, T* out, int64_t n) {
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  auto g = tg::load(gate + i, i < n);
  tg::store(out + i, g * tg::sigmoid(g) * tg::load(up + i, i < n), i < n);
}
TG_KERNEL(Swiglu, swiglu, BLOCK = 1024);
