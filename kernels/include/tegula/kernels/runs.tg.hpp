// Short runs of a row's elements, which one thread loads at once, and their dot products.
#pragma once
#include "linear_parts.tg.hpp"

namespace tegula::kernels {

/// Element i of the narrow floats in a word.
template <class T>
float element_in(uint32_t word, int i) {
  using Bits = decltype(either<sizeof(T) == 1>(uint8_t(), uint16_t()));
  return bitcast<T>(Bits(word >> 8 * sizeof(T) * i));
}
template <>
inline float element_in<bf16>(uint32_t word, int i) {
  return bitcast<float>(i == 0 ? word << 16 : word & 0xFFFF0000);
}

/// N adjacent elements. Narrow ones are kept in words, or each would take a register of its own.
template <class T, int N, bool ALIGNED = false>
struct alignas(min(16, int(sizeof(T)) * (ALIGNED ? N : 1))) Run {
  static constexpr int kInWord = ALIGNED && N * sizeof(T) >= 4 ? 4 / sizeof(T) : 1;
  decltype(either<kInWord == 1>(T(), uint32_t())) held[N / kInWord];

  float operator[](int i) const {
    if constexpr (kInWord == 1) {
      return held[i];
    } else {
      return element_in<T>(held[i / kInWord], i % kInWord);
    }
  }
};

template <int N, bool ALIGNED, class T>
auto runs_of(const T* elements) {
  return reinterpret_cast<const Run<T, N, ALIGNED>*>(elements);
}

/// The product of runs, element by element.
template <int N, bool ALIGNED, class... T>
Run<float, N> run_product(const Run<T, N, ALIGNED>&... factors) {
  Run<float, N> product;
  for (int i = 0; i < N; ++i) product.held[i] = (factors[i] * ...);
  return product;
}

template <class T, int N, bool ALIGNED>
float run_dot(const Run<T, N, ALIGNED>& a, const Run<float, N>& b, uint8_t /*zero_point*/ = 0) {
  float total = a[0] * b[0];
  static_for<1, N>([&]<int I>() { total += a[I] * b[I]; });
  return total;
}

/// Under the exponent of 256, the levels of a byte read as 256 + low and 256 + 16 high, and need no conversion, which
/// is slow on a GPU. What that adds is the same for every row, and is taken off at the end.
template <int WORDS, bool ALIGNED>
float run_dot(const Run<uint32_t, WORDS, ALIGNED>& a, const Run<float, 8 * WORDS>& b, uint8_t zero_point) {
  const float zero = 256.0F + zero_point;
  // Taken from a variable, the exponent joins a level in the instruction that masks it.
  const uint32_t exponent = bitcast<uint32_t>(zero) & 0xFF800000;
  float low = 0, high = 0, low_inputs = 0, high_inputs = 0;
  static_for<0, 4 * WORDS>([&]<int I>() {
    constexpr int kShift = 15 - I % 4 * 8;
    const uint32_t byte = a.held[I / 4] << max(kShift, 0) >> max(-kShift, 0);
    low += bitcast<float>((byte & 15U << 15) | exponent) * b[2 * I];
    high += bitcast<float>((byte & 15U << 19) | exponent) * b[2 * I + 1];
    low_inputs += b[2 * I];
    high_inputs += b[2 * I + 1];
  });
  return (low - zero * low_inputs) + (high / 16 - (zero - 240) * high_inputs);
}

}  // namespace tegula::kernels
