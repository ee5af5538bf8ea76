#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// {cdiv(rows, ROWS), cdiv(columns, COLUMNS)} programs.
template <class T, int ROWS, int COLUMNS, unsigned LOADS, unsigned STORES>
void transpose(const T* in, T* out, int64_t rows, int64_t columns) {
  auto i = program_id(Axis::X) * ROWS + arange<0, ROWS>();
  auto j = program_id(Axis::Y) * COLUMNS + arange<0, COLUMNS>();
  auto x = load<LOADS>(in + column(i) * columns + j, column(i) < rows && j < columns);
  store<STORES | unordered>(out + column(j) * rows + i, trans(x), column(j) < columns && i < rows);
}
TG_KERNEL(Transpose, transpose, ROWS = 64, COLUMNS = 64, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
