#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// {cdiv(columns, COLUMNS), cdiv(rows, ROWS)} programs. The outermost cells are copied.
template <class T, int ROWS, int COLUMNS>
void five_point_stencil(const T* in, T* out, int64_t rows, int64_t columns, Wide<T> centre, Wide<T> neighbour) {
  auto i = column(program_id(Axis::Y) * ROWS + arange<0, ROWS>());
  auto j = program_id(Axis::X) * COLUMNS + arange<0, COLUMNS>();
  auto cell = in + i * columns + j;
  auto live = i < rows && j < columns;
  auto inner = i > 0 && i < rows - 1 && j > 0 && j < columns - 1;
  auto x = load(cell, live);
  auto above = load(cell - columns, inner), below = load(cell + columns, inner);
  auto left = load(cell - 1, inner), right = load(cell + 1, inner);
  store<unordered>(out + i * columns + j, where(inner, centre * x + neighbour * (above + below + left + right), x),
                   live);
}
TG_KERNEL(FivePointStencil, five_point_stencil, ROWS = 4, COLUMNS = 256);

}  // namespace tegula::kernels
