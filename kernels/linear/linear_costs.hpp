// The tiles of `linear_tiles`, as the cost model sees them.
#pragma once
#include <tegula/device.hpp>

#include "common/tile_choice.hpp"
#include "linear/layer.hpp"

namespace tegula::detail::untyped {

/// Up to here a layer takes the time that its weights take to arrive.
inline constexpr int kFewTokens = 64;

/// For a GPU. Its rows are tokens, and its columns features.
TileChoice cheapest_linear_tile(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant);

}  // namespace tegula::detail::untyped
