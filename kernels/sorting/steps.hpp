// What the host functions of this folder share: their choice of tilings, and a few helpers.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <tegula/kernel.hpp>
#include <vector>

#include "common/plan.hpp"
#include "common/tile_choice.hpp"

namespace tegula::detail::untyped {

/// The tilings of one step that suit a device, for elements of `bytes` bytes. The one for `n` elements comes first.
std::vector<TileChoice> step_candidates(Job step, const DeviceProperties& device, int bytes, std::int64_t n);

/// The class of `n` elements that a tuned winner holds for.
std::int64_t sort_class(std::int64_t n);

/// As `Plan`, for a step of a sort. `width` is a look-back's window, a search's ways, or the most buckets. Elements
/// have `bytes` bytes, or those of the first of `memory`.
Plan plan_for(const Call& call, const Stream& stream, Job step, const Tiling& asked, std::int64_t n,
              std::initializer_list<Argument> memory, int bytes = 0);

/// Launches a kernel that loops over `tiles` tiles, on as many programs as the device runs at once.
void launch_resident(const Plan& plan, const DynamicKernel& kernel, std::int64_t tiles, Arguments arguments);

/// The narrower of `uint32_t` and `uint64_t` that holds `most`.
ElementType unsigned_for(std::int64_t most);

/// The elements of `memory` from `first` on.
Argument from(const Argument& memory, std::int64_t first);

}  // namespace tegula::detail::untyped
