// A matrix product as a user would write it, for the cases that time compiling and tuning.
#pragma once
#include <tegula/dsl.hpp>

namespace plain {

using namespace tg;

template <class T, int BM, int BN, int BK, int STAGES>
void matmul(Tiled<const T, BM, BK> a, Tiled<const T, BK, BN> b, Tiled<T, BM, BN> c) {
  const auto operands_of = [&](auto i, auto j, int k) { return tuple(fetch(a, i, k), fetch(b, k, j)); };
  auto operands = pipeline<STAGES>(tiles(c), cdiv(extent<1>(a), BK), operands_of);
  for (auto [i, j] : tiles(c)) {
    auto acc = accumulator<BM, BN>();
    for (auto [x, y] : operands) acc = dot(x, y, acc);
    store(c, i, j, acc);
  }
}
TG_KERNEL(Matmul, matmul, BM = 64, BN = 64, BK = 64, STAGES = 3);

}  // namespace plain
