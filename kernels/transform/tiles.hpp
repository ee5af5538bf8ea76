// How a transform's elements are cut into tiles and programs.
#pragma once
#include <tegula/device.hpp>
#include <tegula/kernels/tiling.hpp>
#include <vector>

#include "transform/walk.hpp"

namespace tegula::detail::untyped {

/// The elements of the narrowest large array that make 16 bytes.
int vector_of(const Walk& walk);

/// The lanes and the warps of a program, and at most how many of those lanes lie along the innermost axis.
Tiling tiling_of(const Walk& walk, const DeviceProperties& device);

/// Whether tiles should run on across rows. Rows that are no multiple of 16 bytes long are then vectorised too, at the
/// price of a division for each element of what is broadcast.
bool runs_across_rows(const Walk& walk, const DeviceProperties& device);

/// A tile's extent along each axis.
std::vector<int> tile_of(const Walk& walk, const Tiling& tiling);

/// How many programs share the `steps` tiles of each of so many totals, if about `programs` are wanted in all.
std::int64_t parts_of(std::int64_t totals, std::int64_t steps, std::int64_t programs);

}  // namespace tegula::detail::untyped
