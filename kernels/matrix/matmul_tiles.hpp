// The choice of a product's tile, apart from the algorithm.
#pragma once
#include <array>
#include <cstdint>
#include <tegula/device.hpp>
#include <tegula/kernels/matmul.hpp>
#include <vector>

#include "common/cost.hpp"

namespace tegula::detail::untyped {

struct ProductShape {
  std::int64_t batch = 1, m = 0, n = 0, k = 0;
  ElementType element = ElementType::BF16, result = ElementType::BF16;
  bool b_transposed = true;  ///< Whether b is adjacent along K, as a layer's weights are.
  bool may_split = true;     ///< Whether the kernel takes a `kernels::Split`.
  bool is_plain = true;      ///< It has no epilogue, and aligned operands.

  friend bool operator==(const ProductShape&, const ProductShape&) = default;
};

/// The tile and the schedule of a product that is not empty. What `asked` does not leave at 0 holds.
Schedule choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked);

/// Whether the tensor cores take this product, and read its operands only along K.
bool needs_adjacent_depth(const DeviceProperties& device, ElementType element, const MatmulOptions& options);

/// For the tuner: the M, N and K that stand for each class of sizes, and a shape's tiles from the cheapest on.
std::vector<std::array<std::int64_t, 3>> product_classes(const DeviceProperties& device);
std::vector<TileChoice> product_candidates(const DeviceProperties& device, const ProductShape& shape);

}  // namespace tegula::detail::untyped
