// How long a loaded tile is in use, counted in the loads that come meanwhile.
#pragma once
#include <optional>
#include <vector>

#include "plan/trace.hpp"

namespace tegula::detail {

/// The tile, and those that are other views of its memory.
std::vector<int> views_of(const Trace& trace, int tile);

/// Whether all that is done with each such tile is one product.
bool is_used_once(const Trace& trace, int tile);

/// The most of these loads' tiles that are in use at once, or nothing if a loop could make that any number.
std::optional<int> most_in_use(const Trace& trace, const std::vector<int>& loads);

}  // namespace tegula::detail
