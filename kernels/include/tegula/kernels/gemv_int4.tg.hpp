#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The sum over n of (nibble n of each word - 8) * x[n]. As the low bits of 2^23 a nibble needs no conversion, which is
/// slow on a GPU.
template <int... N>
auto nibbles_times(const auto& words, const auto& x, const auto& live) {
  const auto centred = [&](int n) { return bitcast<float>((words >> 4 * n & 15U) | 0x4B000000U) - 8388616.0F; };
  return (... + (centred(N) * load(x + N, live)));
}

/// cdiv(rows, ROWS) programs. A row is `groups` groups of GROUP words, and each group has one scale.
template <class T, int ROWS, int WORDS, int GROUP, unsigned LOADS>
void gemv_int4(const uint32_t* packed, const T* scales, const T* x, T* y, int64_t rows, int64_t groups) {
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  auto totals = zeros<float, ROWS, WORDS>();
  for (auto [j, in_row] : chunks<WORDS>(groups * GROUP)) {
    auto words = load<LOADS>(packed + i * (groups * GROUP) + j, i < rows && in_row);
    auto scale = load(scales + i * groups + cast<uint32_t>(j) / uint32_t{GROUP}, i < rows && in_row);
    totals += nibbles_times<0, 1, 2, 3, 4, 5, 6, 7>(words, x + 8 * j, in_row) * scale;
  }
  store<unordered>(y + i, sum<1, keep>(totals), i < rows);
}
TG_KERNEL(GemvInt4, gemv_int4, ROWS = 8, WORDS = 128, GROUP = 16, LOADS = 0);

}  // namespace tegula::kernels
