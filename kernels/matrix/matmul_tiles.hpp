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
  bool a_transposed = false, b_transposed = true;  ///< As they are in x Wᵀ, both are adjacent along K.
  bool takes_split = true;                         ///< Whether the kernel takes a `kernels::Split`.
  bool is_plain = true;                            ///< It has no epilogue.
  bool is_aligned = true;                          ///< The operands' rows are, at 16 bytes.
  bool is_checked = false;                         ///< Checked mode pads every tile to powers of two.

  friend bool operator==(const ProductShape&, const ProductShape&) = default;
};

/// The tile and the schedule of a product that is not empty. What `asked` does not leave at 0 holds.
Schedule choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked);

/// Whether a and b must be adjacent along K for the tensor cores to read them in place, with this tile.
std::array<bool, 2> needs_adjacent_depth(const DeviceProperties& device, ElementType element,
                                         const MatmulOptions& options, const TileChoice& tile);

/// The flags of the kernel's constant SPLIT.
unsigned split_flags(const DeviceProperties& device, const ProductShape& shape, const Schedule& schedule);

/// For the tuner: the M, N and K that stand for each class of sizes, and a shape's tiles from the cheapest on.
std::vector<std::array<std::int64_t, 3>> product_classes(const DeviceProperties& device);
std::vector<TileChoice> product_candidates(const DeviceProperties& device, const ProductShape& shape);

}  // namespace tegula::detail::untyped
