#include <algorithm>
#include <map>
#include <set>

#include "plan/passes.hpp"

namespace tegula::detail {
namespace {

// A fused product is made at its sum, so its operands must last until then.
bool is_only_added(const Trace& trace, int product) {
  const std::vector<int>& users = trace[product].users;
  if (trace[product].operands[2] != kNoNode || users.size() != 1 || !trace[users[0]].is(Operation::kFuse) ||
      trace[users[0]].operands[1] != product)
    return false;
  if (trace[users[0]].statement->block != trace[product].statement->block) return false;
  return std::none_of(&trace[product], &trace[std::max(product, users[0])], [](const Node& between) {
    return between.is(Operation::kRelease) || between.is(Operation::kGiveBack);
  });
}

// Such a tile changes with each turn of the loop, so no compiler can move it out.
bool follows_from_a_product(const Trace& trace, int tile, int block) {
  std::set<int> seen;
  for (std::vector<int> waiting = {tile}; !waiting.empty();) {
    const int index = waiting.back();
    waiting.pop_back();
    if (index == kNoNode || !seen.insert(index).second) continue;
    const Node& node = trace[index];
    if (node.statement == nullptr || trace.ptx.loops().repeats_apart(block, node.statement->block)) continue;
    if (node.is(Operation::kProduct)) return true;
    waiting.insert(waiting.end(), node.operands.begin() + static_cast<int>(node.is(Operation::kAssign)),
                   node.operands.end());
  }
  return false;
}

// Whether the left operand is made in this turn of the loop, with no branch or other product between it and its own.
bool has_fresh_operand(const Trace& trace, int product) {
  const int left = trace[product].operands[0], block = trace[product].statement->block;
  if (left == kNoNode || left > product || !trace[left].is_lanewise() || trace[left].statement->block != block)
    return false;
  return std::none_of(&trace[left], &trace[product], [](const Node& node) { return node.is(Operation::kProduct); }) &&
         follows_from_a_product(trace, left, block);
}

// The sites all of whose products pass the test.
std::vector<int> sites_where(const Trace& trace, bool (*test)(const Trace&, int)) {
  std::set<int> passing;
  std::set<int> failing = {0};
  for (int node = 0; node < trace.size(); ++node) {
    if (trace[node].is(Operation::kProduct)) (test(trace, node) ? passing : failing).insert(trace[node].site());
  }
  std::vector<int> sites;
  std::ranges::set_difference(passing, failing, std::back_inserter(sites));
  return sites;
}

bool is_in_flight(const Trace& trace, const Node& node) {
  return node.is(Operation::kProduct) &&
         std::ranges::any_of(node.users, [&](int user) { return trace[user].is(Operation::kFinish); });
}

// Across a branch it is taken to be none.
std::map<int, int> count_followers(const Trace& trace) {
  std::map<int, int> least;
  for (const Node& finish : trace.nodes) {
    if (!finish.is(Operation::kFinish)) continue;
    const Node& product = trace[finish.operands[0]];
    if (!product.is(Operation::kProduct)) return {};
    const bool is_straight = product.statement->block == finish.statement->block && &product < &finish;
    const auto count =
        static_cast<int>(!is_straight ? 0 : std::count_if(&product + 1, &finish, [&](const Node& between) {
          return is_in_flight(trace, between);
        }));
    int& kept = least.try_emplace(product.site(), count).first->second;
    kept = std::min(kept, count);
  }
  std::erase_if(least, [](const auto& each) { return each.first == 0 || each.second == 0; });
  return least;
}

std::vector<int> odd_widths(const Trace& trace) {
  constexpr int kWidest = 256;
  std::set<int> widths;
  for (const Node& node : trace.nodes) {
    const int columns = (node.dims.extent[0] + 7) / 8 * 8 % kWidest;
    if (node.is(Operation::kProduct) && (columns & (columns - 1)) != 0) widths.insert(columns);
  }
  return {widths.begin(), widths.end()};
}

// Warps cover a power of two of rows, and of columns if they divide those.
bool can_trim_padding(const Planning& planning) {
  const auto is_padded = [](const Node& node, int back) { return node.dims.extent[back] != 1 << node.dims.bits(back); };
  const auto reads_padding = [&](const Node& node) {
    const Layout sums = planning.layouts_for(1).accumulator(node.dims.bits(1), node.dims.bits(0));
    const bool divides_columns = threads_on(sums, node.dims.mask(0)) >> kWarpBits != 0;
    return node.is(Operation::kProduct) && (is_padded(node, 1) || (is_padded(node, 0) && divides_columns));
  };
  const auto has_padding = [&](const Node& node) {
    return node.dims.rank > 1 && (is_padded(node, 0) || is_padded(node, 1));
  };
  return std::ranges::any_of(planning.trace.nodes, has_padding) &&
         std::ranges::none_of(planning.trace.nodes, reads_padding);
}

}  // namespace

void find_products(Planning& planning) {
  const Trace& trace = planning.trace;
  planning.plan.products =
      std::ranges::any_of(trace.nodes, [](const Node& node) { return node.is(Operation::kProduct); });
  planning.plan.chains_products = !planning.premises.hopper && std::ranges::any_of(trace.nodes, [&](const Node& node) {
    return node.is(Operation::kProduct) && follows_from_a_product(trace, node.operands[0], node.statement->block);
  });
  planning.plan.fused_products = sites_where(trace, is_only_added);
  planning.plan.fresh_operands = sites_where(trace, has_fresh_operand);
  if (planning.premises.hopper) planning.plan.product_widths = odd_widths(trace);
  planning.plan.trims_padding = can_trim_padding(planning);
  planning.plan.followers = count_followers(trace);
  planning.plan.whole_rounds = !trace.ptx.has("tg.broken_round");
}

}  // namespace tegula::detail
