// Keys to sort, and the order that they should come in.
#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <tegula/dsl/numbers.hpp>
#include <type_traits>
#include <vector>

#include "support/random.hpp"

namespace tegula::test {

/// `<`, with NaN greatest.
struct Before {
  template <class T>
  bool operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return a < b;
    } else {
      return !std::isnan(double(a)) && (std::isnan(double(b)) || double(a) < double(b));
    }
  }
};

/// Random bits, but a third are repeats and some are extremes: infinities, both zeros and both signs of NaN.
template <class T>
std::vector<T> awkward_keys(std::size_t count, std::uint64_t seed) {
  std::array<T, 8> extremes{lowest<T>, highest<T>, T(0), T(1)};
  if constexpr (!std::is_integral_v<T>) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity(), kNan = std::numeric_limits<float>::quiet_NaN();
    extremes = {lowest<T>, highest<T>, T(0.0F), T(-0.0F), T(kInfinity), T(-kInfinity), T(kNan), T(-kNan)};
  }
  Random random(seed);
  std::vector<T> keys(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = random.bits(), kind = random.bits() % 9;
    std::memcpy(static_cast<void*>(&keys[i]), &bits, sizeof(T));
    if (kind == 0) keys[i] = extremes[bits % extremes.size()];
    if (kind > 5 && i > 0) keys[i] = keys[bits % i];
  }
  return keys;
}

template <class T>
std::vector<T> stably_sorted(std::vector<T> keys) {
  std::stable_sort(keys.begin(), keys.end(), Before{});
  return keys;
}

/// Whether neither comes before the other, place by place.
template <class T>
bool equivalent(const std::vector<T>& a, const std::vector<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](T x, T y) { return !Before{}(x, y) && !Before{}(y, x); });
}

/// Each key's bits.
template <class T>
std::vector<std::uint64_t> bits_of(const std::vector<T>& keys) {
  std::vector<std::uint64_t> bits(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) std::memcpy(&bits[i], &keys[i], sizeof(T));
  return bits;
}

/// Whether `sorted` is in order and has exactly the bits of `keys`.
template <class T>
bool is_sorted_copy(const std::vector<T>& sorted, const std::vector<T>& keys) {
  auto got = bits_of(sorted), given = bits_of(keys);
  std::sort(got.begin(), got.end());
  std::sort(given.begin(), given.end());
  return got == given && std::is_sorted(sorted.begin(), sorted.end(), Before{});
}

}  // namespace tegula::test
