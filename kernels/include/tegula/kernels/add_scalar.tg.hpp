#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// Any grid: the programs take turns over chunks of BLOCK elements.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void add_scalar(const T* in, Wide<T> value, T* out, int64_t n) {
  for (auto [i, live] : tiles<BLOCK>(n)) store<STORES | unordered>(out + i, load<LOADS>(in + i, live) + value, live);
}
TG_KERNEL(AddScalar, add_scalar, BLOCK = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
