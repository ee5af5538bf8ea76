// How the runtime's plan reaches the language. Generated source specialises these templates before the kernel's text.
//
// A site is one call of `load`, `store`, `fetch`, `pipeline`, `dot`, `zeros` or `full` in that text. The runtime writes
// the site's number into the call's template arguments. Site 0 has no plan, and tests at run time what it needs to
// know.
#pragma once

#include "hints.hpp"
#include "layouts.hpp"
#include "machine.hpp"

namespace tegula::detail {

constexpr Layouts layouts() { return {kThreadBits, log2_ceil(TG_VECTOR), TG_HOPPER || TG_CHAINED}; }
constexpr Layout place_run(int from, int to, int first, int end) { return layouts().run(from, to, first, end); }
constexpr int copies_of(Layout layout) { return layouts().copies_of(layout); }

/// Of the threads that hold copies of a lane, one writes it.
template <Layout L>
bool is_owner() {
  constexpr int kCopies = copies_of(L);
  return (thread() & kCopies) == 0;
}

template <Layout L>
struct LaidOut {
  TG_CONSTANT(Layout, kLayout, L);
};

/// The layout of a `Tile` of this shape, and of any other that nothing gives one.
template <class S>
struct Home : LaidOut<layouts().plain(S::kBits)> {};

/// The layout of `zeros` and `full`.
template <int SITE, class S>
struct FreshAt : Home<S> {};

/// An access may move up to WIDTH lanes at a time along axis BACK, once it has made the TESTS. A load gives its tile as
/// LAYOUT.
template <Layout LAYOUT, int BACK, int WIDTH, int TESTS>
struct Access : LaidOut<LAYOUT> {
  TG_CONSTANT(int, kBack, BACK);
  TG_CONSTANT(int, kWidth, WIDTH);
  TG_CONSTANT(int, kTests, TESTS);
  using Type = Access;
};

struct Unplanned {
  using Type = Unplanned;
};

/// A helper's access may have several shapes and element sizes.
template <int SITE, class S, int ELEMENT_BYTES>
struct AccessAt : Unplanned {};

/// A load or fetch that runs ahead. Its tile lies in its slot for LAG turns of the ring, or is read at once if that is
/// 0. Threads that may have read a slot must fence before the copy engine refills it. A tile that is USED_ONCE is done
/// with after its product.
template <int RING, int LAG, bool FENCES_READS = false, bool USED_ONCE = false, bool FREED_BY_ALL = false,
          bool MULTICAST = false>
struct InRing {
  enum {
    kRing = RING,
    kLag = LAG,
    kFencesReads = FENCES_READS,
    kUsedOnce = USED_ONCE,
    kFreedByAll = FREED_BY_ALL,
    kMulticast = MULTICAST
  };
};
template <int SITE, class S, int ELEMENT_BYTES>
struct AheadAt : InRing<-1, 0> {};

/// Whether this role makes a load that does not run ahead.
template <bool MADE>
struct Making {
  enum { kMade = MADE };
};
template <int SITE>
struct LoadAt : Making<!TG_PRODUCER> {};

/// Whether a product is only added to another tile, so that it can be summed onto that.
template <int SITE>
struct ProductAt {
  enum { kFused = 0 };
};
struct FusedProduct {
  enum { kFused = 1 };
};

/// Whether a product's left operand is certain to be made anew, just before it.
template <bool FRESH>
struct Freshness {
  enum { kFresh = FRESH };
};
template <int SITE>
struct LeftOperandAt : Freshness<false> {};

/// How many more products have started, at the least, when one that is in flight is waited for.
template <int COUNT>
struct Followers {
  enum { kCount = COUNT };
};
template <int SITE>
struct FollowersAt : Followers<0> {};

/// Whether one wgmma covers this many columns, although that is no power of two.
template <int COLUMNS>
struct WidthOf {
  enum { kWhole = 0 };
};
struct WholeWidth {
  enum { kWhole = 1 };
};

/// Pipelines of one group, other than 0, are never open together, and share so many KiB.
template <int GROUP, int UNITS>
struct InGroup {
  enum { kGroup = GROUP, kUnits = UNITS };
};
template <int SITE>
struct PipelineAt : InGroup<0, 0> {};

}  // namespace tegula::detail
