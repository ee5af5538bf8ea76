// Loads and stores of a tile on a GPU: as vectors along one axis where that is safe, and lane by lane elsewhere.
#pragma once

#include "addresses.hpp"

namespace tegula::detail {

/// How a thread's registers make up vectors along an axis.
struct Vectors {
  int adjacent;  // registers in a row along the axis
  int width;     // lanes in a vector
  int step;      // between the registers of one

  constexpr Vectors(Dims dims, Layout layout, int back, int element_bytes, bool possible)
      : adjacent(0), width(0), step(0) {
    const int registers = register_bits(dims.shift(4), layout),
              along = (registers & dims.mask(back)) >> dims.shift(back);
    adjacent = lesser(~along & (along + 1), 16 / element_bytes);
    width = possible ? lesser(adjacent, dims.extent[back] & -dims.extent[back]) : 1;
    step = width > 1 ? 1 << count_bits(registers & ((1 << dims.shift(back)) - 1)) : 1;
  }
};

template <class M>
concept TwoSided = bool(M::kHasLow);

/// Whether such a mask changes inside a vector of WIDTH lanes.
template <int BACK, int WIDTH, class M>
bool cuts_a_vector([[maybe_unused]] const M& mask) {
  if constexpr (ShapeOf<M>::extent(BACK) == 1) {
    return false;
  } else if constexpr (AnyBox<M>) {
    return (mask.cuts[BACK] & (WIDTH - 1)) != 0 && ((mask.low[BACK] | mask.high[BACK]) & (WIDTH - 1)) != 0;
  } else {
    return cuts_a_vector<BACK, WIDTH>(mask.a) || cuts_a_vector<BACK, WIDTH>(mask.b);
  }
}

/// Zero if every run of WIDTH addresses along BACK is one aligned vector.
template <int BACK, int WIDTH, class T, class S, int UNIT>
int64_t misalignment(const Affine<T*, S, UNIT>& p) {
  return (p.odd == 0 ? 0 : reinterpret_cast<int64_t>(p.base) & (WIDTH * sizeof(T) - 1)) | (p.stride[BACK] ^ 1) |
         ((p.stride[BACK ^ 1] | p.stride[BACK ^ 2] | p.stride[BACK ^ 3]) & (WIDTH - 1));
}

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

#define TG_MARK_ACCESS(why)                                                        \
  if constexpr (STORE) {                                                           \
    TG_MARK("store %0 %1" why, "n"(kWidth * int(sizeof(T))), "n"(int(sizeof(T)))); \
  } else {                                                                         \
    TG_MARK("load %0 %1" why, "n"(kWidth * int(sizeof(T))), "n"(int(sizeof(T))));  \
  }

/// Loads or stores `lanes`, which for a load start as the fill.
template <bool STORE, unsigned HINTS, int BACK, class T, class S, Layout L, class P, class M>
void access_lanes(Held<T, S, L>& lanes, const P& p, const M& mask) {
  constexpr bool kLinear = AnyAffine<P> || (BACK == 0 && is_consecutive<P>());
  constexpr int kWidth = Vectors(S::dims(), L, BACK, sizeof(T), kLinear).width;
  constexpr int kStep = Vectors(S::dims(), L, BACK, sizeof(T), kLinear).step;
  constexpr int kCount = Held<T, S, L>::kCount / kWidth, kCopies = STORE ? copies_of(L) : 0;
  using Lane = Bytes<sizeof(T)>;
  using Whole = Bytes<kWidth * sizeof(T)>;
  if constexpr (kWidth * sizeof(T) == 16) {
    TG_MARK_ACCESS("")
  } else if constexpr (!kLinear) {
    TG_MARK_ACCESS(" why=gather")
  } else if constexpr (kWidth < Vectors(S::dims(), L, BACK, sizeof(T), kLinear).adjacent) {
    TG_MARK_ACCESS(" why=extent")
  } else if constexpr (S::kLanes <= kThreads * kWidth) {
    TG_MARK_ACCESS(" why=small")
  } else {
    TG_MARK_ACCESS(" why=layout")
  }

  const auto& address = p.template view<S, L>();
  const auto& wanted = view_of<S, L>(mask);
  const auto live = [&](int r) {
    bool on = bool(wanted(r));
    if constexpr (kCopies != 0) on &= (thread() & kCopies) == 0;
    if constexpr (S::kPadded) on &= is_real<S>(first_index<L>(thread()) | deposit<Held<T, S, L>::kRegisters>(r));
    return on;
  };
  if constexpr (Ordered<P, HINTS>) keep_order<T*>();

  if constexpr (kWidth == 1) {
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
    // Both tests fold away when the launch has told the compiler of its arguments' alignment.
    int64_t misaligned = 0;
    if constexpr (AnyAffine<P>) {
      misaligned = misalignment<BACK, kWidth>(p);
    } else {
      TG_UNROLL
      for (int v = 0; v < kCount; ++v)
        misaligned |= reinterpret_cast<int64_t>(address(v * kWidth)) & (sizeof(Whole) - 1);
    }
    bool ragged = false;
    if constexpr (has_plain_edges<M, BACK>()) {
      ragged = cuts_a_vector<BACK, kWidth>(mask);
    } else {
      TG_UNROLL
      for (int r = 0; r < kCount * kWidth; ++r) ragged |= bool(wanted(r)) != bool(wanted(r & ~((kWidth - 1) * kStep)));
    }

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
    if (!TG_FALLBACKS && (misaligned != 0 || ragged)) TG_MARK("retry TG_FALLBACKS");
    if (!TG_FALLBACKS || (misaligned == 0 && !ragged)) {
      TG_UNROLL
      for (int v = 0; v < kCount; ++v) {
        const int r = v % kStep + v / kStep * kStep * kWidth;
        access_if<STORE, HINTS>(live(r), address(r), data[v]);
      }
    } else if constexpr (TG_FALLBACKS) {
      if (misaligned != 0) TG_MARK("unaligned");
      if (ragged) TG_MARK("ragged");
      TG_UNROLL
      for (int v = 0; v < kCount; ++v) {
        Lane parts[kWidth];
        copy_bytes(parts, &data[v], sizeof parts);
        TG_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          const int r = v % kStep + (v / kStep * kWidth + i) * kStep;
          access_if<STORE, HINTS>(live(r), address(r), parts[i]);
        }
        if constexpr (!STORE) copy_bytes(&data[v], parts, sizeof parts);
      }
    }
#if TG_GPU && TG_FALLBACKS
    if constexpr (!STORE && sizeof(T) < 4 && sizeof(Whole) >= 4) {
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

/// A run of addresses under an upper bound, in the default layout, where no fallback is wanted.
template <class P, class M, unsigned HINTS>
concept PlainRun = !TG_FALLBACKS && HINTS == 0 && P::kUnit == 0 && P::Extents::kRank == 1 && !P::Extents::kPadded &&
                   P::Extents::kLanes >= kThreads && Same<M, Box<typename P::Extents, false>> &&
                   sizeof(*some<P>().base) * TG_VECTOR <= 16;

/// What access_lanes does for a PlainRun. Most kernels have no other access, and this compiles in a third of the time.
template <bool STORE, class Lanes, class T, class M>
void access_run(Lanes& lanes, T* base, int odd, const M& mask) {
  constexpr int kWidth = lesser(Lanes::kCount, TG_VECTOR), kCount = Lanes::kCount / kWidth;
  auto* const data = reinterpret_cast<Bytes<kWidth * sizeof(T)>*>(lanes.reg);
  if constexpr (kWidth * sizeof(T) == 16) {
    TG_MARK_ACCESS("")
  } else if constexpr (kCount == 1) {
    TG_MARK_ACCESS(" why=small")
  } else {
    TG_MARK_ACCESS(" why=layout")
  }
  if (((odd == 0 ? 0 : reinterpret_cast<int64_t>(base) & (sizeof *data - 1)) | (mask.cuts[0] & (kWidth - 1))) != 0) {
    TG_MARK("retry TG_FALLBACKS");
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
#undef TG_MARK_ACCESS

}  // namespace tegula::detail
