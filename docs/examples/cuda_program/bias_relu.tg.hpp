#pragma once
#include <tegula/dsl.hpp>

/// One program for each row. BLOCK is at least `columns`.
template <int BLOCK>
void bias_relu(const float* x, const float* bias, float* out, int columns) {
  auto row = tg::program_id(0) * columns;
  auto j = tg::arange<0, BLOCK>();
  auto inside = j < columns;
  tg::store(out + row + j, tg::max(tg::load(x + row + j, inside) + tg::load(bias + j, inside), 0.0F), inside);
}
TG_KERNEL(BiasRelu, bias_relu, BLOCK = 128);
