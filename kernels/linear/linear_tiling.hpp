// The choice of a linear layer's kernel and tile, apart from the algorithm.
#pragma once
#include <tegula/device.hpp>

#include "linear/layer.hpp"

namespace tegula::detail::untyped {

/// Whether quantised weights are best unpacked to scratch memory, by a launch of their own.
bool unpacks_first(const DeviceProperties& device, const LinearShape& shape, const LinearExtras& extras);

/// The caller's tiling, checked, or else the library's. It is all zeros if the layer is best left to `matmul_with`.
LinearTiling linear_tiling(const Call& call, const DeviceProperties& device, const LinearShape& shape,
                           const LinearExtras& extras);

}  // namespace tegula::detail::untyped
