// The threads' copies of a tile from global to shared memory.
#pragma once

#include "../memory.hpp"
#include "shared_tile.hpp"

namespace tegula::detail {

/// Eight threads to 128 bytes of a row, if there are rows enough: a thread's further vectors in that row then cost no
/// arithmetic.
constexpr Layout copy_layout(int bits, int column_bits, int vector_bits) {
  if (column_bits <= vector_bits + 3 || bits - column_bits < kThreadBits - 3)
    return place_run(0, 10, vector_bits, bits);
  return place_run(0, 3, vector_bits, bits) | place_run(3, 10, column_bits, bits);
}

/// Starts the copy of a tile to `address`. What cannot move 16 bytes at a time passes through registers.
template <unsigned SITE, class Plan, bool PLANNED, class P, class M>
void copy_lanes(unsigned address, const P& p, const M& mask) {
  using T = Pointee<ElementOf<P>>;
  using S = ShapeOf<P>;
  // Indices that are in registers were laid out for the plan's layout.
  constexpr bool kSymbolic = AnyAffine<P> && (AnyBox<M> || !AnyTile<M>);
  constexpr Layout kLayout =
      PLANNED && !kSymbolic ? Layout(Plan::kLayout) : copy_layout(S::kBits, S::shift(1), log2_ceil(16 / sizeof(T)));
  using V = Vectors<T, S, kLayout, 0, Plan::kBack == 0 && !TG_CHECK ? int(Plan::kWidth) : 1, Plan::kTests>;
  if constexpr (sizeof(typename V::Whole) < 16) {
    write_shared(address, load_tile<SITE, Plan>(p, mask, Absent{}));
  } else {
    mark_access<false, 16, sizeof(T), S::kLanes, kWidest, (SITE >> kSiteShift)>();
    const auto& from = view_of<S, kLayout>(p);
    const auto& wanted = view_of<S, kLayout>(mask);
    const int first = first_index<kLayout>(thread());
    const auto live = [&](int r) { return bool(wanted(r)) && is_real<S>(first | deposit<V::kRegisters>(r)); };
    const int64_t misplaced = V::misplaced(p, from);
    const bool ragged = V::ragged(mask, wanted);
    if (misplaced == 0 && !ragged) {
      const unsigned mine = moved_by(address, Panels<T, S>::offset(first));
      TG_UNROLL
      for (int r = 0; r < V::kCount * V::kWidth; r += V::kWidth) {
        if (is_owner<kLayout>())
          copy_async(moved_by(mine, Panels<T, S>::offset(deposit<V::kRegisters>(r))), from(r), live(r));
      }
    } else if constexpr (V::kTests != 0) {
      if (misplaced != 0) TG_MARK("unaligned");
      if (ragged) TG_MARK("ragged");
      if constexpr (kSymbolic && !V::template rolls<M>()) {
        // Every thread comes this way, so neighbours can read neighbouring lanes, along either axis.
        using Singly = Access<Layouts{kThreadBits, 0, TG_HOPPER}.plain(S::kBits), 0, 1, Plan::kTests & kTestAxis>;
        write_shared(address, load_tile<0, Singly>(p, mask, Absent{}));
      } else {
        typename V::Whole data[V::kCount] = {};
        access_singly<false, 0, V, V::template rolls<M>()>(data, from, live);
        Held<T, S, kLayout> lanes;
        copy_bytes(&lanes, data, sizeof data);
        write_shared(address, lanes);
      }
    }
  }
}

}  // namespace tegula::detail
