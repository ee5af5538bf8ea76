// What the norms share: a row less its mean, over its deviation.
//
// The mean is taken of the differences from the row's first element. Those are exact where the row is nearly constant,
// and there a rounded mean of the elements themselves would be all that was left.
#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// The power of two by which to multiply a row, so that its squares neither overflow nor vanish. For most it is 1.
template <class W>
auto unit_for(const auto& variance) {
  const W large = sizeof(W) == 4 ? W(0x1p80) : W(0x1p600), small = 1 / large;
  return where(isinf(variance), small, where(variance < small, large, W(1)));
}

/// For rows that a tile holds. Calls use(the rows with a variance of 1, the factors that gave it). read() gives the
/// rows and zeros outside them. `first` has each row's first element, and counts only if CENTRED.
template <bool CENTRED, class W>
void standardise(const auto& read, const auto& first, const auto& in_row, int columns, W epsilon, const auto& use) {
  const auto mean = [share = 1 / W(columns)](const auto& t) { return sum<1, keep>(t) * share; };
  const auto centred = [&] {
    auto x = cast<W>(read());
    if constexpr (CENTRED) {
      x = where(in_row, x - first, 0);
      x = where(in_row, x - mean(x), 0);
    }
    return x;
  };
  auto x = centred();
  auto variance = mean(x * x) + epsilon;
  auto unit = unit_for<W>(variance);
  if (!any(unit != 1)) return use(x * rsqrt(variance), rsqrt(variance));

  // Starting again costs the usual rows no registers.
  auto y = centred() * unit;
  auto scale = rsqrt(mean(y * y) + epsilon * unit * unit);
  use(y * scale, scale * unit);
}

/// The same for one row of any length, which is read in chunks.
template <class T, int CHUNK, bool CENTRED>
struct Standardiser {
  Wide<T> first = 0, rest = 0;  // their sum is the mean
  Wide<T> scale;

  Standardiser(const T* row, int64_t columns, Wide<T> epsilon) {
    const auto mean = [&](const auto& f) {
      auto lanes = zeros<Wide<T>, CHUNK>();
      for (auto [j, live] : chunks<CHUNK>(columns)) lanes += where(live, f(centred(load(row + j, live))), 0);
      return sum(lanes) / Wide<T>(columns);
    };
    if constexpr (CENTRED) {
      first = load(row);
      rest = mean([](const auto& x) { return x; });
    }
    Wide<T> variance = mean([](const auto& x) { return x * x; }) + epsilon;
    const Wide<T> unit = unit_for<Wide<T>>(variance);
    if (unit != 1) variance = mean([unit](const auto& x) { return x * unit * (x * unit); }) + epsilon * unit * unit;
    scale = rsqrt(variance) * unit;
  }

  auto centred(const auto& x) const { return x - first - rest; }
  auto operator()(const auto& x) const { return centred(x) * scale; }
};

}  // namespace tegula::kernels
