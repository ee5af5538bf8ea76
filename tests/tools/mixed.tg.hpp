// A little of each family, and each form of helper, for nvcc to compile.
#pragma once
#include <tegula/dsl.hpp>

using namespace tg;

struct Scale {
  explicit Scale(float factor) : by{factor} {}
  auto operator()(auto x) const { return x * by; }
  float by;
};

inline const bf16* shifted(const bf16* p) { return p + 16; }

inline void mixed(const bf16* x, float* out, int* count, int n) {
  auto i = arange<0, 64>();
  auto row = Scale(2)(load<evict_first>(shifted(x) + i, i < n, -infinity<bf16>));
  auto square = load(x + column(i) * 64 + i);
  store(out + i, cumsum(sort(row)) + tg::rand(1, i) + tanh(row) + argmax(row) + sum<0>(dot(square, trans(square))));
  if (atomic_add(count, 1) < 0) print("n = {}", n);
}
