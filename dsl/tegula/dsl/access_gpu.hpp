// Loads and stores of a tile on a GPU: as vectors along one axis where that is safe, and lane by lane elsewhere.
#pragma once

#include "vectors.hpp"

namespace tegula::detail {

template <class M>
concept TwoSided = bool(M::kHasLow);

/// One predicated access of a thread. For a load, `data` starts as the fill.
template <bool STORE, unsigned HINTS, class V>
void access_if(bool live, const void* at, V& data) {
  if constexpr ((HINTS & (evict_first | evict_last)) != 0) {
    const CachePolicy policy = cache_policy((HINTS & evict_last) != 0);
    if constexpr (STORE) {
      store_if(live, const_cast<void*>(at), data, policy);
    } else {
      data = load_if(live, at, data, policy);
    }
  } else if constexpr (STORE) {
    store_if(live, const_cast<void*>(at), data);
  } else {
    data = load_if(live, at, data);
  }
}

template <bool STORE, unsigned HINTS, int COUNT, int PIECE>
void access_if(bool live, const void* at, Pieces<COUNT, PIECE>& data) {
  TG_UNROLL
  for (int i = 0; i < COUNT / PIECE; ++i)
    access_if<STORE, HINTS>(live, static_cast<const char*>(at) + i * PIECE, data.piece[i]);
}

/// For `inspect`, and for the planner's check of a guess.
template <bool STORE, int BYTES, int ELEMENT_BYTES, int LANES, int LIMIT, int SITE>
void mark_access() {
  if constexpr (STORE) {
    TG_MARK("store %0 %1 %2 %3 %4", "n"(BYTES), "n"(ELEMENT_BYTES), "n"(LANES), "n"(LIMIT), "n"(SITE));
  } else {
    TG_MARK("load %0 %1 %2 %3 %4", "n"(BYTES), "n"(ELEMENT_BYTES), "n"(LANES), "n"(LIMIT), "n"(SITE));
  }
}

/// Moves the vectors V lane by lane, where a test has failed.
template <bool STORE, unsigned HINTS, class V, bool ROLLED, class Addresses, class Live>
void access_singly(typename V::Whole (&data)[V::kCount], const Addresses& address, const Live& live) {
  using Lane = typename V::Lane;
  if constexpr (ROLLED) {
    TG_ROLLED
    for (int i = 0; i < V::kWidth; ++i) {
      TG_UNROLL
      for (int v = 0; v < V::kCount; ++v) {
        const auto first = address(V::at(v));
        const int64_t gap = (V::kTests & kTestFirstLane) != 0 && i != 0 ? address(V::at(v, 1)) - first - 1 : 0;
        Lane lane;
        copy_bytes(&lane, &data[v], sizeof lane);
        access_if<STORE, HINTS>(live(V::at(v, (V::kTests & kTestMask) != 0 ? i & (V::kWidth - 1) : 0)), first + gap + i,
                                lane);
        shift_in(data[v], lane);
      }
    }
  } else {
    TG_UNROLL
    for (int v = 0; v < V::kCount; ++v) {
      Lane parts[V::kWidth];
      copy_bytes(parts, &data[v], sizeof parts);
      TG_UNROLL
      for (int i = 0; i < V::kWidth; ++i) access_if<STORE, HINTS>(live(V::at(v, i)), address(V::at(v, i)), parts[i]);
      if constexpr (!STORE) copy_bytes(&data[v], parts, sizeof parts);
    }
  }
}

/// Loads or stores `lanes`, which for a load start as the fill.
template <bool STORE, unsigned HINTS, class Plan, class T, class S, Layout L, class P, class M>
void access_lanes(Held<T, S, L>& lanes, const P& p, const M& mask) {
  using V = Vectors<T, S, L, Plan::kBack, Plan::kWidth, Plan::kTests>;
  using Lane = typename V::Lane;
  using Whole = typename V::Whole;
  constexpr int kWidth = V::kWidth, kStep = V::kStep, kCount = V::kCount, kCopies = STORE ? copies_of(L) : 0;
  constexpr bool kGathers = Same<Plan, TypedAccess<P>> && Plan::kWidth == 1 && S::kLanes > 1 && V::kPiece < 16;
  static_assert(!TG_GUESSED || !kGathers || S::kLanes <= kThreads, TG_NEEDS_TRACE);
  mark_access<STORE, V::kPiece, sizeof(T), S::kLanes, kGathers ? int(kGathered) : int(V::kLimit),
              (HINTS >> kSiteShift)>();

  const auto& address = p.template view<S, L>();
  const auto& wanted = view_of<S, L>(mask);
  const auto live = [&](int r) {
    bool on = bool(wanted(r));
    if constexpr (kCopies != 0) on &= (thread() & kCopies) == 0;
    if constexpr (S::kPadded) on &= is_real<S>(first_index<L>(thread()) | deposit<Held<T, S, L>::kRegisters>(r));
    return on;
  };
  if constexpr (Ordered<P, HINTS>) keep_order<T*>();

  if constexpr (Same<Whole, Lane>) {
    const auto access_each = [&](const auto& is_live) {
      TG_UNROLL
      for (int r = 0; r < kCount; ++r) {
        auto data = __builtin_bit_cast(Lane, lanes.reg[r]);
        access_if<STORE, HINTS>(is_live(r), address(r), data);
        if constexpr (!STORE) lanes.reg[r] = __builtin_bit_cast(T, data);
      }
    };
    // A thread has seven predicates. Short of them, ptxas waits for the first loads before it issues the last.
    if constexpr (!STORE && kCount >= 16 && !InRegisters<P> && Same<M, Box<S, false>> && S::kRank == 1 && !S::kPadded) {
      if (mask.on && mask.high[0] >= S::kLanes) return access_each(Everywhere<bool>{true});
    } else if constexpr (!STORE && kCount >= 4 && TwoSided<M> && !S::kPadded) {
      // Such a mask costs more than its loads, and only the tiles at a stencil's edges need it.
      if (mask.on && mask.uncut) return access_each(Everywhere<bool>{true});
    }
    access_each(live);
  } else {
    // Where there is no plan, both tests still fold away if the optimiser can follow the launch's facts.
    const int64_t misplaced = V::misplaced(p, address);
    const bool ragged = V::ragged(mask, wanted);
    constexpr bool kFallsBack = V::kTests != 0 && !TG_GUESSED;

    // The data stays packed until both paths have met, so that nothing waits for a load before the next is issued.
    Whole data[kCount];
    if constexpr (kStep == 1) {
      copy_bytes(data, &lanes, sizeof data);
    } else {
      TG_UNROLL
      for (int r = 0; r < kCount * kWidth; ++r) {
        T* const vector = reinterpret_cast<T*>(&data[r % kStep + r / (kStep * kWidth) * kStep]);
        copy_bytes(vector + r / kStep % kWidth, &lanes.reg[r], sizeof(T));
      }
    }
    if (TG_GUESSED && (misplaced != 0 || ragged)) TG_MARK("needs_trace");
    if (!kFallsBack || (misplaced == 0 && !ragged)) {
      TG_UNROLL
      for (int v = 0; v < kCount; ++v) access_if<STORE, HINTS>(live(V::at(v)), address(V::at(v)), data[v]);
    } else if constexpr (kFallsBack) {
      if (misplaced != 0) TG_MARK("unaligned");
      if (ragged) TG_MARK("ragged");
      access_singly<STORE, HINTS, V, V::template rolls<M>()>(data, address, live);
    }
#if TG_GPU
    if constexpr (kFallsBack && !STORE && !Record<T> && sizeof(T) < 4 && sizeof(Whole) >= 4) {
      // Or the compiler unpacks narrow lanes in each path, which waits for the load.
      TG_UNROLL
      for (int w = 0; w < int(sizeof data / 4); ++w) asm("" : "+r"(reinterpret_cast<unsigned*>(data)[w]));
    }
#endif
    if constexpr (!STORE && kStep == 1) {
      copy_bytes(&lanes, data, sizeof data);
    } else if constexpr (!STORE) {
      TG_UNROLL
      for (int r = 0; r < kCount * kWidth; ++r) {
        const T* const vector = reinterpret_cast<const T*>(&data[r % kStep + r / (kStep * kWidth) * kStep]);
        copy_bytes(&lanes.reg[r], vector + r / kStep % kWidth, sizeof(T));
      }
    }
  }
}

template <class Plan, class S>
concept ProvenPlain = Plan::kTests == 0 && Plan::kWidth >= lesser(S::kLanes / kThreads, TG_VECTOR) &&
                      Plan::kLayout == layouts().plain(S::kBits) && Plan::kLayout == Home<S>::kLayout;

/// A run of addresses under an upper bound, in the default layout, that needs no fallback.
template <class P, class M, unsigned HINTS>
concept PlainRun = (HINTS & kOwnHints) == 0 && P::kUnit == 0 && P::Extents::kRank == 1 && !P::Extents::kPadded
                   && P::Extents::kLanes >= kThreads && Same<M, Box<typename P::Extents, false>> &&
                   sizeof(*some<P>().base) * TG_VECTOR <= 16 && !Record<Pointee<typename P::Element>> &&
                   (TG_GUESSED != 0 || ProvenPlain<PlannedAccess<HINTS, P>, typename P::Extents>);

/// What access_lanes does for a PlainRun. Most kernels have no other access, and this compiles in a third of the time.
template <bool STORE, class Lanes, class T, class M>
void access_run(Lanes& lanes, T* base, int odd, const M& mask) {
  constexpr int kWidth = lesser(Lanes::kCount, TG_VECTOR), kCount = Lanes::kCount / kWidth;
  using Whole = Bytes<kWidth * sizeof(T)>;
  auto* const data = reinterpret_cast<Whole*>(lanes.reg);
  mark_access<STORE, sizeof(Whole), sizeof(T), Lanes::Extents::kLanes,
              sizeof(Whole) == 16 ? kWidest
              : kCount == 1       ? kFewLanes
                                  : kLayout,
              0>();
  if (TG_GUESSED &&
      ((odd == 0 ? 0 : reinterpret_cast<int64_t>(base) & (sizeof(Whole) - 1)) | (mask.cuts[0] & (kWidth - 1))) != 0) {
    TG_MARK("needs_trace");
  }
  const int first = thread() * kWidth, room = mask.on ? mask.high[0] - first : 0;
  if constexpr (!Same<T, const T>) keep_order<T*>();
  TG_UNROLL
  for (int v = 0; v < kCount; ++v) {
    const int step = v * (kThreads * kWidth);
    if constexpr (STORE) {
      store_if(step < room, base + first + step, data[v]);
    } else {
      data[v] = load_if(step < room, base + first + step, data[v]);
    }
  }
}

}  // namespace tegula::detail
