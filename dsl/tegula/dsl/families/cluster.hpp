// names: cluster_size cluster_rank cluster_reduce cluster_sum cluster_min cluster_max
// Programs that share one place in the grid. Where the hardware has no clusters, one program does all their work.
#pragma once

#include "reduce.hpp"

namespace tegula {
namespace detail {

#if TG_CLUSTER > 1 && !TG_TRACE

/// Each thread offers its values in the arena, some at a time, and combines those of its like in every program.
template <class F, class T, int COUNT>
TG_INLINED void fold_cluster([[maybe_unused]] const F& f, T (&values)[COUNT]) {
  constexpr int kWidth = lesser(COUNT, sizeof(T) <= 8 ? 1 << (4 - log2_ceil(sizeof(T))) : 1);
  constexpr int kAtOnce = lesser(COUNT / kWidth, greater(1, 1024 / kThreads));
  struct alignas(kWidth == 1 ? alignof(T) : (kWidth * sizeof(T)) & -(kWidth * sizeof(T))) Piece {
    T value[kWidth];
  };
  TG_UNROLL
  for (int first = 0; first < COUNT; first += kAtOnce * kWidth) {
    if constexpr (TG_PRODUCER) {  // The barrier counts every warp.
      cluster_barrier();
    } else {
      Piece* const mine = scratch<Piece, kAtOnce * kThreads>() + thread();
      if (first == 0) barrier();
      TG_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        Piece piece;
        copy_bytes(&piece, values + first + k * kWidth, sizeof piece);
        mine[k * kThreads] = piece;
      }
      cluster_barrier();
      TG_UNROLL
      for (int n = 0; n < TG_CLUSTER * kAtOnce; ++n) {
        const int rank = n / kAtOnce, k = n % kAtOnce;
        const Piece piece = in_member(rank, mine)[k * kThreads];
        T* const totals = values + first + k * kWidth;
        TG_UNROLL
        for (int i = 0; i < kWidth; ++i) totals[i] = rank == 0 ? piece.value[i] : T(f(totals[i], piece.value[i]));
      }
    }
    cluster_barrier();
  }
}

#endif

}  // namespace detail

/// The option `cluster` on sm_90, and otherwise 1.
constexpr int cluster_size() { return TG_CLUSTER; }
inline int cluster_rank() { return detail::member(); }

/// Combines x, element by element, across the cluster's programs in the order of their ranks. Each gets the result.
template <class F, class X>
TG_INLINED auto cluster_reduce([[maybe_unused]] const F& f, const X& x) {
  using namespace detail;
  using T = decltype(f(some<ElementOf<X>>(), some<ElementOf<X>>()));
#if TG_TRACE
  return traced < AnyTile<X> ? Operation::kMap : Operation::kFold, T, ShapeOf < X >> (x);
#else
  auto total = [&] {
    if constexpr (AnyTile<X>) {
      return held_as<T>(x);
    } else {
      return Held<T, Shape<1>, 0>(full<At<0>, T, 1>(x));
    }
  }();
#if TG_CLUSTER > 1
  fold_cluster(f, total.reg);
  if constexpr (TG_PRODUCER) total = Missing<decltype(total)>::value();
#endif
  if constexpr (AnyTile<X>) {
    return total;
  } else {
    return total.reg[0];
  }
#endif
}

#define TG_CLUSTER_REDUCTION(name, Function)                                                    \
  template <class X>                                                                            \
  TG_INLINED auto name(const X& x) {                                                            \
    return cluster_reduce(detail::Function{}, cast<detail::Promoted<detail::ElementOf<X>>>(x)); \
  }
TG_CLUSTER_REDUCTION(cluster_sum, Plus)
TG_CLUSTER_REDUCTION(cluster_min, Smaller)
TG_CLUSTER_REDUCTION(cluster_max, Larger)
#undef TG_CLUSTER_REDUCTION

}  // namespace tegula
