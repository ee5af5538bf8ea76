// names: dot_scaled
// The product of matrices whose blocks each have a scale.
#pragma once

#include "matrix.hpp"
#include "rearrange.hpp"
#include "unrolled.hpp"

namespace tegula {

/// acc + a b, where the depth is cut in G groups. `a_scales` is MxG and `b_scales` GxN; M or N may be 1. Each group's
/// product is scaled in the sums' precision, so the scales may be any numbers.
template <class A, class U, class B, class V, class C>
TG_INLINED auto dot_scaled(const A& a, const U& a_scales, const B& b, const V& b_scales, const C& acc) {
  using namespace detail;
  constexpr int kGroups = ShapeOf<U>::extent(0), kDepth = ShapeOf<A>::extent(0) / kGroups;
  static_assert(ShapeOf<U>::kRank == 2 && ShapeOf<V>::kRank == 2 && ShapeOf<V>::extent(1) == kGroups,
                "dot_scaled needs scales of shapes MxG and GxN, for G groups along the depth");
  static_assert(kGroups * kDepth == ShapeOf<A>::extent(0), "the groups of dot_scaled must divide its depth");
  if constexpr (kGroups == 1) {
    return acc + dot(a, b) * a_scales * b_scales;
  } else {
    auto sums = acc + accumulator<ShapeOf<A>::extent(1), ShapeOf<B>::extent(0)>();
    static_for<0, kGroups>([&]<int G>() {
      const auto part = dot(slice<1, G * kDepth, (G + 1) * kDepth>(a), slice<0, G * kDepth, (G + 1) * kDepth>(b));
      sums += part * slice<1, G, G + 1>(a_scales) * slice<0, G, G + 1>(b_scales);
    });
    return sums;
  }
}

template <class A, class U, class B, class V>
TG_INLINED auto dot_scaled(const A& a, const U& a_scales, const B& b, const V& b_scales) {
  return dot_scaled(a, a_scales, b, b_scales, 0.0F);
}

}  // namespace tegula
