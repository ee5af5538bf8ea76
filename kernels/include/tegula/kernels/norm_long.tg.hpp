#pragma once
#include <tegula/dsl.hpp>

#include "standardise.tg.hpp"

namespace tegula::kernels {

/// As `normalise`, with one program a row, for rows of any length.
template <class T, int CHUNK, bool CENTRED, unsigned LOADS, unsigned STORES>
void normalise_long(const T* in, const T* weight, const T* bias, T* out, int64_t columns, Wide<T> epsilon) {
  const int64_t row = program_id(Axis::X) * columns;
  const Standardiser<T, CHUNK, CENTRED> standard(in + row, columns, epsilon);
  for (auto [j, live] : chunks<CHUNK>(columns)) {
    auto x = load<LOADS>(in + row + j, live);
    auto y = standard(x) * load(weight + j, live);
    if constexpr (CENTRED) y += load(bias + j, live);
    store<STORES | unordered>(out + row + j, y, live);
  }
}
TG_KERNEL(NormaliseLong, normalise_long, CHUNK = 4096, CENTRED = true, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
