// The choice of a product's tile, apart from the algorithm.
#pragma once
#include <cstdint>
#include <tegula/device.hpp>
#include <tegula/kernels/matmul.hpp>

namespace tegula::detail::untyped {

struct ProductShape {
  std::int64_t batch, m, n, k;
  ElementType element;
  bool may_split;
  bool depth_is_adjacent;  // in both operands' memory
  bool is_plain;           // It has no epilogue, and aligned operands.
};

/// `asked`, with everything that it leaves at 0 chosen.
MatmulOptions choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked);

}  // namespace tegula::detail::untyped
