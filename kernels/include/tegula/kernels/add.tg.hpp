#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// cdiv(n, BLOCK) programs.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void add(const T* a, const T* b, T* out, int64_t n) {
  auto i = program_id(Axis::X) * BLOCK + arange<0, BLOCK>();
  auto x = load<LOADS>(a + i, i < n);
  auto y = load<LOADS>(b + i, i < n);
  store<STORES | unordered>(out + i, x + y, i < n);
}
TG_KERNEL(Add, add, BLOCK = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
