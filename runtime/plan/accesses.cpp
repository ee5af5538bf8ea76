#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "plan/passes.hpp"
#include "plan/vector.hpp"

namespace tegula::detail {
namespace {

using Limit = AccessPlan::Limit;

// Whether the tile, or one of its size that is made of it, is an operand of a product.
bool reaches_product(const Trace& trace, int load) {
  std::vector<bool> seen(trace.nodes.size());
  for (std::vector<int> waiting = {load}; !waiting.empty();) {
    const int node = waiting.back();
    waiting.pop_back();
    for (const int index : trace[node].users) {
      const Node& user = trace[index];
      if (user.is(Operation::kResident) || (user.is(Operation::kProduct) && user.operands[2] != node)) return true;
      const bool passes = user.is_lanewise() || user.is(Operation::kAssign) || user.kind == Node::Kind::kChoice
                              ? user.has_shape_of(trace[node])
                              : user.is(Operation::kMove) || user.is(Operation::kRelabel) || user.is(Operation::kPair);
      if (passes && !seen[index]) waiting.push_back(index);
      seen[index] = seen[index] || passes;
    }
  }
  return false;
}

void blame(const Planning& planning, AccessPlan& plan, Limit limit, Cause cause) {
  const std::vector<std::string>& names = planning.premises.parameter_names;
  const bool is_argument =
      cause.kind >= Cause::kOddTensor && cause.parameter >= 0 && cause.parameter < std::ssize(names);
  plan.limit = is_argument && limit == Limit::Offset ? Limit::Argument : limit;
  plan.argument = is_argument ? names[cause.parameter] : "";
}

// The surest axis, and of equals the last.
void choose_axis(const Planning& planning, AccessNode& access) {
  const Node& node = planning.trace[access.node];
  const auto along = [&](int back) { return planning.runs.of(node.operands[0], back, 1); };
  AccessPlan& plan = access.plan;
  // As a periodic window is. Its rows are a better guess than a stride that only may be 1.
  const auto is_gathered_within_rows = [&] {
    return !access.feeds_product && along(plan.axis).doubt == Run::kLikely && !along(0).step && !along(0).stride;
  };
  for (int back = node.dims.rank - 1; back >= 0; --back) {
    if (node.dims.extent[back] == 1) continue;
    const bool is_adjacent = along(back).step == node.bytes;
    const bool is_less_sure = along(back).doubt == Run::kLikely && along(plan.axis).doubt != Run::kLikely;
    if (access.is_adjacent && (!is_adjacent || is_less_sure) && !(back == 0 && is_gathered_within_rows())) continue;
    access.is_adjacent = is_adjacent;
    plan.axis = back;
  }
  const Run run = along(plan.axis);
  if (access.is_adjacent) {
    if (plan.axis == 0 && run.doubt == Run::kLikely && node.dims.rank == 2 && along(1).step == node.bytes)
      plan.tests = kTestAxis;
  } else if (run.stride || run.step) {
    blame(planning, plan, Limit::Stride, run.stride.value_or(Cause{}));
  } else {
    plan.limit = Limit::Gather;
  }
}

}  // namespace

// What is in doubt is tested if it may well hold: an offset from memory, or rows of 1000 elements where narrow accesses
// would starve the tensor cores. Otherwise the access is narrowed until it is proved.
void choose_width(const Planning& planning, AccessNode& access, int most) {
  const Node& node = planning.trace[access.node];
  AccessPlan& plan = access.plan;
  plan.tests &= kTestAxis;
  const auto extent = static_cast<unsigned>(node.dims.extent[plan.axis]);
  const int piece = piece_of(node.bytes);
  plan.width = access.is_adjacent ? std::min({most, kWidestBytes / piece, 1 << std::countr_zero(extent)}) : 1;
  for (; plan.width > 1; plan.width /= 2) {
    const int bits = log2_ceil(plan.width);
    const int needed = bits + log2_ceil(piece);
    const Run addresses = planning.runs.of(node.operands[0], plan.axis, bits);
    const Residue first = addresses.first;
    if (addresses.step != node.bytes) {
      blame(planning, plan, Limit::Gather, {});
      continue;
    }
    const bool is_aligned = first.zeros() >= needed;
    const bool is_hopeful = first.cause.kind == Cause::kUnknown || planning.premises.vector != 0 ||
                            (access.feeds_product && first.cause.kind != Cause::kIndex);
    if (!is_aligned && (first.zeros() < first.bits || !is_hopeful)) {
      blame(planning, plan, Limit::Offset, first.zeros() < first.bits ? Cause{} : first.cause);
      continue;
    }
    const Run mask = planning.runs.of(node.operands[1], plan.axis, bits);
    if (!is_aligned) plan.tests |= kTestAlignment;
    access.is_doubtful = !is_aligned && first.cause.kind >= Cause::kOddTensor;
    if (addresses.doubt == Run::kFirstLane) plan.tests |= kTestFirstLane;
    if (addresses.doubt == Run::kLikely) plan.tests |= kTestAdjacency | kTestAlignment;
    if (!mask.is_constant() || mask.doubt != Run::kProved) plan.tests |= kTestMask;
    return;
  }
  plan.width = 1;
  // A struct's type may promise less alignment than its size would use.
  if (node.element == ElementKind::kOther && planning.runs.of(node.operands[0], 0, 0).first.zeros() < log2_ceil(piece))
    plan.tests |= kTestAlignment;
}

void prove_accesses(Planning& planning) {
  const Trace& trace = planning.trace;
  for (int index = 0; index < trace.size(); ++index) {
    const Node& node = trace[index];
    if (!node.is_access()) continue;
    AccessNode access{.node = index, .plan = {.site = node.site(), .shape = node.shape(), .element_bytes = node.bytes}};
    access.feeds_product =
        node.is(Operation::kFetch) || (node.is(Operation::kLoad) && node.is_matrix() && reaches_product(trace, index));
    choose_axis(planning, access);
    choose_width(planning, access, kWidestBytes);
    planning.accesses.push_back(access);
  }
}

// A site is left to its types if its accesses are adjacent along different axes, or the trace lost their addresses.
void merge_sites(Planning& planning) {
  const std::vector<FileLine>& places = planning.premises.sites;
  std::map<std::tuple<int, std::vector<int>, int>, std::optional<AccessPlan>> sites;
  for (const AccessNode& access : planning.accesses) {
    const AccessPlan& next = access.plan;
    if (next.site <= 0 || next.site >= std::ssize(places)) continue;
    std::optional<AccessPlan>& merged =
        sites.try_emplace({next.site, next.shape, next.element_bytes}, next).first->second;
    const int addresses = planning.trace[access.node].operands[0];
    if (addresses == kNoNode || planning.trace[addresses].bytes == 0 || (merged && merged->axis != next.axis))
      merged.reset();
    if (!merged) continue;
    const int tests = merged->tests | next.tests;
    if (next.width < merged->width) merged = next;
    merged->tests = tests;
  }
  for (auto& [key, access] : sites) {
    if (!access) continue;
    access->file = places[access->site].file;
    access->line = places[access->site].line;
    planning.plan.accesses.push_back(std::move(*access));
  }
}

}  // namespace tegula::detail
