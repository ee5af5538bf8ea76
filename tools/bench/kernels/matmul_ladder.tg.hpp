// The rungs of the tutorial's ladder, over plain pointers. The last two are also timed beside Triton's same kernel.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::bench::ladder {

template <class T, int BM, int BN>
void naive(const T* a, const T* b, T* c, int m, int n, int k) {
  auto i = column(program_id(1) * BM + arange<0, BM>());
  auto j = program_id(0) * BN + arange<0, BN>();
  auto acc = zeros<float, BM, BN>();
  for (int64_t step = 0; step < k; ++step) acc += load(a + i * k + step, i < m) * load(b + step * n + j, j < n);
  store(c + i * n + j, acc, i < m && j < n);
}
TG_KERNEL(Naive, naive, BM = 32, BN = 128);

/// Triton's tutorial kernel, line by line. With Operand = float the products are the ordinary units'.
template <class T, class Operand, int BM, int BN, int BK>
void tiled(const T* a, const T* b, T* c, int m, int n, int k) {
  auto [row, col] = swizzle2d(program_id(1), program_id(0), num_programs(1), num_programs(0), 8);
  auto i = column(row * BM + arange<0, BM>());
  auto j = col * BN + arange<0, BN>();
  auto acc = zeros<float, BM, BN>();
  for (int done = 0; done < k; done += BK) {
    auto step = done + arange<0, BK>();
    auto x = load(a + i * k + step, i < m && step < k);
    auto y = load(b + column(cast<int64_t>(step)) * n + j, column(step) < k && j < n);
    acc = dot(cast<Operand>(x), cast<Operand>(y), acc);
  }
  store(c + i * n + j, acc, i < m && j < n);
}
TG_KERNEL(Tiling, tiled, BM = 64, BN = 64, BK = 32);

template <class T, int BM, int BN, int BK, int STAGES>
void pipelined(const T* a, const T* b, T* c, int m, int n, int k) {
  auto cell = swizzle2d(program_id(1), program_id(0), num_programs(1), num_programs(0), 8);
  auto i = column(cell.first * BM + arange<0, BM>());
  auto j = cell.second * BN + arange<0, BN>();
  auto operands = pipeline<STAGES>(cdiv(k, BK), [&](int64_t number) {
    auto step = number * BK + arange<0, BK>();
    return tuple(fetch(a + i * k + step, i < m && step < k),
                 fetch(b + column(step) * n + j, column(step) < k && j < n));
  });
  auto acc = accumulator<BM, BN>();
  for (auto [x, y] : operands) acc = dot(x, y, acc);
  store(c + i * n + j, acc, i < m && j < n);
}
TG_KERNEL(Pipelined, pipelined, BM = 64, BN = 64, BK = 32, STAGES = 3);

}  // namespace tegula::bench::ladder
