#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// cdiv(n, BLOCK) programs.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void swiglu(const T* gate, const T* up, T* out, int64_t n) {
  auto i = program_id(Axis::X) * BLOCK + arange<0, BLOCK>();
  auto g = load<LOADS>(gate + i, i < n);
  auto u = load<LOADS>(up + i, i < n);
  store<STORES | unordered>(out + i, g * sigmoid(g) * u, i < n);
}
TG_KERNEL(Swiglu, swiglu, BLOCK = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
