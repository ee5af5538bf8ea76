// How a library function cuts its work into programs.
#pragma once
#include <tegula/dsl/hints.hpp>

namespace tegula {

/// The last argument of a library function. Left out, it comes from the library's own table.
/// It changes the speed and the order of rounding, and nothing else.
struct Tiling {
  int block = 0;        ///< Elements in a program's tile: a power of two. A longer row is read in chunks.
  int warps = 4;        ///< As in `Options`.
  int vector = 16;      ///< The most adjacent elements a thread holds. Lowered to 16 bytes and to the data's alignment.
  unsigned loads = 0;   ///< `evict_first`, `evict_last` or 0, for data that is read once.
  unsigned stores = 0;  ///< The same for results.
  int programs_per_multiprocessor = 0;  ///< As in `Options`.
  int programs = 0;  ///< Where programs loop over tiles, the most that are launched; 0 for one a tile.
  int width = 0;     ///< The columns of a tile that is cut in two dimensions; 0 for about square.
  int ahead = 0;     ///< In a radix sort, how many tiles are fetched into L2 ahead of their programs.

  friend bool operator==(const Tiling&, const Tiling&) = default;
};

}  // namespace tegula
