#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// cdiv(rows, ROWS) programs, for rows of at most COLUMNS. A pitch is the elements from one row to the next.
template <class T, int ROWS, int COLUMNS, unsigned LOADS, unsigned STORES>
void softmax(const T* in, T* out, int64_t rows, int columns, int64_t in_pitch, int64_t out_pitch) {
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto j = arange<0, COLUMNS>();
  auto live = i < rows && j < columns;
  auto x = cast<Wide<T>>(load<LOADS>(in + i * in_pitch + j, live, -infinity<T>));
  // The two bounds change only a row that is all minus infinity, which gives zeros.
  auto e = exp(x - max(max<1, keep>(x), lowest<Wide<T>>));
  store<STORES | unordered>(out + i * out_pitch + j, e * (1 / max(sum<1, keep>(e), 1)), live);
}
TG_KERNEL(Softmax, softmax, ROWS = 1, COLUMNS = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
