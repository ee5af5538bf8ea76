#pragma once
#include <tegula/dsl.hpp>

namespace tuning {

/// Adds 100 in place. SLOW wastes time, a WRONG one skips the last element, and BLOCK = 48 is refused at run time.
template <int BLOCK, bool SLOW, bool WRONG>
void bump(float* out, int n) {
  static_assert(BLOCK != 48, "48 is no block for this kernel");
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  auto in_range = i < n - WRONG;
  auto x = tg::load(out + i, in_range);
  if constexpr (SLOW) {
    for (int round = 0; round < 20000; ++round) x = tg::floor(tg::sqrt(x * x) + 0.5F);
  }
  tg::store(out + i, x + 100, in_range);
}
TG_KERNEL(Bump, bump, BLOCK = 128, SLOW = false, WRONG = false);

/// The order of the additions, and so the rounding, depends on BLOCK.
template <int BLOCK>
void total(const float* x, float* out, int n) {
  auto sums = tg::zeros<float, BLOCK>();
  for (int first = 0; first < n; first += BLOCK) {
    auto i = first + tg::arange<0, BLOCK>();
    sums = sums + tg::load(x + i, i < n);
  }
  tg::store(out, tg::sum(sums));
}
TG_KERNEL(Total, total, BLOCK = 128);

/// Right only if BLOCK is at least `n`.
template <int BLOCK, bool SLOW>
void head(float* out, int n) {
  auto i = tg::arange<0, BLOCK>();
  auto x = tg::load(out + i, i < n);
  if constexpr (SLOW) {
    for (int round = 0; round < 20000; ++round) x = tg::floor(tg::sqrt(x * x) + 0.5F);
  }
  tg::store(out + i, x + 100, i < n);
}
TG_KERNEL(Head, head, BLOCK = 1024, SLOW = false);

enum class Way { Up = 3, Down };

/// Its constants can be spelled in many ways.
template <class T, int BLOCK, Way WAY, bool WIDE>
void shift(T* out, float by, Way way) {
  auto i = tg::arange<0, BLOCK>();
  tg::store(out + i, tg::load(out + i, i < 4) + (way == WAY ? by : 0), i < 4);
}
TG_KERNEL(Shift, shift, BLOCK = 8, WAY = Way::Up, WIDE = 8 > 4);

}  // namespace tuning
