// The room that a tile takes in shared memory. The runtime's planner reads this too.
#pragma once

#include "../shape.hpp"
#include "../tensor_argument.hpp"

namespace tegula::detail {

/// A vector is folded into rows, and the leading axes of a larger tile count as rows.
struct PanelSizes {
  int column_bits, width, stride, bytes;

  constexpr PanelSizes(Dims dims, int element_bytes)
      : column_bits(dims.rank == 1 ? lesser(dims.bits(0), log2_ceil(128 / element_bytes)) : dims.bits(0)),
        width(panel_bytes(dims.rank == 1 ? 128 : dims.extent[0] * element_bytes)),
        stride(greater(16, 1 << (dims.shift(4) - column_bits)) * width),
        bytes((greater(1, (element_bytes << column_bits) / width) * stride + 1023) / 1024 * 1024) {}
};

}  // namespace tegula::detail
