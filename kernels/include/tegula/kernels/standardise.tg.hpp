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

/// The mean of f(x) over a row that is read in chunks, by read(j, live).
template <class W, int CHUNK>
W mean_in_chunks(const auto& f, const auto& read, int64_t columns) {
  auto lanes = zeros<W, CHUNK>();
  for (auto [j, live] : chunks<CHUNK>(columns)) lanes += where(live, f(read(j, live)), 0);
  return sum(lanes) / W(columns);
}

/// As `standardise`, for one row of any length.
template <class W, bool CENTRED>
struct Standardiser {
  W first = 0, rest = 0;  // their sum is the mean
  W scale = 0;

  /// mean(f) gives the mean of f(x) over the row, whose first element is `leading`.
  void measure(const auto& mean, W leading, W epsilon) {
    if constexpr (CENTRED) {
      first = leading;
      rest = mean([&](const auto& x) { return x - first; });
    }
    const auto square_in = [&](W unit) { return [&, unit](const auto& x) { return squared(centred(x) * unit); }; };
    find_scale([&](W unit) { return mean(square_in(unit)); }, epsilon);
  }

  /// After `measure` of a part of a row.
  void share(const auto& part, W* shares) const {
    part.share(shares, 0, 1 / scale);
    if constexpr (CENTRED) part.share(shares, 1, first), part.share(shares, 2, rest);
  }

  /// A row's variance is the mean of its parts' variances, which include epsilon, plus the variance of their means.
  void combine(const auto& part, W* shares, int64_t columns, int64_t stretch) {
    auto k = part.indices();
    auto weights = where(k < part.parts - 1, W(stretch), W(columns - (part.parts - 1) * stretch)) * (1 / W(columns));
    const auto mean = [&](const auto& t) { return sum(where(k < part.parts, t * weights, 0)); };
    auto deviations = part.all(shares, 0, 0), offsets = zeros_like(deviations);
    if constexpr (CENTRED) {
      first = load<unordered>(part.list(shares, 1));
      offsets = part.all(shares, 1, 0) - first + part.all(shares, 2, 0);
      rest = mean(offsets);
      offsets -= rest;
    }
    find_scale([&](W u) { return mean(squared(deviations * u) + squared(offsets * u)); }, 0);
  }

  auto centred(const auto& x) const { return x - first - rest; }
  auto operator()(const auto& x) const { return centred(x) * scale; }

 private:
  static auto squared(const auto& t) { return t * t; }

  // variance_in(unit) is the variance of the row times `unit`.
  void find_scale(const auto& variance_in, W epsilon) {
    W variance = variance_in(1) + epsilon;
    const W unit = unit_for<W>(variance);
    if (unit != 1) variance = variance_in(unit) + epsilon * unit * unit;
    scale = rsqrt(variance) * unit;
  }
};

}  // namespace tegula::kernels
