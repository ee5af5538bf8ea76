#pragma once
#include <tegula/dsl.hpp>

#include "standardise.tg.hpp"

namespace tegula::kernels {

/// Layer norm if CENTRED, else RMS norm, which reads no bias. cdiv(rows, ROWS) programs, for rows of at most COLUMNS,
/// or of just so many if FULL.
template <class T, int ROWS, int COLUMNS, bool FULL, bool CENTRED, unsigned LOADS, unsigned STORES>
void normalise(const T* in, const T* weight, const T* bias, T* out, int64_t rows, int columns, Wide<T> epsilon) {
  if constexpr (FULL) columns = COLUMNS;  // which spares every lane two masks
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto j = arange<0, COLUMNS>();
  auto live = i < rows && j < columns;
  const auto read = [&] { return load<LOADS>(in + i * columns + j, live); };
  auto first = load(in + i * columns, CENTRED && i < rows);
  standardise<CENTRED>(read, first, j < columns, columns, epsilon, [&](auto y, const auto& /*scale*/) {
    y *= load(weight + j, j < columns);
    if constexpr (CENTRED) y += load(bias + j, j < columns);
    store<STORES | unordered>(out + i * columns + j, y, live);
  });
}
TG_KERNEL(Normalise, normalise, ROWS = 1, COLUMNS = 1024, FULL = false, CENTRED = true, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
