// The language's rule for which results wait for their consumer's layout, applied to a trace.
#include <algorithm>
#include <utility>

#include "plan/passes.hpp"

namespace tegula::detail {
namespace {

bool stays_symbolic(const Planning& planning, const Node& node, bool lazy) {
  const Trace& trace = planning.trace;
  const auto is_symbolic = [&](int operand) { return operand != kNoNode && planning.symbolic[operand]; };
  const auto decides = [&](int operand) {
    return operand != kNoNode &&
           (trace[operand].is_in_shared() || (planning.is_held(operand) && trace[operand].has_shape_of(node)));
  };
  if (node.dims.rank == 0) return false;
  if (node.kind == Node::Kind::kChoice) return std::ranges::all_of(node.operands, is_symbolic);
  if (node.is(Operation::kCoordinates)) return true;
  if (node.is(Operation::kMove) || node.is(Operation::kBroadcast)) return is_symbolic(node.operands[0]);
  if (!node.is_lanewise() || node.is(Operation::kMap)) return false;
  if (std::ranges::none_of(node.operands, is_symbolic) || std::ranges::any_of(node.operands, decides)) return false;
  if (!node.is_integer()) return node.element == ElementKind::kMask || node.element == ElementKind::kAddress;
  const bool is_affine = node.is(Operation::kPlus) || node.is(Operation::kMinus) || node.is(Operation::kTimes) ||
                         node.is(Operation::kCast);
  return lazy || is_affine || node.dims.rank > 1;
}

void mark_symbolic(Planning& planning, bool lazy) {
  const Trace& trace = planning.trace;
  planning.symbolic.assign(trace.nodes.size(), true);
  for (bool changed = true; std::exchange(changed, false);) {
    for (int node = 0; node < trace.size(); ++node) {
      if (!planning.symbolic[node] || stays_symbolic(planning, trace[node], lazy)) continue;
      planning.symbolic[node] = false;
      changed = true;
    }
  }
}

}  // namespace

bool Planning::is_held(int node) const {
  return node != kNoNode && !symbolic[node] && (absent.empty() || !absent[node]) && trace[node].dims.rank > 0 &&
         !trace[node].is_in_shared() && !trace[node].is(Operation::kStore);
}

// A vector in registers has one layout, which a matrix's rows and its columns cannot both have. Without matrices, it is
// cheaper to work it out once.
void find_symbolic_tiles(Planning& planning) {
  const std::vector<Node>& nodes = planning.trace.nodes;
  bool lazy = planning.premises.may_be_lazy && std::ranges::any_of(nodes, &Node::is_matrix);
  mark_symbolic(planning, lazy);
  const bool reassigns = std::ranges::any_of(nodes, [&](const Node& node) {
    return node.is(Operation::kAssign) && node.dims.rank == 1 && node.is_integer() && node.operands[0] != kNoNode &&
           planning.symbolic[node.operands[0]];
  });
  if (lazy && reassigns) {
    lazy = false;
    mark_symbolic(planning, lazy);
    planning.plan.reasons.emplace_back("vectors of indices are kept in registers, because the kernel assigns to one");
  }
  planning.plan.lazy_indices = lazy;
}

}  // namespace tegula::detail
