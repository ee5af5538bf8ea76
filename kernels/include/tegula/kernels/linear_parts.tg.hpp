// What the kernels of `linear` share. Weights of type uint32_t are words of eight 4-bit levels.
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

/// Each word's levels, along a new last axis, less their zero points. As the low bits of 2^23 a level needs no
/// conversion, which is slow on a GPU.
template <int... EXTENTS>
auto centred_levels(const auto& words, const auto& zero_points) {
  auto levels = expand_dims<-1>(words) >> cast<uint32_t>(4 * arange<0, 8>()) & 15U;
  return reshape<EXTENTS...>(bitcast<float>(levels | 0x4B000000U)) - bitcast<float>(zero_points | 0x4B000000);
}

inline auto swiglu_of(const auto& gate, const auto& up) { return gate * sigmoid(gate) * up; }

}  // namespace tegula::kernels
