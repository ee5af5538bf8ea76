#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// A scan multiplies many factors together. If some exceed 1, the products may overflow or cancel where the states
/// themselves would not. So each state is checked against the one before, and if that fails they are found in turn.
template <int STEPS>
void repair(auto& states, const auto& factors, const auto& terms, const auto& live) {
  if (!any(live && (abs(factors) > 1 || isnan(states)))) return;
  // The first term already includes the state before it.
  const auto carried = [&] { return where(arange<0, STEPS>() < 1, 0, factors * shift<1, 1>(states)); };
  const double tolerance = sizeof(element_t<decltype(+states)>) == 4 ? 0x1p-17 : 0x1p-46;
  auto from_before = carried();
  auto next = from_before + terms;
  auto agrees = abs(next - states) < tolerance * (abs(from_before) + abs(terms));
  if (all(!live || agrees || next == states || (isnan(next) && isnan(states)))) return;
  for (int settled = 1; settled < STEPS; ++settled) states = carried() + terms;
}

/// h[t] = a[t] * h[t - 1] + b[t] along each row, from h[-1] = 0. cdiv(rows, ROWS) programs. REPAIR may be off where a
/// scan takes its lanes in turn, as the CPU's does.
template <class T, int ROWS, int STEPS, bool REPAIR, unsigned LOADS, unsigned STORES>
void linear_recurrence(const T* a, const T* b, T* h, int64_t rows, int64_t steps, int64_t a_pitch, int64_t b_pitch,
                       int64_t h_pitch) {
  // Two steps x -> a * x + b, one after the other, are one such step.
  const auto compose = [](auto earlier, auto later) {
    return tuple(earlier.first * later.first, earlier.second * later.first + later.second);
  };
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto state = zeros<Wide<T>, ROWS, 1>();
  for (auto [t, in_row] : chunks<STEPS>(steps)) {
    auto live = i < rows && in_row;
    auto factors = load<LOADS>(a + i * a_pitch + t, live);
    auto given = load<LOADS>(b + i * b_pitch + t, live);
    auto terms = where(arange<0, STEPS>() < 1, factors * state + given, given);
    auto states = scan<1>(compose, factors, terms).second;
    if constexpr (REPAIR) repair<STEPS>(states, factors, terms, live);
    store<STORES | unordered>(h + i * h_pitch + t, states, live);
    state = slice<1, STEPS - 1, STEPS>(states);
  }
}
TG_KERNEL(LinearRecurrence, linear_recurrence, ROWS = 1, STEPS = 1024, REPAIR = true, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
