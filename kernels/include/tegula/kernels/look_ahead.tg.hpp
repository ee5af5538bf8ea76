#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Fetches the tile that is AHEAD - 1 after this program's number, if AHEAD is not 0. Tiles that finish in order all
/// wait for the slowest load among them, and loads that hit L2 are never slow.
template <int BLOCK, int AHEAD, class T>
void look_ahead(const T* array, int64_t n) {
  const int64_t first = (program_id(Axis::X) + AHEAD - 1) * BLOCK;
  if (AHEAD != 0 && first < n) prefetch(array + first, min(n - first, BLOCK));
}

}  // namespace tegula::kernels
