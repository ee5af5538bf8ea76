#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// {cdiv(columns, COLUMNS), cdiv(rows, ROWS)} programs if SPLIT, and `counts` starts as zeros. Otherwise a tile holds
/// whole rows, there are cdiv(rows, ROWS) programs, and `counts` needs no clearing.
template <class T, int ROWS, int COLUMNS, bool SPLIT, unsigned LOADS, unsigned STORES>
void threshold(const T* image, Wide<T> level, uint8_t* mask, int32_t* counts, int64_t rows, int64_t columns) {
  auto i = column(program_id(SPLIT ? Axis::Y : Axis::X) * ROWS + arange<0, ROWS>());
  auto j = (SPLIT ? program_id(Axis::X) * COLUMNS : 0) + arange<0, COLUMNS>();
  auto live = i < rows && j < columns;
  auto reached = load<LOADS>(image + i * columns + j, live) >= level && live;
  store<STORES | unordered>(mask + i * columns + j, reached, live);
  if constexpr (SPLIT) {
    atomic_add<relaxed | discard | unordered>(counts + i, sum<1, keep>(reached), i < rows);
  } else {
    store<unordered>(counts + i, sum<1, keep>(reached), i < rows);
  }
}
TG_KERNEL(Threshold, threshold, ROWS = 1, COLUMNS = 1024, SPLIT = true, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
