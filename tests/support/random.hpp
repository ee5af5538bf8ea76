// Seeded test data, the same on every platform.
#pragma once
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace tegula::test {

/// SplitMix64.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t x = state_ += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
  /// From `low` to `high`, both included.
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    const std::uint64_t count = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) + 1;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + (count == 0 ? bits() : bits() % count));
  }
  double real(double low, double high) { return low + (high - low) * 0x1p-53 * static_cast<double>(bits() >> 11); }

 private:
  std::uint64_t state_;
};

/// Uniform values from `low` to `high`: by default -1 to 1, and for integers 0 to 100.
template <class T>
std::vector<T> random_values(std::size_t count, std::uint64_t seed, double low = std::is_integral_v<T> ? 0 : -1,
                             double high = std::is_integral_v<T> ? 100 : 1) {
  Random random(seed);
  std::vector<T> values(count);
  for (auto&& value : values) {
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random.integer(static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)));
    } else if constexpr (std::is_same_v<T, double>) {
      value = random.real(low, high);
    } else {
      value = static_cast<float>(random.real(low, high));
    }
  }
  return values;
}

}  // namespace tegula::test
