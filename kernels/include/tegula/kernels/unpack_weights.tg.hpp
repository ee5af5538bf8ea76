// Quantised weights as plain numbers, for a product so large that to unpack them once is cheaper than in every tile.
#pragma once
#include "linear_parts.tg.hpp"

namespace tegula::kernels {

template <class T>
struct alignas(16) EightWeights {
  T at[8];
};

/// The grid counts rows, and stretches of BLOCK words. GROUP words have one scale. `zero_points` may be null.
template <class T, int BLOCK, int GROUP>
void unpack_int4(const uint32_t* packed, const T* scales, const uint8_t* zero_points, T* out, int64_t words,
                 int64_t packed_stride, ScaleStrides strides) {
  const auto unpack = [](uint32_t word, float scale, uint8_t zero_point) {
    EightWeights<T> weights;
    // As the low bits of 2^23 a level needs no conversion, which is slow on a GPU.
    for (int n = 0; n < 8; ++n) {
      weights.at[n] = T((bitcast<float>((word >> 4 * n & 15) | 0x4B000000) - (0x1p23F + zero_point)) * scale);
    }
    return weights;
  };
  const int64_t row = program_id(Axis::X);
  auto j = program_id(Axis::Y) * BLOCK + arange<0, BLOCK>();
  auto live = j < words;
  auto group = row * strides.row + cast<uint32_t>(j) / uint32_t{GROUP} * strides.group;
  auto weights = map(unpack, load(packed + row * packed_stride + j, live), load(scales + group, live),
                     load(zero_points + group, live && zero_points != nullptr, 8));
  store<unordered>(reinterpret_cast<EightWeights<T>*>(out) + row * words + j, weights, live);
}
TG_KERNEL(UnpackInt4, unpack_int4, BLOCK = 512, GROUP = 16);

/// The same for 8-bit floats, in stretches of BLOCKS x 128. One scale covers BAND rows.
template <class T, class W, int BLOCKS, int BAND>
void unpack_scaled(const W* w, const float* scales, T* out, int64_t columns, int64_t w_stride, ScaleStrides strides) {
  const int64_t row = program_id(Axis::X);
  auto block = column(program_id(Axis::Y) * BLOCKS + arange<0, BLOCKS>());
  auto j = block * kScaleBlock + arange<0, kScaleBlock>();
  auto scale = load(scales + row / BAND * strides.row + block * strides.group, block * kScaleBlock < columns);
  store<unordered>(out + row * columns + j, load(w + row * w_stride + j, j < columns) * scale, j < columns);
}
TG_KERNEL(UnpackScaled, unpack_scaled, BLOCKS = 32, BAND = 1);

}  // namespace tegula::kernels
