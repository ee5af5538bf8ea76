#pragma once
#include <tegula/dsl.hpp>

#include "standardise.tg.hpp"

namespace tegula::kernels {

/// Any grid along x, for rows of at most COLUMNS. Each program leaves its share of the weight's and the bias's
/// gradients in `shares`, which is [2, programs, columns].
template <class T, int ROWS, int COLUMNS>
void layer_norm_backward(const T* in, const T* weight, const T* d_out, T* d_in, Wide<T>* shares, int64_t rows,
                         int columns, int64_t in_pitch, int64_t d_out_pitch, int64_t d_in_pitch, Wide<T> epsilon) {
  auto j = arange<0, COLUMNS>();
  auto w = load(weight + j, j < columns);
  const auto mean = [share = 1 / Wide<T>(columns)](const auto& t) { return sum<1, keep>(t) * share; };
  auto d_weight = zeros<Wide<T>, ROWS, COLUMNS>(), d_bias = d_weight;
  for (auto [i, in_array] : tiles<ROWS>(rows)) {
    auto row = column(i);
    auto live = column(in_array) && j < columns;
    const auto read = [&] { return load(in + row * in_pitch + j, live); };
    auto dy = load(d_out + row * d_out_pitch + j, live);
    auto first = load(in + row * in_pitch, column(in_array));
    standardise<true>(read, first, live, columns, epsilon, [&](const auto& standard, const auto& scale) {
      auto normal = where(live, standard, 0), g = dy * w;
      store<unordered>(d_in + row * d_in_pitch + j, (g - mean(g) - normal * mean(g * normal)) * scale, live);
      d_weight += dy * normal;
    });
    d_bias += dy;
  }
  auto own = shares + program_id(Axis::X) * columns + j;
  store<unordered>(own, sum<0>(d_weight), j < columns);
  store<unordered>(own + num_programs(Axis::X) * columns, sum<0>(d_bias), j < columns);
}
TG_KERNEL(LayerNormBackward, layer_norm_backward, ROWS = 1, COLUMNS = 1024);

}  // namespace tegula::kernels
