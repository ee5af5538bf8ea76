// How a thread's lanes make up the vectors of an access, and the tests of what its plan could not prove.
#pragma once

#include "addresses.hpp"

namespace tegula::detail {

/// What the types of the addresses alone allow. Everything else is tested.
template <class P, int BACK = fastest_axis<P>()>
using TypedAccess = Access<layouts().along(P::Extents::dims(), BACK), BACK,
                           (AnyAffine<P> || (BACK == 0 && is_consecutive<P>()) ? 16 : 1),
                           kTestAlignment | kTestMask | (AnyAffine<P> ? kTestAdjacency | kTestAxis : 0)>;

template <unsigned HINTS, class P>
using PlannedAccess = typename AccessAt<(HINTS >> kSiteShift), ShapeOf<P>, sizeof(Pointee<ElementOf<P>>)>::Type;

template <unsigned HINTS, class P>
concept HasPlan = !Same<PlannedAccess<HINTS, P>, Unplanned>;

template <unsigned HINTS, class P>
using AccessOf = Either<HasPlan<HINTS, P>, PlannedAccess<HINTS, P>, TypedAccess<P>>;

template <unsigned HINTS, class P>
using AheadOf = AheadAt<(HINTS >> kSiteShift), ShapeOf<P>, sizeof(Pointee<ElementOf<P>>)>;

/// Whether a mask with plain edges changes inside a vector of WIDTH lanes.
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

/// The vectors of a tile that lies as L, along axis BACK and of at most MOST lanes.
template <class T, class S, Layout L, int BACK, int MOST, int TESTS>
struct Vectors {
  TG_CONSTANT(int, kRegisters, register_bits(S::kBits, L));
  TG_CONSTANT(int, kAdjacent, lesser(adjacent_lanes(S::dims(), L, BACK), 16 / piece_of(sizeof(T))));
  TG_CONSTANT(int, kWidth, lesser(lesser(kAdjacent, MOST), S::extent(BACK) & -S::extent(BACK)));
  TG_CONSTANT(int, kStep,
              kWidth > 1 ? 1 << count_bits(kRegisters & ((1 << S::shift(BACK)) - 1))
                         : 1);  // between a vector's registers
  TG_CONSTANT(int, kCount, (1 << count_bits(kRegisters)) / kWidth);
  // A struct's type may promise less alignment than its size allows, and then even one lane has a wide way.
  TG_CONSTANT(int, kPiece, piece_of(S::kLanes > 1 ? kWidth * sizeof(T) : alignof(T)));
  using Lane = InPieces<sizeof(T), piece_of(alignof(T))>;
  static_assert(sizeof(Lane) == sizeof(T));  // NVRTC 12.4 does not complete the type that bit_cast casts to.
  using Whole = InPieces<kWidth * sizeof(T), kPiece>;
  TG_CONSTANT(int, kTests, Same<Whole, Lane> ? 0 : TESTS & ~kTestAxis);
  TG_CONSTANT(int, kLimit,
              kPiece == 16                         ? kWidest
              : kWidth == MOST && MOST < kAdjacent ? kPlanned
              : kWidth < kAdjacent                 ? kOddExtent
              : S::kLanes <= kThreads * kWidth     ? kFewLanes
                                                   : kLayout);

  /// The register of lane i of vector v.
  static constexpr int at(int v, int i = 0) { return (v % kStep + v / kStep * kStep * kWidth) | i * kStep; }

  /// Zero if each vector's addresses are one aligned run.
  template <class P, class View>
  static int64_t misplaced([[maybe_unused]] const P& p, [[maybe_unused]] const View& address) {
    int64_t faults = 0;
    if constexpr ((kTests & ~kTestMask) != 0 && AnyAffine<P>) {
      faults = (p.odd == 0 ? 0 : reinterpret_cast<int64_t>(p.base) & (kPiece - 1)) |
               (kWidth > 1 ? p.stride[BACK] ^ 1 : 0) |
               ((p.stride[BACK ^ 1] | p.stride[BACK ^ 2] | p.stride[BACK ^ 3]) & (kWidth - 1));
    } else if constexpr ((kTests & ~kTestMask) != 0) {
      constexpr int kDoubted = (kTests & kTestAdjacency) != 0   ? int(kWidth)
                               : (kTests & kTestFirstLane) != 0 ? lesser(2, kWidth)
                                                                : 1;
      TG_UNROLL
      for (int v = 0; v < kCount; ++v) {
        const auto first = reinterpret_cast<int64_t>(address(at(v)));
        if constexpr ((kTests & kTestAlignment) != 0) faults |= first & (kPiece - 1);
        TG_UNROLL
        for (int i = 1; i < kDoubted; ++i)
          faults |= (reinterpret_cast<int64_t>(address(at(v, i))) - first) ^ (i * sizeof(T));
      }
    }
    return faults;
  }

  /// Whether the mask changes inside a vector.
  template <class M, class View>
  static bool ragged([[maybe_unused]] const M& mask, [[maybe_unused]] const View& wanted) {
    bool cut = false;
    if constexpr ((kTests & kTestMask) != 0 && has_plain_edges<M, BACK>()) {
      cut = cuts_a_vector<BACK, kWidth>(mask);
    } else if constexpr ((kTests & kTestMask) != 0) {
      TG_UNROLL
      for (int r = 0; r < kCount * kWidth; ++r) cut |= bool(wanted(r)) != bool(wanted(r & ~((kWidth - 1) * kStep)));
    }
    return cut;
  }

  /// Whether the way lane by lane is rare enough to be a loop, which takes few registers and compiles quickly.
  template <class M>
  static constexpr bool rolls() {
    return !Record<T> && (kTests & (kTestAlignment | kTestAdjacency)) == 0 &&
           ((kTests & kTestMask) == 0 || (has_plain_edges<M, BACK>() && kCount * kWidth >= 32));
  }
};

/// Drops a vector's first lane, and appends another.
template <class Whole, class Lane>
void shift_in(Whole& whole, Lane lane) {
  if constexpr (sizeof(Lane) < 4 && sizeof(Whole) >= 4) {
    constexpr int kWords = sizeof(Whole) / 4, kBits = 8 * sizeof(Lane);
    unsigned word[kWords + 1];
    copy_bytes(word, &whole, sizeof whole);
    word[kWords] = lane;
    TG_UNROLL
    for (int w = 0; w < kWords; ++w) word[w] = word[w] >> kBits | word[w + 1] << (32 - kBits);
    copy_bytes(&whole, word, sizeof whole);
  } else {
    Lane lanes[sizeof whole / sizeof lane + 1];
    copy_bytes(lanes, &whole, sizeof whole);
    lanes[sizeof whole / sizeof lane] = lane;
    copy_bytes(&whole, lanes + 1, sizeof whole);
  }
}

}  // namespace tegula::detail
