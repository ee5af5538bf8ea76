// The matrix product on the CPU.
#pragma once

#include "../operators.hpp"

namespace tegula::detail {

#ifdef __AVX512F__
#define TG_SIMD_BYTES 64
#else
#define TG_SIMD_BYTES 32
#endif

template <bool ADD, class T, unsigned HINTS, class Sum, class S, Layout L, class A, class B>
void multiply(Held<Sum, S, L>& sums, const A& left, const B& right) {
  constexpr int kRows = S::extent(1), kColumns = S::extent(0), kDepth = ShapeOf<A>::extent(0);
  constexpr int kPitch = 1 << S::shift(1), kLeftPitch = 1 << ShapeOf<A>::shift(1);
  constexpr int kWidth = TG_SIMD_BYTES / sizeof(Sum), kBand = 4;
  const auto& a = held_as<Sum>(left);
  const auto& b = held_as<Sum>(right);
  if constexpr (!ADD) sums = 0;
  if constexpr (kRows >= kBand && kPitch >= 2 * kWidth) {
    // Eight vectors of sums stay in registers. Padding makes every block whole.
    typedef Sum Simd __attribute__((vector_size(TG_SIMD_BYTES), aligned(sizeof(Sum)), may_alias));
    for (int n = 0; n < kColumns; n += 2 * kWidth) {
      // Packed, since rows a power of two apart would all fall in a few sets of the cache.
      alignas(TG_SIMD_BYTES) Simd strip[kDepth][2];
      for (int k = 0; k < kDepth; ++k) {
        const Simd* const row = reinterpret_cast<const Simd*>(b.reg + k * kPitch + n);
        strip[k][0] = row[0], strip[k][1] = row[1];
      }
      for (int m = 0; m < kRows; m += kBand) {
        Simd* const c = reinterpret_cast<Simd*>(sums.reg + m * kPitch + n);
        Simd block[kBand][2];
#pragma GCC unroll 8
        for (int i = 0; i < 2 * kBand; ++i) block[i / 2][i % 2] = c[i / 2 * (kPitch / kWidth) + i % 2];
#pragma GCC unroll 4
        for (int k = 0; k < kDepth; ++k) {
          const Simd* const row = strip[k];
#pragma GCC unroll 8
          for (int i = 0; i < 2 * kBand; ++i) block[i / 2][i % 2] += a.reg[(m + i / 2) * kLeftPitch + k] * row[i % 2];
        }
#pragma GCC unroll 8
        for (int i = 0; i < 2 * kBand; ++i) c[i / 2 * (kPitch / kWidth) + i % 2] = block[i / 2][i % 2];
      }
    }
  } else {
    for (int m = 0; m < kRows; ++m) {
      for (int k = 0; k < kDepth; ++k) {
        for (int n = 0; n < kPitch; ++n) sums.reg[m * kPitch + n] += a.reg[m * kLeftPitch + k] * b.reg[k * kPitch + n];
      }
    }
  }
}
#undef TG_SIMD_BYTES

}  // namespace tegula::detail
