#pragma once
#include <tegula/dsl.hpp>

#include "detail/step.tg.hpp"

namespace app {

template <class T, int BLOCK>
void scale(T* x, float factor, int n) {
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  tg::store(x + i, tg::load(x + i, i < n) * factor + kStep, i < n);
}
TG_KERNEL(Scale, scale, BLOCK = 64);

}  // namespace app
