#pragma once
#include <tegula/dsl.hpp>

template <class T = float, int BLOCK = 128>
void add(const T* x, const T* y, T* out, int n) {
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  tg::store(out + i, tg::load(x + i, i < n) + tg::load(y + i, i < n), i < n);
}

/// Does nothing, so that a saved array is the one that was read.
inline void keep(bool* b1, int8_t* i1, int16_t* i2, int32_t* i4, int64_t* i8, uint8_t* u1, uint16_t* u2, uint32_t* u4,
                 uint64_t* u8, tg::f16* f2, float* f4, double* f8, tg::complex<float>* c8, tg::complex<double>* c16,
                 tg::bf16* bf, tg::f8e4m3* e4) {}

enum class Rows { One = 1, Three = 3 };

template <int WIDTH = 1 << 2, int TWICE = 2 * WIDTH, Rows ROWS = Rows::Three>
void numbers(double* out, int small, int64_t large, float real, bool flag) {
  tg::store(out, small);
  tg::store(out + 1, large);
  tg::store(out + 2, real);
  tg::store(out + 3, flag);
  tg::store(out + 4, tg::num_programs(0) + 10 * tg::num_programs(1) + 100 * tg::num_programs(2));
}

inline void poke(float* out, int64_t at) { tg::store(out + at + tg::arange<0, 512>(), 1.0F); }

/// BLOCK = 16 leaves most of the work undone, and 48 does not compile.
template <int BLOCK>
void bump(float* out, int n) {
  static_assert(BLOCK != 48, "48 is no block for this kernel");
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  auto live = i < (BLOCK == 16 ? 1 : n);
  tg::store(out + i, tg::load(out + i, live) + 100, live);
}
