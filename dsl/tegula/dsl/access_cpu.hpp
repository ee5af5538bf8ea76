// Loads and stores of a tile on the CPU: row by row, so that a contiguous row is one copy.
#pragma once

#include "addresses.hpp"

namespace tegula::detail {

typedef char HalfLine __attribute__((vector_size(32), aligned(1), may_alias));

/// A plain loop keeps a stream of memory busy for each of its arrays, but a tile's copy has only its own. So a row that
/// is ALONE in its tile also asks for what follows it, which this thread's next program or round is likely to want.
template <int COUNT, bool STORE, bool ALONE, class T>
void copy_run(T* __restrict__ to, const T* __restrict__ from) {
  constexpr int kBytes = COUNT * sizeof(T), kHalves = kBytes / 64 * 2;
  const uint64_t ahead = reinterpret_cast<uint64_t>(STORE ? to : from) + greater(kBytes, 1024);
  // `auto` would drop the type's low alignment.
  HalfLine* const target = reinterpret_cast<HalfLine*>(to);
  const HalfLine* const source = reinterpret_cast<const HalfLine*>(from);
#pragma GCC unroll 4
  for (int half = 0; half < kHalves; half += 2) {
    if constexpr (ALONE) __builtin_prefetch(reinterpret_cast<const void*>(ahead + half * sizeof(HalfLine)), STORE);
    // In halves: g++ would move 64 bytes in quarters.
    target[half] = source[half];
    target[half + 1] = source[half + 1];
  }
  copy_bytes(target + kHalves, source + kHalves, kBytes % 64);
}

/// A copy that goes round the caches, and so need not first read the lines that it replaces. Other threads are sure
/// to see it only after `finish_streaming`, or an atomic that locks.
template <int COUNT, class T>
void stream_run(T* to, const T* from) {
#ifdef __AVX__
  if (COUNT * sizeof(T) % 64 == 0 && reinterpret_cast<uint64_t>(to) % 64 == 0) {
#pragma GCC unroll 4
    for (uint64_t k = 0; k < COUNT * sizeof(T) / 32; ++k) {
      asm("vmovntdq %1, %0"
          : "=m"(reinterpret_cast<HalfLine*>(to)[k])
          : "x"(reinterpret_cast<const HalfLine*>(from)[k]));
    }
    return;
  }
#endif
  copy_run<COUNT, true, false>(to, from);
}

/// Narrows [low, high) to the columns that a mask with plain edges allows.
template <class M>
void narrow_to([[maybe_unused]] const M& mask, [[maybe_unused]] int& low, [[maybe_unused]] int& high) {
  if constexpr (Conjunction<M>) {
    narrow_to(mask.a, low, high);
    narrow_to(mask.b, low, high);
  } else if constexpr (ShapeOf<M>::extent(0) > 1) {
    low = greater(low, mask.low[0]);
    high = lesser(high, mask.high[0]);
  }
}

/// Calls whole(row, address) for each row of adjacent addresses that the mask leaves whole. For every other row it
/// calls cut(row), and then one(lane, address) for each live lane. Rows and lanes go by their registers' numbers.
template <class S, Layout L, class P, class M, class Whole, class Cut, class One>
TG_ACCESS_INLINED void each_access(const P& p, const M& mask, const Whole& whole, const Cut& cut, const One& one) {
  constexpr int kRow = 1 << S::shift(1), kExtent = S::extent(0);
  constexpr bool kWholeRows = has_plain_edges<M, 0>();
  int low = 0, high = kExtent;
  if constexpr (kWholeRows) narrow_to(mask, low, high);
  bool adjacent = is_consecutive<P>();
  if constexpr (AnyAffine<P>) adjacent = adjacent || p.stride[0] == 1;
  const auto& address = p.template view<S, L>();
  const auto& wanted = view_of<S, L>(mask);
  for (int row = 0; row < 1 << S::kBits; row += kRow) {
    const bool live = low < high && is_real<S>(row) && (!kWholeRows || wanted(row + low));
    if (live && adjacent && kWholeRows && high - low == kExtent) {
      whole(row, address(row));
      continue;
    }
    cut(row);
    if (live && adjacent) {
      const auto start = address(row);
      for (int j = low; j < high; ++j) {
        if (kWholeRows || wanted(row + j)) one(row + j, start + j);
      }
    } else if (live) {
      for (int j = low; j < high; ++j) {
        if (kWholeRows || wanted(row + j)) one(row + j, address(row + j));
      }
    }
  }
}

// The tile is declared in the outermost block, or g++ would copy it to return it.
template <class T, Layout L, class P, class M, class F>
TG_ACCESS_INLINED Held<T, typename P::Extents, L> load_rows(const P& p, const M& mask, const F& fill) {
  using S = typename P::Extents;
  constexpr int kRow = 1 << S::shift(1), kExtent = S::extent(0);
  Held<T, S, L> lanes;
  const auto& filler = view_of<S, L>(fill);
  const auto fill_from = [&](int row, int first) {
    for (int j = first; j < kRow; ++j) {
      if constexpr (Same<F, Absent>) {
        lanes.reg[row + j] = T{};
      } else {
        lanes.reg[row + j] = T(filler(row + j));
      }
    }
  };
  each_access<S, L>(
      p, mask,
      [&](int row, const T* from) {
        copy_run<kExtent, false, S::kLanes == kExtent>(lanes.reg + row, from);
        fill_from(row, kExtent);
      },
      [&](int row) { fill_from(row, 0); }, [&](int lane, const T* from) { lanes.reg[lane] = *from; });
  return lanes;
}

template <unsigned HINTS, class T, Layout L, class P, class V, class M>
TG_ACCESS_INLINED void store_rows(const P& p, const V& value, const M& mask) {
  using S = typename P::Extents;
  const auto& lane_of = view_of<S, L>(value);
  each_access<S, L>(
      p, mask,
      [&](int row, T* to) {
        if constexpr (Same<V, Held<T, S, L>> && (HINTS & evict_first) != 0) {
          stream_run<S::extent(0)>(to, value.reg + row);
        } else if constexpr (Same<V, Held<T, S, L>>) {
          copy_run<S::extent(0), true, S::kLanes == S::extent(0)>(to, value.reg + row);
        } else {
          for (int j = 0; j < S::extent(0); ++j) to[j] = T(lane_of(row + j));
        }
      },
      [](int /*row*/) {}, [&](int lane, T* to) { *to = T(lane_of(lane)); });
}

}  // namespace tegula::detail
