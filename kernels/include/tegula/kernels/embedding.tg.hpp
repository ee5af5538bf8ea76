#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// {count, cdiv(columns, BLOCK)} programs. A negative index gives zeros, and one beyond the table's `rows` gives NaN.
template <class T, int BLOCK>
void embedding(const T* table, int64_t table_stride, int64_t rows, const int32_t* indices, T* out, int64_t out_stride,
               int64_t columns) {
  start_next_launch();
  await_previous_launch();
  const int64_t i = program_id(Axis::X), row = load(indices + i);
  auto j = program_id(Axis::Y) * BLOCK + arange<0, BLOCK>();
  auto x = load(table + row * table_stride + j, j < columns && row >= 0 && row < rows, row < 0 ? 0 : not_a_number());
  store(out + i * out_stride + j, x, j < columns);
}
TG_KERNEL(Embedding, embedding, BLOCK = 1024);

}  // namespace tegula::kernels
