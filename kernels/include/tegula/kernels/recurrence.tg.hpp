#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// h[t] = a[t] * h[t - 1] + b[t] along each row, from h[-1] = 0. cdiv(rows, ROWS) programs.
template <class T, int ROWS, int STEPS, unsigned LOADS, unsigned STORES>
void linear_recurrence(const T* a, const T* b, T* h, int64_t rows, int64_t steps) {
  // Two steps x -> a * x + b, one after the other, are one such step.
  const auto compose = [](auto earlier, auto later) {
    return tuple(earlier.first * later.first, earlier.second * later.first + later.second);
  };
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto state = zeros<Wide<T>, ROWS, 1>();
  for (auto [t, in_row] : chunks<STEPS>(steps)) {
    auto live = i < rows && in_row;
    auto factors = load<LOADS>(a + i * steps + t, live);
    auto terms = load<LOADS>(b + i * steps + t, live);
    auto states = scan<1>(compose, factors, where(arange<0, STEPS>() < 1, factors * state + terms, terms)).second;
    store<STORES | unordered>(h + i * steps + t, states, live);
    state = slice<1, STEPS - 1, STEPS>(states);
  }
}
TG_KERNEL(LinearRecurrence, linear_recurrence, ROWS = 1, STEPS = 1024, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
