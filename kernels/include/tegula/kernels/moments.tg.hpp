#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// The mean of f over a row.
template <int CHUNK, class T>
Wide<T> mean_over(const T* row, int64_t columns, const auto& f) {
  auto lanes = zeros<Wide<T>, CHUNK>();
  for (auto [j, live] : chunks<CHUNK>(columns)) lanes += where(live, f(load(row + j, live)), 0);
  return sum(lanes) / Wide<T>(columns);
}

/// A row's mean, which is 0 unless CENTRED, and the reciprocal of its deviation about that.
template <int CHUNK, bool CENTRED, class T>
auto mean_and_scale(const T* row, int64_t columns, Wide<T> epsilon) {
  Wide<T> mean = 0;
  if constexpr (CENTRED) mean = mean_over<CHUNK>(row, columns, [](const auto& x) { return x; });
  const auto square = [mean](const auto& x) { return (x - mean) * (x - mean); };
  return tuple(mean, rsqrt(mean_over<CHUNK>(row, columns, square) + epsilon));
}

}  // namespace tegula::kernels
