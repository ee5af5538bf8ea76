// The rings between a producer and a consumer, and what is left for each of them to do.
#include <algorithm>
#include <set>

#include "plan/ahead.hpp"
#include "plan/lifetimes.hpp"

namespace tegula::detail {
namespace {

bool share_a_loop(const Trace& trace, const std::vector<int>& some, const std::vector<int>& others) {
  const auto loops_of = [&](int node) { return trace.ptx.loops().around(trace[node].statement->block); };
  return std::ranges::any_of(some, [&](int one) {
    return std::ranges::any_of(others, [&](int other) { return loops_of(one) == loops_of(other); });
  });
}

// What the consumer needs: all that has an effect or gives a plain number, but no address of a load that runs ahead.
std::vector<bool> nodes_of_consumer(const Trace& trace, const std::vector<int>& rings) {
  std::vector<bool> needed(trace.nodes.size());
  std::vector<int> waiting;
  for (int node = 0; node < trace.size(); ++node) {
    const Node& each = trace[node];
    const bool has_effect = each.is(Operation::kStore) || each.is(Operation::kAtomic) || each.is(Operation::kProduct);
    if (has_effect || each.dims.rank == 0 || rings[node] >= 0) waiting.push_back(node);
  }
  while (!waiting.empty()) {
    const int node = waiting.back();
    waiting.pop_back();
    if (node == kNoNode || needed[node]) continue;
    needed[node] = true;
    if (rings[node] < 0) waiting.insert(waiting.end(), trace[node].operands.begin(), trace[node].operands.end());
  }
  return needed;
}

}  // namespace

// Loops that follow one another use the same rings, where their tiles are of one size. So do the loads of a loop's
// first or last step, if that is written apart.
bool assign_rings(const Trace& trace, AheadChoice& choice) {
  std::vector<std::vector<int>> members;
  const auto is_single = [&](const Channel& channel) {
    return channel.ring.steps == 1 && trace[channel.nodes[0]].is(Operation::kLoad);
  };
  std::ranges::stable_sort(choice.channels, {}, is_single);
  for (Channel& channel : choice.channels) {
    RingPlan& wanted = channel.ring;
    if (wanted.lag != 0) wanted.lag = most_in_use(trace, channel.nodes).value_or(0);
    if (wanted.lag == 0 && trace[channel.nodes[0]].is(Operation::kFetch)) return false;
    wanted.used_once =
        wanted.lag == 1 && std::ranges::all_of(channel.nodes, [&](int node) { return is_used_once(trace, node); });
    std::size_t ring = 0;
    for (; ring < members.size(); ++ring) {
      std::vector<int> both = members[ring];
      both.insert(both.end(), channel.nodes.begin(), channel.nodes.end());
      RingPlan offered = choice.rings[ring];
      if (is_single(channel)) offered.steps = 1;
      if (offered == wanted && !share_a_loop(trace, members[ring], channel.nodes) &&
          (wanted.lag == 0 || most_in_use(trace, both) == wanted.lag)) {
        break;
      }
    }
    if (ring == members.size()) {
      members.emplace_back();
      choice.rings.push_back(wanted);
    }
    members[ring].insert(members[ring].end(), channel.nodes.begin(), channel.nodes.end());
    channel.ring_number = static_cast<int>(ring);
  }
  return true;
}

void take_role(Planning& planning, const AheadChoice& choice, Plan::Role role) {
  const Trace& trace = planning.trace;
  Plan& plan = planning.plan;
  const bool produces = role == Plan::Role::Producer;
  plan.role = role;
  plan.rings = choice.rings;
  if (produces) plan.warps = kProducerThreads / 32;

  std::vector<int> rings(trace.nodes.size(), -1);
  for (const Channel& channel : choice.channels) {
    for (const int node : channel.nodes) rings[node] = channel.ring_number;
  }
  const std::vector<bool> needed = produces ? choice.in_producer : nodes_of_consumer(trace, rings);
  std::set<int> loads;
  std::set<int> made;
  planning.absent.assign(trace.nodes.size(), false);
  for (int node = 0; node < trace.size(); ++node) {
    planning.absent[node] = !needed[node] || (rings[node] >= 0 && plan.rings[rings[node]].lag != 0);
    if (!trace[node].is(Operation::kLoad) || trace[node].site() == 0) continue;
    loads.insert(trace[node].site());
    if (needed[node]) made.insert(trace[node].site());
  }
  std::ranges::copy_if(loads, std::back_inserter(plan.exceptional_loads),
                       [&](int site) { return made.contains(site) == produces; });
  for (AccessNode& access : planning.accesses) access.plan.ring = rings[access.node];
  // A site's plan must hold for each of its accesses, needed or not.
  std::erase_if(planning.accesses, [&](const AccessNode& access) {
    return access.plan.ring < 0 && !needed[access.node] && !made.contains(access.plan.site);
  });
}

}  // namespace tegula::detail
