// Kernels of views, and of the further forms of `dot`.
#pragma once
#include <tegula/dsl.hpp>

namespace forms {

using namespace tegula;

/// Program g multiplies rows starts[g] to starts[g + 1] of `a` by matrix g of `b`. No tile may touch another group.
template <int STAGES>
void grouped(const f16* a, const f16* b, float* c, const int* starts, int depth, int columns) {
  const auto g = program_id(0), first = load(starts + g), rows = load(starts + g + 1) - first;
  const auto left = view<64, 32>(a + first * depth, {rows, depth});
  const auto right = view<32, 64>(b + g * depth * columns, {depth, columns}, {1, depth});
  const auto out = view<64, 64>(c + first * columns, {rows, columns});
  for (int i = 0; i < tile_count<0>(out); ++i) {
    auto acc = zeros<float, 64, 64>();
    if constexpr (STAGES == 0) {
      for (int k = 0; k < depth; k += 32) acc += dot(load(left, {i * 64, k}), load(right, k / 32, 0));
    } else {
      const auto source = [&](int k) { return tuple(fetch(left, i, k), fetch(right, {k * 32, 0})); };
      for (auto [x, y] : pipeline<STAGES>(tile_count<1>(left), source)) acc += dot(x, y);
    }
    store(out, i, 0, acc);
  }
}
TG_KERNEL(Grouped, grouped, STAGES = 0);

/// Copies the tile at (row, column) to one place further down and right.
inline void window(Tiled<const int, 8, 32> in, int* out, int row, int column) {
  store(view<8, 32>(out, {extent<0>(in), extent<1>(in)}), {row + 1, column + 1}, load(in, {row, column}));
}
TG_KERNEL(Window, window);

/// The sum over s of (2 a) b_s + b_s a^T, with both forms of `a` kept in shared memory.
inline void resident(const f16* a, const f16* b, float* c, int steps) {
  const auto at = column(arange<0, 64>()) * 64 + arange<0, 64>();
  const auto doubled = [&] { return in_shared(cast<f16>(load(a + at) * 2)); }();
  const auto plain = in_shared(fetch(a + at));
  auto acc = zeros<float, 64, 64>();
  for (int s = 0; s < steps; ++s) {
    const auto x = load(b + s * 4096 + at);
    acc += dot(doubled, x);
    acc += dot(x, trans(plain));
  }
  store(c + at, acc);
}
TG_KERNEL(Resident, resident);

template <int BATCH, int ROWS, int COLUMNS>
auto cells() {
  return (expand_dims<-1>(column(arange<0, BATCH>())) * ROWS + column(arange<0, ROWS>())) * COLUMNS +
         arange<0, COLUMNS>();
}

/// c_n = a_n b_n + 1, and then a_n b_0.
inline void batched(const f16* a, const f16* b, float* c) {
  const auto x = load(a + cells<3, 16, 32>());
  const auto y = load(b + cells<3, 32, 8>());
  store(c + cells<3, 16, 8>(), dot(x, y, full<float, 3, 16, 8>(1)));
  store(c + 384 + cells<3, 16, 8>(), dot(x, at<0, 0>(y)));
}
TG_KERNEL(Batched, batched);

template <int GROUPS>
void scaled(const f8e4m3* a, const f8e4m3* b, const float* a_scales, const float* b_scales, float* c) {
  const auto i = column(arange<0, 64>());
  const auto j = arange<0, 64>();
  const auto g = arange<0, GROUPS>();
  store(c + i * 64 + j, dot_scaled(load(a + i * 64 + j), load(a_scales + i * GROUPS + g), load(b + i * 64 + j),
                                   load(b_scales + column(g) * 64 + j)));
}
TG_KERNEL(Scaled, scaled, GROUPS = 1);

inline void precisions(const float* a, float* c) {
  const auto at = column(arange<0, 16>()) * 16 + arange<0, 16>();
  const auto x = load(a + at);
  const auto ones = full<float, 16, 16>(1);
  store(c + at, dot<as_float>(x, ones));
  store(c + 256 + at, dot<as_tf32>(x, ones, zeros<float, 16, 16>()));
}
TG_KERNEL(Precisions, precisions);

}  // namespace forms
