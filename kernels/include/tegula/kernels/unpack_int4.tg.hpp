// 4-bit weights as plain numbers, for a product so large that to unpack them once is cheaper than in every tile.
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

}  // namespace tegula::kernels
