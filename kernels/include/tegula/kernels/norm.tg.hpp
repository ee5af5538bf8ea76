#pragma once
#include <tegula/dsl.hpp>

#include "standardise.tg.hpp"

namespace tegula::kernels {

/// Layer norm if CENTRED, else RMS norm, which reads no bias. If ADDS, it is the RMS norm of sums = in + residual.
/// cdiv(rows, ROWS) programs, for rows of at most COLUMNS, or of just so many if FULL.
template <class T, int ROWS, int COLUMNS, bool FULL, bool CENTRED, bool ADDS, unsigned LOADS, unsigned STORES>
void normalise(const T* in, const T* residual, const T* weight, const T* bias, T* sums, T* out, int64_t rows,
               int columns, int64_t in_pitch, int64_t residual_pitch, int64_t sum_pitch, int64_t out_pitch,
               Wide<T> epsilon) {
  if constexpr (FULL) columns = COLUMNS;  // which spares every lane two masks
  start_next_launch();
  if (program_id(Axis::X) == 0) prefetch(weight, columns);
  await_previous_launch();
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto j = arange<0, COLUMNS>();
  auto live = i < rows && j < columns;
  const auto read = [&] { return load<LOADS>(in + i * in_pitch + j, live); };
  const auto write = [&](auto y, const auto& /*scale*/) {
    y *= load(weight + j, j < columns);
    if constexpr (CENTRED) y += load(bias + j, j < columns);
    store<STORES | unordered>(out + i * out_pitch + j, y, live);
  };
  auto first = load(in + i * in_pitch, CENTRED && i < rows);
  if constexpr (ADDS) {
    auto x = cast<T>(read() + load<LOADS>(residual + i * residual_pitch + j, live));
    store<unordered>(sums + i * sum_pitch + j, x, live);
    standardise<false>([&] { return x; }, first, j < columns, columns, epsilon, write);
  } else {
    standardise<CENTRED>(read, first, j < columns, columns, epsilon, write);
  }
}
TG_KERNEL(Normalise, normalise, ROWS = 1, COLUMNS = 1024, FULL = false, CENTRED = true, ADDS = false, LOADS = 0,
          STORES = 0);

}  // namespace tegula::kernels
