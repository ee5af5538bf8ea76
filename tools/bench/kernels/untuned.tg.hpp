// Five kernels as a new user first writes them. They measure the defaults, so they must stay untuned.
#pragma once
#include <tegula/dsl.hpp>

namespace untuned {

/// {cdiv(columns, BLOCK), rows} programs.
template <int BLOCK>
void bias_gelu_residual(const tg::bf16* x, const tg::bf16* bias, const tg::bf16* residual, tg::bf16* out, int columns) {
  using namespace tg;
  auto row = program_id(Axis::Y) * columns;
  auto j = program_id(Axis::X) * BLOCK + arange<0, BLOCK>();
  auto live = j < columns;
  auto v = load(x + row + j, live) + load(bias + j, live);
  auto gelu = 0.5 * v * (1 + tanh(0.7978845608 * (v + 0.044715 * v * v * v)));
  store(out + row + j, load(residual + row + j, live) + gelu, live);
}
TG_KERNEL(BiasGeluResidual, bias_gelu_residual, BLOCK = 1024);

/// One program a row. BLOCK is at least `columns`, and no row is all zeros.
template <int BLOCK>
void quantise_rows(const tg::bf16* x, int8_t* q, float* scales, int columns) {
  using namespace tg;
  auto row = program_id(Axis::X);
  auto j = arange<0, BLOCK>();
  auto v = load(x + row * columns + j, j < columns);
  auto scale = max(abs(v)) / 127;
  store(scales + row, scale);
  store(q + row * columns + j, round(v / scale), j < columns);
}
TG_KERNEL(QuantiseRows, quantise_rows, BLOCK = 4096);

/// One program a bag. BAG is at least `bag_size`, and WIDTH at least `width`.
template <int BAG, int WIDTH>
void embedding_bag(const float* table, const int* indices, float* out, int bag_size, int width) {
  using namespace tg;
  auto bag = program_id(Axis::X);
  auto k = arange<0, BAG>();
  auto j = arange<0, WIDTH>();
  auto index = load(indices + bag * bag_size + k, k < bag_size);
  auto rows = load(table + column(index) * width + j, column(k) < bag_size && j < width);
  store(out + bag * width + j, sum<0>(rows), j < width);
}
TG_KERNEL(EmbeddingBag, embedding_bag, BAG = 32, WIDTH = 128);

/// cdiv(n, TARGETS) programs. `softening` is added to each squared distance.
template <int TARGETS, int SOURCES>
void n_body(const float* x, const float* y, const float* z, const float* mass, float* ax, float* ay, float* az, int n,
            float softening) {
  using namespace tg;
  auto i = program_id(Axis::X) * TARGETS + arange<0, TARGETS>();
  auto xi = load(x + i, i < n);
  auto yi = load(y + i, i < n);
  auto zi = load(z + i, i < n);
  auto sum_x = zeros<float, TARGETS>();
  auto sum_y = zeros<float, TARGETS>();
  auto sum_z = zeros<float, TARGETS>();
  for (auto [j, live] : chunks<SOURCES>(n)) {
    auto dx = load(x + j, live) - column(xi);
    auto dy = load(y + j, live) - column(yi);
    auto dz = load(z + j, live) - column(zi);
    auto inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
    auto pull = load(mass + j, live) * inverse * inverse * inverse;  // A masked-off body has no mass.
    sum_x += sum<1>(dx * pull);
    sum_y += sum<1>(dy * pull);
    sum_z += sum<1>(dz * pull);
  }
  store(ax + i, sum_x, i < n);
  store(ay + i, sum_y, i < n);
  store(az + i, sum_z, i < n);
}
TG_KERNEL(NBody, n_body, TARGETS = 64, SOURCES = 64);

/// {cdiv(width, COLUMNS), cdiv(height, ROWS)} programs.
template <int ROWS, int COLUMNS>
void blur(const float* in, float* out, int height, int width) {
  using namespace tg;
  auto i = program_id(Axis::Y) * ROWS + column(arange<0, ROWS>());
  auto j = program_id(Axis::X) * COLUMNS + arange<0, COLUMNS>();
  auto total = zeros<float, ROWS, COLUMNS>();
  for (int di = -1; di <= 1; ++di) {
    for (int dj = -1; dj <= 1; ++dj) {
      auto y = i + di;
      auto x = j + dj;
      total += load(in + y * width + x, y >= 0 && y < height && x >= 0 && x < width);
    }
  }
  store(out + i * width + j, total / 9, i < height && j < width);
}
TG_KERNEL(Blur, blur, ROWS = 32, COLUMNS = 32);

}  // namespace untuned
