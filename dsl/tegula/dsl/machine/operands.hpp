// The operand types of the matrix instructions. One instruction is 32 bytes deep, or for `double` 64.
#pragma once

#include "../numbers.hpp"

namespace tegula::detail {

enum class Operand { kF16, kBf16, kTf32, kE4M3, kE5M2, kS8, kU8, kF64, kOther };

template <class T>
constexpr Operand operand_of() {
  return Same<T, f16>       ? Operand::kF16
         : Same<T, bf16>    ? Operand::kBf16
         : Same<T, float>   ? Operand::kTf32
         : Same<T, f8e4m3>  ? Operand::kE4M3
         : Same<T, f8e5m2>  ? Operand::kE5M2
         : Same<T, int8_t>  ? Operand::kS8
         : Same<T, uint8_t> ? Operand::kU8
         : Same<T, double>  ? Operand::kF64
                            : Operand::kOther;
}

/// A warp's share of a 16-row left operand, 32 bytes deep.
struct LeftFragment {
  unsigned word[4];
};

/// A thread's two depths of a row or a column of doubles. Any two serve, if both operands have the same.
struct alignas(16) DepthPair {
  double first, second;
};

template <int N>
struct Columns {};

/// How wgmma finds an operand in shared memory: panels of `panel_bytes`, `panel_stride` bytes apart.
constexpr uint64_t matrix_descriptor(int panel_bytes, int panel_stride) {
  const uint64_t swizzle = panel_bytes == 128 ? 1 : panel_bytes == 64 ? 2 : 3;
  return swizzle << 62 | uint64_t(8 * panel_bytes >> 4) << 32 | uint64_t(panel_stride >> 4 & 0x3fff) << 16;
}

}  // namespace tegula::detail
