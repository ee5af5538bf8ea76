// Pipelines that follow one another share their memory.
#include <algorithm>
#include <map>
#include <set>
#include <tegula/dsl/matrix/panel_sizes.hpp>

#include "plan/passes.hpp"

namespace tegula::detail {
namespace {

struct Ring {
  int count = 0;  // of the places where its site is inlined
  int kibibytes = 0;
  std::set<int> overlaps = {};  // The sites that take their memory while it holds its own.
};

// Whichever way round its tiles are stored, with room for the signals of the copy engine.
int kibibytes_of(const Trace& trace, int ring, bool trimmed) {
  std::map<int, int> steps;  // by block, since a loop may be repeated
  for (const int user : trace[ring].users) {
    const Node& fetch = trace[user];
    if (!fetch.is(Operation::kFetch)) continue;
    const Dims turned = fetch.dims.rank == 2 ? moved_dims(fetch.dims, 2, 0x3201) : fetch.dims;
    steps[fetch.statement->block] +=
        std::max(PanelSizes(fetch.dims, fetch.bytes, trimmed).bytes, PanelSizes(turned, fetch.bytes, trimmed).bytes);
  }
  int bytes = 0;
  for (const auto& [block, each] : steps) bytes = std::max(bytes, each);
  return (trace[ring].detail & kOwnHints) * (bytes / 1024) + 1;
}

std::set<int> taken_while_held(const Trace& trace, int take) {
  const BlockGraph& successors = trace.ptx.loops().successors();
  std::multimap<int, int> events;  // by block, in order
  for (int node = 0; node < trace.size(); ++node) {
    if (trace[node].is(Operation::kTake) || trace[node].is(Operation::kGiveBack))
      events.emplace(trace[node].statement->block, node);
  }
  std::set<int> taken;
  std::vector<bool> seen(successors.size());
  for (std::vector<std::pair<int, int>> waiting = {{trace[take].statement->block, take}}; !waiting.empty();) {
    const auto [block, after] = waiting.back();
    waiting.pop_back();
    bool is_held = true;
    for (auto [event, end] = events.equal_range(block); event != end && is_held; ++event) {
      const Node& node = trace[event->second];
      if (event->second <= after) continue;
      if (node.is(Operation::kTake)) taken.insert(node.site());
      is_held = !node.is(Operation::kGiveBack) || node.site() != trace[take].site();
    }
    for (const int next : is_held ? successors[block] : std::vector<int>()) {
      if (!seen[next]) waiting.emplace_back(next, kNoNode);
      seen[next] = true;
    }
  }
  return taken;
}

}  // namespace

void share_buffers(Planning& planning) {
  const Trace& trace = planning.trace;
  if (planning.plan.role != Plan::Role::Whole) return;
  std::map<int, Ring> rings;
  for (int node = 0; node < trace.size(); ++node) {
    if (!trace[node].is(Operation::kTake)) continue;
    if (trace[node].statement->function != trace[0].statement->function)
      return;  // Paths are not followed through calls.
    Ring& ring = rings[trace[node].site()];
    ring.count += static_cast<int>(trace[node].operands[0] == kNoNode);
    ring.kibibytes = std::max(ring.kibibytes, kibibytes_of(trace, node, planning.plan.trims_padding));
    ring.overlaps.merge(taken_while_held(trace, node));
  }
  std::vector<std::vector<int>> groups;
  for (const auto& [site, ring] : rings) {
    const auto overlaps = [&, one = site](int other) {
      return rings.at(one).overlaps.contains(other) || rings.at(other).overlaps.contains(one);
    };
    if (site == 0 || overlaps(site)) continue;
    const auto apart = std::ranges::find_if(
        groups, [&](const std::vector<int>& group) { return std::ranges::none_of(group, overlaps); });
    (apart != groups.end() ? *apart : groups.emplace_back()).push_back(site);
  }
  for (const std::vector<int>& sites : groups) {
    int kibibytes = 0;
    for (const int site : sites) kibibytes = std::max(kibibytes, rings[site].kibibytes);
    if (sites.size() > 1 || rings[sites[0]].count > 1) planning.plan.buffers.push_back({sites, kibibytes});
  }
}

}  // namespace tegula::detail
