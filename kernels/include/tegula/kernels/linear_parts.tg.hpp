// What the kernels of `linear` share. Weights of an integer type hold 4-bit levels, from the lowest bits on.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

template <bool FIRST, class A, class B>
auto either(const A& a, const B& b) {
  if constexpr (FIRST) {
    return a;
  } else {
    return b;
  }
}

/// The columns of the weights in one element.
template <class W>
constexpr int kPacked = 1;
template <>
inline constexpr int kPacked<uint32_t> = 8;
template <>
inline constexpr int kPacked<uint8_t> = 2;

template <class X, class W>
using WeightScale = decltype(either<kPacked<W> == 1>(float(), X()));
template <class X, class Out>
using Bias = decltype(either<sizeof(X) == 1>(Out(), X()));

/// The columns, and the rows of weights, that one scale of an 8-bit float covers, if it does not cover whole rows.
constexpr int kScaleBlock = 128;

/// An axis of one scale has stride 0.
struct ScaleStrides {
  int64_t row, group;
};

inline auto swiglu_of(const auto& gate, const auto& up) { return gate * sigmoid(gate) * up; }

}  // namespace tegula::kernels
