// Which loads run ahead of the loop that multiplies their tiles, and through which rings.
#pragma once
#include <optional>
#include <vector>

#include "plan/passes.hpp"

namespace tegula::detail {

/// The accesses of one site, shape and element size, which run ahead together or not at all.
struct Channel {
  std::vector<int> nodes = {};
  RingPlan ring = {};
  int ring_number = 0;
};

struct AheadChoice {
  std::vector<Channel> channels;
  std::vector<RingPlan> rings;
  std::vector<bool> in_producer;  // For each node: whether the producer needs it.
};

/// Nothing if no load should. `whole` is the plan without a producer, and gets the reasons why a load does not.
std::optional<AheadChoice> choose_loads_ahead(const Planning& planning, Plan& whole);

/// Gives each channel its ring, and lists the rings. False if a pipeline's tiles cannot be given one.
bool assign_rings(const Trace& trace, AheadChoice& choice);

/// Makes a plan that has its accesses proved into that of a role.
void take_role(Planning& planning, const AheadChoice& choice, Plan::Role role);

}  // namespace tegula::detail
