#include "plan/spreading.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tegula::detail {
namespace {

bool is_tied_to_operands(const Node& node) {
  return node.kind == Node::Kind::kChoice || node.is_lanewise() || node.is(Operation::kAssign) ||
         node.is(Operation::kFuse) || node.is(Operation::kScan) || node.is(Operation::kAtomic);
}

// The digits that undo a kMove.
int inverse_sources(const Node& move, int rank) {
  int sources = 0;
  for (int back = 0; back < rank; ++back) {
    const int moved = moved_axis(back, move.dims.rank, move.detail);
    sources |= (moved < 0 ? int{kNewAxis} : moved) << 4 * back;
  }
  return sources;
}

// The layout of an operation's result, where that of its operand fixes it.
std::optional<Layout> forwards(const Node& user, const Node& operand, Layout layout) {
  if (user.is(Operation::kMove)) return moved_layout(layout, operand.dims, user.dims.rank, user.detail);
  if (user.is(Operation::kRelabel)) return layout;
  if (user.is(Operation::kFold)) return without(layout, user.detail);
  if (user.is(Operation::kPick)) return without(layout_for_picking(operand.bits(), layout, user.detail), user.detail);
  if (user.is(Operation::kSlide) && slides_in_place(operand.dims, layout, user.detail & 3, user.detail >= 4))
    return slid_layout(layout, operand.dims, user.dims, user.detail & 3);
  if (user.is(Operation::kPair)) return with_registers(layout, user.detail, 1);
  return {};
}

// The layout that its operand needs for that.
std::optional<Layout> backwards(const Node& user, const Node& operand, Layout layout) {
  if (operand.kind == Node::Kind::kOpaque) return {};  // Its shape is not known.
  if (user.is(Operation::kMove))
    return moved_layout(layout, user.dims, operand.dims.rank, inverse_sources(user, operand.dims.rank));
  if (user.is(Operation::kRelabel)) return layout;
  if (user.is(Operation::kPair)) return without(layout, 1 << user.detail);
  return {};
}

}  // namespace

Spreader::Spreader(Planning& planning)
    : planning_(planning), trace_(planning.trace), ties_(trace_.nodes.size()), demands_(trace_.nodes.size()) {
  planning.layouts.assign(trace_.nodes.size(), std::nullopt);
  std::map<std::pair<int, std::vector<int>>, int> sites;  // A site has one layout for each shape.
  for (int index = 0; index < trace_.size(); ++index) {
    const Node& node = trace_[index];
    if (is_tied_to_operands(node)) {
      for (const int operand : node.operands) tie(index, operand);
    }
    if (node.is(Operation::kLoad)) tie(index, node.operands[0]);
    if (node.is(Operation::kStore)) tie(node.operands[0], node.operands[2]);
    if (node.is(Operation::kProduct)) tie(index, node.operands[2]);
    if ((node.is(Operation::kLoad) || node.is(Operation::kFresh)) && node.site() != 0) {
      tie(index, sites.try_emplace({node.site(), node.shape()}, index).first->second);
    }
  }
}

void Spreader::tie(int a, int b) {
  if (a == b || !planning_.is_held(a) || !planning_.is_held(b) || !trace_[a].has_shape_of(trace_[b])) return;
  ties_[a].push_back(b);
  ties_[b].push_back(a);
}

void Spreader::settle(int node, Layout layout) {
  for (std::vector<std::pair<int, Layout>> waiting = {{node, layout}}; !waiting.empty();) {
    const auto [index, given] = waiting.back();
    waiting.pop_back();
    if (!is_open(index)) continue;
    planning_.layouts[index] = given;
    const Node& tile = trace_[index];
    for (const int user : tile.users) {
      if (const auto next = forwards(trace_[user], tile, given)) waiting.emplace_back(user, *next);
    }
    if (const int operand = tile.operands.empty() ? kNoNode : tile.operands[0]; operand != kNoNode) {
      if (const auto next = backwards(tile, trace_[operand], given)) waiting.emplace_back(operand, *next);
    }
    for (const int other : ties_[index]) waiting.emplace_back(other, given);
    if (is_tied_to_operands(tile) || tile.is(Operation::kBroadcast) || (tile.is(Operation::kLoad) && !tile.is_matrix()))
      demand_of_operands(index, given);
  }
}

void Spreader::demand_of_operands(int user, Layout layout) {
  for (const int operand : trace_[user].operands) demand(operand, trace_[user].dims, {layout, trace_.loop_depth(user)});
}

// A symbolic tile passes a demand on to what it is made of.
void Spreader::demand(int node, Dims seen_as, Demand wanted) {
  struct Asked {
    int node;
    Dims seen_as;
    Layout layout;
  };
  for (std::vector<Asked> waiting = {{node, seen_as, wanted.layout}}; !waiting.empty();) {
    const Asked asked = waiting.back();
    waiting.pop_back();
    if (asked.node == kNoNode || trace_[asked.node].dims.rank == 0) continue;
    const Node& tile = trace_[asked.node];
    const Layout own = without(asked.layout, repeated_bits(tile.dims, asked.seen_as));
    std::vector<Demand>& known = demands_[asked.node];
    if (std::ranges::any_of(
            known, [&](const Demand& each) { return each.layout == own && each.loop_depth >= wanted.loop_depth; }))
      continue;
    known.push_back({own, wanted.loop_depth});
    for (const int operand : planning_.symbolic[asked.node] ? tile.operands : std::vector<int>()) {
      const bool moves = tile.is(Operation::kMove) && operand != kNoNode;
      waiting.push_back(moves
                            ? Asked{operand, trace_[operand].dims, backwards(tile, trace_[operand], own).value_or(own)}
                            : Asked{operand, tile.dims, own});
    }
  }
}

std::vector<int> Spreader::group_of(int node) const {
  std::vector<int> group = {node};
  std::vector<bool> seen(trace_.nodes.size());
  seen[node] = true;
  const auto add = [&](int other) {
    if (!is_open(other) || seen[other]) return;
    seen[other] = true;
    group.push_back(other);
  };
  const auto keeps_bits = [](const Node& user) { return !user.is_matrix() && user.is(Operation::kMove); };
  for (std::size_t i = 0; i < group.size(); ++i) {  // It grows.
    const int member = group[i];
    std::ranges::for_each(ties_[member], add);
    if (keeps_bits(trace_[member])) add(trace_[member].operands[0]);
    for (const int user : trace_[member].users) {
      if (keeps_bits(trace_[user])) add(user);
    }
  }
  return group;
}

}  // namespace tegula::detail
