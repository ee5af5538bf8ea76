// names: rand randn randint randint4
// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The key is the seed, and the counter is the index and two
// zeros.
#pragma once

#include "maths.hpp"

namespace tegula {
namespace detail {

using FourWords = tuple<uint32_t, uint32_t, uint32_t, uint32_t>;

inline FourWords philox(uint64_t seed, uint64_t index) {
  FourWords c(uint32_t(index), uint32_t(index >> 32), 0, 0);
  auto key_low = uint32_t(seed), key_high = uint32_t(seed >> 32);
  TG_UNROLL
  for (int step = 0; step < 10; ++step) {
    const uint64_t a = uint64_t{0xD2511F53} * c.first, b = uint64_t{0xCD9E8D57} * c.third;
    c = FourWords(uint32_t(b >> 32) ^ c.second ^ key_low, uint32_t(b), uint32_t(a >> 32) ^ c.fourth ^ key_high,
                  uint32_t(a));
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return c;
}

inline float unit_interval(uint32_t word) { return float(int(word >> 8)) * 0x1p-24F; }

}  // namespace detail

/// All four words of the generator: auto [a, b, c, d] = randint4(seed, index).
template <class Seed, class Index>
auto randint4(const Seed& seed, const Index& index) {
  return map([](uint64_t s, uint64_t i) { return detail::philox(s, i); }, seed, index);
}

template <class Seed, class Index>
auto randint(const Seed& seed, const Index& index) {
  return map([](uint64_t s, uint64_t i) { return detail::philox(s, i).first; }, seed, index);
}

/// Uniform in [0, 1): the top 24 bits of randint.
template <class Seed, class Index>
auto rand(const Seed& seed, const Index& index) {
  return map([](uint64_t s, uint64_t i) { return detail::unit_interval(detail::philox(s, i).first); }, seed, index);
}

/// Standard normal, by Box and Muller's method on the first two words.
template <class Seed, class Index>
auto randn(const Seed& seed, const Index& index) {
  return map(
      [](uint64_t s, uint64_t i) {
        const detail::FourWords words = detail::philox(s, i);
        const float radius = tegula::sqrt(-2 * tegula::log(1 - detail::unit_interval(words.first)));
#if TG_GPU  // unlike cos, it needs no stack
        return radius * ::cospif(2 * detail::unit_interval(words.second));
#else
        return radius * float(tegula::cos(6.283185307179586 * detail::unit_interval(words.second)));
#endif
      },
      seed, index);
}

}  // namespace tegula
