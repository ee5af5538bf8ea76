// What a user may say about an access, as in load<evict_first | unordered>(p).
#pragma once

namespace tegula {

enum Hint : unsigned {
  evict_first = 1 << 0,  ///< Will not be needed again soon.
  evict_last = 1 << 1,   ///< Will be needed again soon.
  unordered = 1 << 2,    ///< Touches nothing that this program's earlier accesses touch, so need not wait for them.
  by_warp = 1 << 3,      ///< A load gives each warp one unbroken stretch of the tile, as ranking and sorting like it.
  // The order of an atomic. The default is acq_rel.
  relaxed = 1 << 4,
  acquire = 1 << 5,
  release = 1 << 6,
  acq_rel = acquire | release,
  discard = 1 << 7,         ///< An atomic gives no old value, so the program need not wait for it.
  for_dot = 1 << 8,         ///< A load gives a matrix as `dot` wants its left operand, for one that many products use.
  as_tf32 = 1 << 9,         ///< A `dot` may round its `float` operands to TF32, whatever the kernel's options.
  as_float = 1 << 10,       ///< It may not.
  across_system = 1 << 11,  ///< An atomic is one for the host and other GPUs too.
  multicast = 1 << 12,      ///< Every program of the cluster loads this same tile of a tensor, at the same step.
  in_flight = 1 << 13,      ///< A `dot` only starts its product, and `get()` waits for it.
};

namespace detail {

/// Above the hints, or a pipeline's stages, lies the number of the call's site.
enum { kSiteShift = 15, kOwnHints = (1 << kSiteShift) - 1 };

/// In a trace, the hints of a load also say whether its pointer is to non-const.
enum { kOfWritable = 1 << (kSiteShift - 1) };

enum { kProducerThreads = 128 };

/// What a role keeps of each ring of tiles that run ahead. The last three start as 0.
enum RingWord { kRingSlots, kRingBase, kRingSignals, kRingSlot, kRingLap, kRingHeld, kRingWords };

/// The site of a `zeros` or `full`, which is its first template argument.
template <int SITE>
struct At {
  enum { kSite = SITE };
};

/// What an access tests at run time before it moves several lanes at once.
enum AccessTests {
  kTestAlignment = 1,
  kTestMask = 2,
  /// The lanes are adjacent, but a quotient or remainder of a negative number may set a vector's first lane apart.
  kTestFirstLane = 4,
  kTestAdjacency = 8,
  /// Which axis of a matrix has the stride 1.
  kTestAxis = 16,
};

/// Why an access is no wider, as its marker says.
enum AccessLimit { kWidest, kGathered, kOddExtent, kFewLanes, kLayout, kPlanned };

}  // namespace detail
}  // namespace tegula
