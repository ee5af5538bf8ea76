// The room that a tile takes in shared memory. The runtime's planner reads this too.
#pragma once

#include "../shape.hpp"
#include "../tensor_argument.hpp"

namespace tegula::detail {

/// A vector is folded into rows, and the leading axes of a larger tile count as rows. Padding has no place of its own:
/// it is never written, and reading it gives other elements. Unless the tile is `trimmed`, there is room for such
/// reads.
struct PanelSizes {
  int column_bits, width, stride = 0, bytes = 0;

  constexpr PanelSizes(Dims dims, int element_bytes, bool trimmed)
      : column_bits(dims.rank == 1 ? lesser(dims.bits(0), log2_ceil(128 / element_bytes)) : dims.bits(0)),
        width(panel_bytes(dims.rank == 1 ? 128 : dims.extent[0] * element_bytes)) {
    const bool is_matrix = dims.rank > 1 && dims.shift(4) == dims.shift(2);
    const int padded_rows = greater(16, 1 << (dims.shift(4) - column_bits));
    stride = (is_matrix ? (dims.extent[1] + 15) / 16 * 16 : padded_rows) * width;
    const int all = is_matrix && trimmed
                        ? (dims.extent[0] * element_bytes + width - 1) / width * stride
                        : (greater(1, (element_bytes << column_bits) / width) - 1) * stride + padded_rows * width;
    bytes = (all + 1023) / 1024 * 1024;
  }
};

}  // namespace tegula::detail
