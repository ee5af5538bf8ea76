#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// Adds up the rows of each half of `in`, which is [2, rows, columns]. {cdiv(columns, COLUMNS), 2} programs.
template <class T, int ROWS, int COLUMNS>
void column_sums(const Wide<T>* in, T* first, T* second, int64_t rows, int64_t columns) {
  const int64_t half = program_id(Axis::Y);
  auto j = program_id(Axis::X) * COLUMNS + arange<0, COLUMNS>();
  auto sums = zeros<Wide<T>, ROWS, COLUMNS>();
  for (auto [i, live] : chunks<ROWS>(rows)) {
    sums += load(in + column(half * rows + i) * columns + j, column(live) && j < columns);
  }
  store<unordered>((half == 0 ? first : second) + j, sum<0>(sums), j < columns);
}
TG_KERNEL(ColumnSums, column_sums, ROWS = 64, COLUMNS = 32);

}  // namespace tegula::kernels
