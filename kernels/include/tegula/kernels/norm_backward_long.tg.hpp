#pragma once
#include <tegula/dsl.hpp>

#include "standardise.tg.hpp"

namespace tegula::kernels {

/// As `layer_norm_backward`, for rows of any length, with at most one program a row.
template <class T, int CHUNK>
void layer_norm_backward_long(const T* in, const T* weight, const T* d_out, T* d_in, Wide<T>* shares, int64_t rows,
                              int64_t columns, int64_t in_pitch, int64_t d_out_pitch, int64_t d_in_pitch,
                              Wide<T> epsilon) {
  const int64_t program = program_id(Axis::X), programs = num_programs(Axis::X);
  Wide<T>* const d_weight = shares + program * columns;
  Wide<T>* const d_bias = d_weight + programs * columns;
  for (int64_t i = program; i < rows; i += programs) {
    const auto read = [&](const auto& j, const auto& live) { return load(in + i * in_pitch + j, live); };
    Standardiser<Wide<T>, true> standard;
    standard.measure([&](const auto& f) { return mean_in_chunks<Wide<T>, CHUNK>(f, read, columns); }, read(0, true),
                     epsilon);
    auto g_sums = zeros<Wide<T>, CHUNK>(), g_normal_sums = g_sums;
    for (auto [j, live] : chunks<CHUNK>(columns)) {
      auto g = load(d_out + i * d_out_pitch + j, live) * load(weight + j, live);
      g_sums += g;
      g_normal_sums += where(live, g * standard(read(j, live)), 0);
    }
    const Wide<T> g_mean = sum(g_sums) / Wide<T>(columns), g_normal_mean = sum(g_normal_sums) / Wide<T>(columns);
    for (auto [j, live] : chunks<CHUNK>(columns)) {
      auto normal = standard(read(j, live));
      auto dy = load(d_out + i * d_out_pitch + j, live);
      store(d_in + i * d_in_pitch + j, (dy * load(weight + j, live) - g_mean - normal * g_normal_mean) * standard.scale,
            live);
      store(d_weight + j, load(d_weight + j, live && i > program) + dy * normal, live);
      store(d_bias + j, load(d_bias + j, live && i > program) + dy, live);
    }
  }
}
TG_KERNEL(LayerNormBackwardLong, layer_norm_backward_long, CHUNK = 1024);

}  // namespace tegula::kernels
