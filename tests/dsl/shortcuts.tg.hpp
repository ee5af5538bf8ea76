// Plain kernels for which the language has a quicker path than its general one.
#pragma once
#include <tegula/dsl.hpp>

namespace shortcuts {

using namespace tg;

inline void divide_rows(const float* x, const float* divisors, float* out) {
  auto i = program_id(0) * 1024 + arange<0, 1024>();
  store(out + i, load(x + i) / load(divisors + program_id(0)));
}
TG_KERNEL(DivideRows, divide_rows);

inline void box_sum(const int* in, int* out, int height, int width) {
  auto i = column(program_id(1) * 16 + arange<0, 16>());
  auto j = program_id(0) * 32 + arange<0, 32>();
  auto total = zeros<int, 16, 32>();
  for (int di = -1; di <= 1; ++di) {
    for (int dj = -1; dj <= 1; ++dj) {
      auto y = i + di;
      auto x = j + dj;
      total += load(in + y * width + x, y > -1 && y < height && x >= 0 && x <= width - 1);
    }
  }
  store(out + i * width + j, total, i < height && j < width);
}
TG_KERNEL(BoxSum, box_sum);

template <int ROWS, int COLUMNS>
void distances(const float* a, const float* b, float* sums, int n) {
  auto i = arange<0, ROWS>();
  auto mine = load(a + i);
  auto total = zeros<float, ROWS>();
  for (auto [j, live] : chunks<COLUMNS>(n)) total += sum<1>(where(live, abs(load(b + j, live) - column(mine)), 0));
  store(sums + i, total);
}
TG_KERNEL(Distances, distances, ROWS = 64, COLUMNS = 64);

inline void outer_product(const float* a, const float* b, float* out) {
  auto i = arange<0, 64>();
  store(out + column(i) * 64 + i, column(load(a + i)) * load(b + i));
}
TG_KERNEL(OuterProduct, outer_product);

template <class T>
void copy_rows(const T* in, T* out, int columns, int shift) {
  auto row = program_id(1) * columns;
  auto j = program_id(0) * 1024 + arange<0, 1024>();
  auto to = out + row + j;
  to += shift;
  store<evict_first>(to, load(in + row + j, j < columns), j < columns);
}
TG_KERNEL(CopyRows, copy_rows);

}  // namespace shortcuts
