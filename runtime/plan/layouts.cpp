// Layouts are settled from the tiles that have least choice to those that have most: a product's sums and operands,
// then other matrices by their accesses, and last vectors, which follow the matrices that they are broadcast to.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/format.hpp"
#include "plan/spreading.hpp"
#include "plan/vector.hpp"

namespace tegula::detail {
namespace {

constexpr int kMostInvariantLanes = 64;  // of a left operand that a thread keeps across a loop
constexpr int kMostCopiedLanes = 8;      // of a vector that a thread holds for several uses
constexpr int kCostlyRow = 12;           // operations in a loop that find a row's address and mask

int lanes_a_thread(int bits, Layout layout) { return 1 << count_bits(register_bits(bits, layout)); }

// Four threads share a row, so each works out fewer rows' addresses, at the price of shorter requests to memory.
Layout in_few_rows(const Layouts& layouts, Dims dims, int axis) {
  const int along = dims.shift(axis), across = dims.shift(axis ^ 1);
  return layouts.run(0, 2, along + layouts.vector_bits, along + dims.bits(axis)) |
         layouts.run(2, 10, across, across + dims.bits(axis ^ 1));
}

class LayoutChooser {
 public:
  explicit LayoutChooser(Planning& planning)
      : planning_(planning), trace_(planning.trace), spreader_(planning), layouts_(planning.layouts_for(1)) {}

  void run() {
    settle_fixed_tiles();
    settle_left_operands();
    settle_other_operands();
    choose_vector();
    if (planning_.plan.role == Plan::Role::Producer) {
      for (AccessNode& access : planning_.accesses) {
        if (access.plan.ring >= 0) finish(access);
      }
    }
    settle_accessed_matrices();
    settle_other_matrices();
    for (AccessNode& access : planning_.accesses) {
      if (trace_[access.node].is_matrix()) finish(access);
    }
    settle_vectors();
    for (AccessNode& access : planning_.accesses) {
      if (!trace_[access.node].is_matrix()) finish(access);
    }
    record_fresh_tiles();
  }

 private:
  // The tile in registers that an access reads or writes, if there is one.
  [[nodiscard]] int tile_of(const AccessNode& access) const {
    const Node& node = trace_[access.node];
    if (!node.is(Operation::kStore)) return node.is(Operation::kLoad) ? access.node : kNoNode;
    for (const int operand : {node.operands[0], node.operands[2]}) {
      if (planning_.is_held(operand) && trace_[operand].has_shape_of(node)) return operand;
    }
    return kNoNode;
  }

  void settle_fixed_tiles() {
    for (int index = 0; index < trace_.size(); ++index) {
      const Node& node = trace_[index];
      const int hints = node.is(Operation::kLoad) ? node.detail : 0;
      const int column_bits = node.dims.bits(0);
      if (node.is(Operation::kProduct)) spreader_.settle(index, layouts_.accumulator(node.dims.bits(1), column_bits));
      if ((hints & for_dot) != 0)
        spreader_.settle(index, layouts_.left_operand(node.bits() - column_bits, column_bits));
      if ((hints & by_warp) != 0 || node.is(Operation::kByWarp)) spreader_.settle(index, layouts_.by_warp(node.bits()));
    }
  }

  // The tensor cores read a left operand of 16 bits from registers, which saves what is computed or often reused a trip
  // through shared memory. One that is multiplied as it was loaded is better off with the wider loads of that trip.
  void settle_left_operands() {
    for (int index = 0; index < trace_.size(); ++index) {
      const Node& product = trace_[index];
      if (!product.is(Operation::kProduct) || product.detail % 16 != 2 || !spreader_.is_open(product.operands[0]))
        continue;
      const Node& left = trace_[product.operands[0]];
      if (product.dims.bits(1) < 4 || product.dims.bits(0) < 3 || left.dims.extent[0] % 16 != 0) continue;
      const Layout sums = layouts_.accumulator(product.dims.bits(1), product.dims.bits(0));
      const Layout layout = layouts_.left_operand(sums, product.dims.bits(0), left.dims.bits(0));
      const bool is_reused = trace_.ptx.loops().repeats_apart(product.statement->block, left.statement->block);
      const bool is_computed = left.is_lanewise() || left.is(Operation::kAssign);
      if (is_reused ? lanes_a_thread(left.bits(), layout) <= kMostInvariantLanes
                    : is_computed && layouts_.copies_of(layout) == 0) {
        spreader_.settle(product.operands[0], layout);
      }
    }
  }

  // How many operations on vectors of a lane for each row lead to an access, inside its loop.
  [[nodiscard]] int steps_for_each_row(const AccessNode& access) const {
    const Node& tile = trace_[access.node];
    const int rows = tile.dims.extent[access.plan.axis ^ 1], depth = trace_.loop_depth(access.node);
    std::set<int> seen;
    int steps = 0;
    for (std::vector<int> waiting = {tile.operands[0], tile.operands[1]}; depth > 0 && !waiting.empty();) {
      const int index = waiting.back();
      waiting.pop_back();
      if (index == kNoNode || !seen.insert(index).second) continue;
      const Node& node = trace_[index];
      if (node.kind != Node::Kind::kOperation || trace_.loop_depth(index) < depth) continue;
      steps += static_cast<int>(node.is_lanewise() && !node.is_matrix() && node.bits() == log2_ceil(rows));
      waiting.insert(waiting.end(), node.operands.begin(), node.operands.end());
    }
    return steps;
  }

  [[nodiscard]] Layout operand_layout(const AccessNode& access) const {
    const Node& node = trace_[access.node];
    const Layouts own = planning_.layouts_for(access.plan.width);
    const bool is_copied = access.plan.ring >= 0 && planning_.plan.role == Plan::Role::Producer;
    const bool is_wide = (access.plan.width * node.bytes == 16 || is_copied) && node.dims.rank == 2 && node.is_matrix();
    if (is_copied && !is_wide && access.plan.axis == 0) return own.run(0, 10, own.vector_bits, node.bits());
    // A loop's first or last load has the site, and so the layout, of those inside it.
    const auto is_costly = [&](const AccessNode& other) {
      return other.plan.site == access.plan.site && steps_for_each_row(other) >= kCostlyRow;
    };
    if (is_copied && is_wide && std::ranges::any_of(planning_.accesses, is_costly)) {
      const Layout few_rows = in_few_rows(own, node.dims, access.plan.axis);
      if (own.copies_of(few_rows) == 0) return few_rows;
    }
    return is_wide ? own.in_rows(node.dims, access.plan.axis) : own.along(node.dims, access.plan.axis);
  }

  void settle_other_operands() {
    for (const AccessNode& access : planning_.accesses) {
      if (access.feeds_product) spreader_.settle(access.node, operand_layout(access));
    }
  }

  void choose_vector() {
    std::vector<AccessSize> sizes;
    for (const AccessNode& access : planning_.accesses) {
      const Node& node = trace_[access.node];
      const int tile = tile_of(access);
      if (node.is(Operation::kFetch) || access.plan.ring >= 0 ||
          (tile != kNoNode && !spreader_.is_open(tile) && node.is_matrix()))
        continue;
      const int lanes = std::accumulate(node.dims.extent, node.dims.extent + 4, 1, std::multiplies());
      const bool is_narrowed =
          access.plan.limit != AccessPlan::Limit::None && access.plan.limit != AccessPlan::Limit::Gather;
      sizes.push_back({lanes, node.bytes, is_narrowed ? access.plan.width : 16, trace_.loop_depth(access.node) > 0});
    }
    const int given = planning_.premises.vector;
    planning_.plan.vector = given != 0 ? given : vector_for(sizes, 32 * planning_.plan.warps);
    layouts_ = planning_.layouts_for(planning_.plan.vector);
  }

  // The accesses that are made most often choose first, and of those the adjacent ones.
  void settle_accessed_matrices() {
    std::vector<const AccessNode*> order;
    for (const AccessNode& access : planning_.accesses) order.push_back(&access);
    std::ranges::stable_sort(order, std::greater(), [&](const AccessNode* access) {
      return std::tuple(trace_[access->node].is(Operation::kLoad), trace_.loop_depth(access->node),
                        access->is_adjacent);
    });
    for (const AccessNode* access : order) {
      const Node& node = trace_[access->node];
      if (node.is_matrix()) spreader_.settle(tile_of(*access), layouts_.along(node.dims, access->plan.axis));
    }
  }

  // An outer product that is only summed along its rows gives each thread whole rows, so no sum crosses threads.
  void settle_other_matrices() {
    for (int index = 0; index < trace_.size(); ++index) {
      const Node& node = trace_[index];
      if (!spreader_.is_open(index) || !node.is_matrix()) continue;
      bool folds_rows = false;
      bool is_outer = node.dims.rank == 2 && node.dims.bits(1) >= layouts_.thread_bits - 1;
      for (const int member : spreader_.group_of(index)) {
        is_outer = is_outer && (trace_[member].is_lanewise() || trace_[member].is(Operation::kAssign));
        for (const int user : trace_[member].users)
          folds_rows = folds_rows || (trace_[user].is(Operation::kFold) && trace_[user].detail == node.dims.mask(0));
      }
      spreader_.settle(index, is_outer && folds_rows
                                  ? layouts_.by_column(layouts_.plain(node.dims.bits(1)), node.dims.bits(0))
                                  : layouts_.plain(node.bits()));
    }
  }

  // A layout from which each use finds its lanes in the thread's own registers or, if that takes too many, the layout
  // of the use that is made most often.
  [[nodiscard]] std::optional<Layout> demanded(int vector) const {
    std::vector<Demand> demands;
    for (const int member : spreader_.group_of(vector))
      demands.insert(demands.end(), spreader_.demands(member).begin(), spreader_.demands(member).end());
    if (demands.empty()) return {};
    std::ranges::stable_sort(demands, std::greater(), &Demand::loop_depth);
    const int bits = trace_[vector].bits();
    Layout layout = demands[0].layout;
    for (const Demand& demand : demands) {
      const Layout common = common_layout(layout, demand.layout);
      const int most = std::max({kMostCopiedLanes, lanes_a_thread(bits, layout), lanes_a_thread(bits, demand.layout)});
      if (lanes_a_thread(bits, common) <= most) layout = common;
    }
    return layout;
  }

  // From the last, since what a vector is made of comes before it.
  void settle_vectors() {
    for (int index = 0; index < trace_.size(); ++index) {
      const Node& node = trace_[index];
      if (node.is(Operation::kScan) || node.is(Operation::kRearrange) || node.is(Operation::kSlide) ||
          node.is(Operation::kAtomic))
        spreader_.settle(index, layouts_.plain(node.bits()));
    }
    for (const bool needs_demand : {true, false}) {
      for (int index = trace_.size() - 1; index >= 0; --index) {
        if (!spreader_.is_open(index)) continue;
        const std::optional<Layout> layout = demanded(index);
        if (layout || !needs_demand) spreader_.settle(index, layout.value_or(layouts_.plain(trace_[index].bits())));
      }
    }
  }

  // An access that its layout keeps narrow may need fewer tests.
  void finish(AccessNode& access) {
    const Node& node = trace_[access.node];
    AccessPlan& plan = access.plan;
    const int tile = tile_of(access);
    const bool is_copied = node.is(Operation::kFetch) || plan.ring >= 0;
    const Layout usual = is_copied ? operand_layout(access) : layouts_.along(node.dims, plan.axis);
    plan.layout = tile != kNoNode ? planning_.layouts[tile].value_or(usual) : usual;
    if (plan.ring >= 0 && planning_.plan.role == Plan::Role::Consumer) return;
    const bool is_as_held =
        planning_.is_held(node.operands[0]) || is_copied || (node.is(Operation::kLoad) && !node.is_matrix());
    const Layout accessed =
        is_as_held ? plan.layout : accessed_layout(layouts_, node.dims, plan.layout, plan.axis, node.bytes, plan.width);
    spreader_.demand_of_operands(access.node, accessed);
    const int adjacent = adjacent_lanes(node.dims, accessed, plan.axis);
    if ((plan.tests & ~kTestAxis) != 0 && adjacent < plan.width && !is_copied) {
      plan.limit = AccessPlan::Limit::None;
      choose_width(planning_, access, adjacent);
    }
  }

  // Whether the language gives the node its shape's home layout.
  [[nodiscard]] bool starts_at_home(int index) const {
    const Node& node = trace_[index];
    const auto decides = [&](int operand) { return planning_.is_held(operand) && trace_[operand].has_shape_of(node); };
    if (node.is(Operation::kAssign)) return !decides(node.operands[0]);
    if (node.is(Operation::kFresh)) return node.site() == 0;
    // A view of a tile that stays in its ring takes no registers.
    if (node.is(Operation::kMove) && !planning_.absent.empty() && planning_.absent[node.operands[0]]) return false;
    if (node.is(Operation::kRearrange) || node.is(Operation::kSlide) || node.is(Operation::kBroadcast)) return true;
    return (node.is_lanewise() || node.is(Operation::kScan) || node.is(Operation::kPair) ||
            node.is(Operation::kMove)) &&
           std::ranges::none_of(node.operands, [&](int operand) {
             return node.is_lanewise() ? decides(operand) : planning_.is_held(operand);
           });
  }

  // The tile that is made most often has its way.
  void record_fresh_tiles() {
    std::map<std::pair<int, std::vector<int>>, int> chosen;
    for (int index = 0; index < trace_.size(); ++index) {
      const Node& node = trace_[index];
      const int site = node.is(Operation::kFresh) ? node.site() : 0;
      if (!planning_.is_held(index) || (site == 0 && !starts_at_home(index))) continue;
      int& best = chosen.try_emplace({site, node.shape()}, index).first->second;
      if (trace_.loop_depth(index) > trace_.loop_depth(best)) best = index;
    }
    for (const auto& [key, index] : chosen) {
      const Layout layout = planning_.layouts[index].value_or(0);
      if (key.first != 0 || layout != layouts_.plain(trace_[index].bits()))
        planning_.plan.layouts.push_back({key.first, key.second, layout});
    }
  }

  Planning& planning_;
  const Trace& trace_;
  Spreader spreader_;
  Layouts layouts_;
};

}  // namespace

void choose_layouts(Planning& planning) { LayoutChooser(planning).run(); }

}  // namespace tegula::detail
