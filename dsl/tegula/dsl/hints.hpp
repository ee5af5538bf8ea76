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
  discard = 1 << 7,  ///< An atomic gives no old value, so the program need not wait for it.
  for_dot = 1 << 8,  ///< A load gives a matrix as `dot` wants its left operand, for one that many products use.
};

}  // namespace tegula
