// Random inputs and comparisons with a reference, on all the host's cores.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

namespace tegula::bench {

/// Calls `work(begin, end)` on pieces that cover [0, count), none smaller than `grain` but the last. If any throws,
/// the exception of the lowest piece is rethrown.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work,
                  std::int64_t grain = 1 << 14);

/// A quick generator (SplitMix64) that can start anywhere in its stream.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t position) : state_(mix(mix(seed) + position)) {}

  std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15); }
  /// In [0, 1).
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24F; }
  /// In [0, limit), for a limit of up to 2^32.
  std::uint32_t below(std::uint64_t limit) { return static_cast<std::uint32_t>((bits() >> 32) * limit >> 32); }
  /// Standard normal.
  float normal();

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::uint64_t state_;
  float spare_normal_ = 0;
  bool has_spare_ = false;
};

/// Sets each element to `draw(random)`. The values depend on the seed alone, not on the number of cores.
template <class T, class Draw>
void fill_random(std::span<T> values, std::uint64_t seed, Draw draw) {
  parallel_for(std::ssize(values), [&](std::int64_t begin, std::int64_t end) {
    Random random(seed, begin);
    for (std::int64_t i = begin; i < end; ++i) values[i] = static_cast<T>(draw(random));
  });
}

/// An output differs from its reference.
class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  WrongResult(std::int64_t index, double actual, double expected);
};

/// `actual` may be off by `absolute + relative * |expected|`. The default is exact; NaN never passes.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  bool allows(double actual, double expected) const {
    return actual == expected || std::abs(actual - expected) <= absolute + relative * std::abs(expected);
  }
};

/// Throws `WrongResult` unless every `actual[i]` is `expected(i)`. Both are compared as `double`.
template <class T, class Expected>
void check_elements(std::span<const T> actual, Expected expected, Tolerance tolerance = {}) {
  parallel_for(std::ssize(actual), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const auto got = static_cast<double>(actual[i]);
      const auto wanted = static_cast<double>(expected(i));
      if (!tolerance.allows(got, wanted)) throw WrongResult(i, got, wanted);
    }
  });
}

/// Writes the right values of one row into a span of zeros.
using RowReference = std::function<void(std::int64_t row, std::span<double> expected)>;

/// As `check_elements`, for a reference that is computed a row at a time.
template <class T>
void check_rows(std::span<const T> actual, std::int64_t columns, const RowReference& reference, Tolerance tolerance) {
  const auto check = [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> expected;
    for (std::int64_t row = begin; row < end; ++row) {
      expected.assign(columns, 0);
      reference(row, expected);
      for (std::int64_t i = 0; i < columns; ++i) {
        const auto got = static_cast<double>(actual[row * columns + i]);
        if (!tolerance.allows(got, expected[i])) throw WrongResult(row * columns + i, got, expected[i]);
      }
    }
  };
  parallel_for(std::ssize(actual) / columns, check, 8);
}

/// The reference for some rows of a product, where all would take minutes: the first, the last and random ones
/// between. Make it once, and check every configuration against it.
class SampledRows {
 public:
  SampledRows(std::int64_t rows, std::int64_t columns, const RowReference& reference, std::int64_t samples = 64);

  /// Bounds each sampled row's error norm, since single elements of a sum may cancel, and refuses a NaN in any row,
  /// which is what an element that was never written holds.
  template <class T>
  void check(std::span<const T> actual, double relative) const {
    const auto itself = [&](std::int64_t i) { return actual[i]; };
    check_elements(actual, itself);
    check_norms([&](std::int64_t i) { return static_cast<double>(actual[i]); }, relative);
  }

 private:
  void check_norms(const std::function<double(std::int64_t)>& actual, double relative) const;

  std::int64_t columns_;
  std::vector<std::int64_t> rows_;
  std::vector<double> expected_;
};

}  // namespace tegula::bench
