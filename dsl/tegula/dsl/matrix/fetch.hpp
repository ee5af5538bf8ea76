// What `fetch` returns, and how each kind reaches shared memory.
#pragma once

#include "../axes.hpp"
#include "tensor_state.hpp"
#if !TG_CPU
#include "copies.hpp"
#endif

namespace tegula::detail {

template <unsigned SITE, class P, class M>
struct FetchedLanes {
  using Element = Pointee<ElementOf<P>>;
  P addresses;
  M mask;

  const FetchedLanes& lanes() const { return *this; }
  static constexpr bool is_bulk() { return false; }

#if !TG_CPU
  using Plan = AccessOf<SITE, P>;
  TG_CONSTANT(unsigned, kSite, SITE);
  // A matrix whose columns are adjacent in memory is kept that way.
  TG_CONSTANT(bool, kTransposed, P::Extents::kRank == 2 && Plan::kBack == 1 && P::Extents::extent(0) > 1);
  using Arrived = Shared<Element, Either<kTransposed, Transposed<ShapeOf<P>>, ShapeOf<P>>, kTransposed>;
#endif
};

template <unsigned SITE, class T, class S>
struct FetchedTile {
  TensorState<const T> tensor;
  TilePlace place;

  auto lanes() const {
    const auto both = lanes_of<S>(tensor, place);
    return FetchedLanes<SITE, decltype(both.first), decltype(both.second)>{both.first, both.second};
  }
  static constexpr bool is_bulk() {
#if TG_TMA && TG_BULK_LOADS
    return box_for<S, const T>().rows != 0;
#else
    return false;
#endif
  }

#if !TG_CPU
  TG_CONSTANT(unsigned, kSite, SITE);
  using Arrived = Shared<T, S>;
#endif
};

#if !TG_CPU

/// room() gives the address to copy to. It is called once, after the arithmetic that need not wait for it.
template <class Room, class Fetched, class Fill = Absent>
void copy_by_threads(const Room& room, const Fetched& fetched, bool live, const Fill& fill = {}) {
  const auto& lanes = fetched.lanes();
  using Lanes = decltype(pointee(&lanes));
  using Plan = typename Lanes::Plan;
  constexpr bool kPlanned = HasPlan<Lanes::kSite, decltype(lanes.addresses)>;
  if constexpr (!Fetched::Arrived::kTransposed) {
    copy_lanes<Lanes::kSite, Plan, kPlanned>(room, lanes.addresses, lanes.mask && live, fill);
  } else {
    using Turned = Access<moved_layout(Plan::kLayout, ShapeOf<decltype(lanes.addresses)>::dims(), 2, 0x3201), 0,
                          Plan::kWidth, Plan::kTests>;
    copy_lanes<Lanes::kSite, Turned, kPlanned>(room, with_axes<2, 0x3201>(lanes.addresses),
                                               with_axes<2, 0x3201>(lanes.mask && live), fill);
  }
}

#endif
#if TG_TMA

template <unsigned SITE, class T, class S>
constexpr int bulk_bytes(const FetchedTile<SITE, T, S>& /*fetched*/) {
  return S::kLanes * sizeof(T);
}

/// A warp that is done with a multicast tile says so to each program of the cluster.
inline void arrive_in_cluster_if(bool live, unsigned signal) {
  warp_barrier();
  arrive_in_member_if(live && (thread() & 31) < TG_CLUSTER, thread() & 31, signal);
}

/// One thread asks TMA for a tile. With MULTICAST the cluster's programs take turns to ask for a box for them all.
template <bool MULTICAST, unsigned SITE, class T, class S>
void copy_in_bulk(unsigned address, const FetchedTile<SITE, T, S>& fetched, unsigned signal,
                  [[maybe_unused]] int turn) {
  constexpr int kRows = S::extent(1), kColumns = S::extent(0);
  constexpr int kBoxRows = box_for<S, const T>().rows, kBoxColumns = box_for<S, const T>().bytes / sizeof(T);
  mark_access<false, 16, sizeof(T), S::kLanes, kWidest, 0>();
  const BoxPlace corner = first_box<S>(fetched.tensor, fetched.place);
  TG_UNROLL
  for (int column = 0; column < kColumns; column += kBoxColumns) {
    TG_UNROLL
    for (int row = 0; row < kRows; row += kBoxRows) {
      BoxPlace box = corner;
      box.x += column;
      box.y += row;
      const unsigned to = address + Panels<T, S>::unswizzled(row, column);
      if constexpr (!MULTICAST && (SITE & (evict_first | evict_last)) != 0) {
        load_box(to, box, signal, cache_policy((SITE & evict_last) != 0));
      } else if constexpr (!MULTICAST) {
        load_box(to, box, signal);
      } else if ((turn++ & (TG_CLUSTER - 1)) == member()) {
        multicast_box(to, box, signal);
      }
    }
  }
}

#endif

}  // namespace tegula::detail
