// A softmax as a user would write it, for the cases that time compiling and tuning.
#pragma once
#include <tegula/dsl.hpp>

namespace plain {

/// One program per row. BLOCK is at least `columns`.
template <class T, int BLOCK>
void softmax(const T* in, T* out, int columns) {
  auto row = tg::program_id(tg::Axis::X) * columns;
  auto i = tg::arange<0, BLOCK>();
  auto x = tg::cast<float>(tg::load(in + row + i, i < columns, -tg::infinity<T>));
  auto e = tg::exp(x - tg::max(x));
  tg::store(out + row + i, e * (1 / tg::sum(e)), i < columns);
}
TG_KERNEL(Softmax, softmax, BLOCK = 1024);

}  // namespace plain
