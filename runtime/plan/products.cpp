#include <algorithm>
#include <set>

#include "plan/passes.hpp"

namespace tegula::detail {
namespace {

// A fused product is made at its sum, so its operands must last until then.
bool is_only_added(const Trace& trace, int product) {
  const std::vector<int>& users = trace[product].users;
  if (users.size() != 1 || !trace[users[0]].is(Operation::kFuse) || trace[users[0]].operands[1] != product)
    return false;
  if (trace[users[0]].statement->block != trace[product].statement->block) return false;
  return std::none_of(&trace[product], &trace[std::max(product, users[0])], [](const Node& between) {
    return between.is(Operation::kRelease) || between.is(Operation::kGiveBack);
  });
}

}  // namespace

void find_products(Planning& planning) {
  const Trace& trace = planning.trace;
  std::set<int> fused;
  std::set<int> apart = {0};
  for (int node = 0; node < trace.size(); ++node) {
    if (!trace[node].is(Operation::kProduct)) continue;
    planning.plan.products = true;
    (is_only_added(trace, node) ? fused : apart).insert(trace[node].site());
  }
  std::ranges::set_difference(fused, apart, std::back_inserter(planning.plan.fused_products));
  planning.plan.whole_rounds = !trace.ptx.has("tg.broken_round");
}

}  // namespace tegula::detail
