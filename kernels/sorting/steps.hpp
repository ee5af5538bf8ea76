// What the host functions of this folder share: their table of tilings, and a few helpers.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <tegula/kernel.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {

enum class Step {
  Histogram,
  Select,
  CountDigits,
  SortByDigit,
  SortPairsByDigit,
  SortTiles,
  Merge,
  MergeRound,
  FillBuckets,
  SortBuckets
};

/// As `Plan`, from the table of steps. `width` is a look-back's window, a search's ways, or the most buckets. Elements
/// have `bytes` bytes, or those of the first of `memory`.
Plan plan_for(const Call& call, const Stream& stream, Step step, const Tiling& asked, std::int64_t n,
              std::initializer_list<Argument> memory, int bytes = 0);

/// Launches a kernel that loops over `tiles` tiles, on as many programs as the device runs at once.
void launch_resident(const Plan& plan, const DynamicKernel& kernel, std::int64_t tiles, Arguments arguments);

/// The narrower of `uint32_t` and `uint64_t` that holds `most`.
ElementType unsigned_for(std::int64_t most);

/// The elements of `memory` from `first` on.
Argument from(const Argument& memory, std::int64_t first);

}  // namespace tegula::detail::untyped
