#include "plan/lifetimes.hpp"

#include <algorithm>
#include <set>

namespace tegula::detail {
namespace {

// The operations in the order of control: an edge leads from each to those that may come next.
class OperationFlow {
 public:
  explicit OperationFlow(const Trace& trace) : operations_(trace.size()) {
    const BlockGraph& blocks = trace.ptx.loops().successors();
    next_.resize(operations_ + blocks.size());
    std::vector<int> last(blocks.size());
    for (std::size_t block = 0; block < blocks.size(); ++block) last[block] = operations_ + static_cast<int>(block);
    for (int node = 0; node < operations_ && trace[node].kind == Node::Kind::kOperation; ++node) {
      next_[std::exchange(last[trace[node].statement->block], node)].push_back(node);
    }
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      for (const int following : blocks[block]) next_[last[block]].push_back(operations_ + following);
    }
  }

  /// What may run after `from`, before `stop` next does.
  [[nodiscard]] std::vector<bool> after(int from, int stop) const {
    std::vector<bool> seen(next_.size());
    for (std::vector<int> waiting = next_[from]; !waiting.empty();) {
      const int point = waiting.back();
      waiting.pop_back();
      if (point == stop || seen[point]) continue;
      seen[point] = true;
      waiting.insert(waiting.end(), next_[point].begin(), next_[point].end());
    }
    return seen;
  }

 private:
  int operations_;
  BlockGraph next_;  // The operations, and then the start of each block.
};

// A fused product reads its operands at its sum, and one in flight until it is finished.
std::vector<int> uses_of(const Trace& trace, int tile) {
  std::vector<int> uses;
  for (const int view : views_of(trace, tile)) {
    for (const int user : trace[view].users) {
      uses.push_back(user);
      if (!trace[user].is(Operation::kProduct)) continue;
      std::ranges::copy_if(trace[user].users, std::back_inserter(uses), [&](int sum) {
        return trace[sum].is(Operation::kFinish) || (trace[sum].is(Operation::kFuse) && trace[sum].operands[1] == user);
      });
    }
  }
  return uses;
}

}  // namespace

std::vector<int> views_of(const Trace& trace, int tile) {
  std::vector<int> views = {tile};
  for (std::size_t i = 0; i < views.size(); ++i) {  // It grows.
    for (const int user : trace[views[i]].users) {
      const bool is_view = trace[user].is(Operation::kMove) || trace[user].kind == Node::Kind::kChoice;
      if (is_view && std::ranges::count(views, user) == 0) views.push_back(user);
    }
  }
  return views;
}

bool is_used_once(const Trace& trace, int tile) {
  int products = 0;
  for (const int view : views_of(trace, tile)) {
    for (const int index : trace[view].users) {
      const Node& user = trace[index];
      if (user.is(Operation::kMove)) continue;
      if (!user.is(Operation::kProduct) || user.operands[2] == view) return false;
      if (trace.ptx.loops().repeats_apart(user.statement->block, trace[tile].statement->block)) return false;
      ++products;
    }
  }
  return products == 1;
}

std::optional<int> most_in_use(const Trace& trace, const std::vector<int>& loads) {
  if (loads.size() == 1) return 1;
  const OperationFlow flow(trace);
  int most = 1;
  for (const int load : loads) {
    const std::vector<bool> later = flow.after(load, load);
    const std::vector<int> uses = uses_of(trace, load);
    int count = 1;
    for (const int other : loads) {
      if (!later[other]) continue;
      const std::vector<bool> beyond = flow.after(other, load);
      if (std::ranges::none_of(uses, [&](int use) { return beyond[use]; })) continue;
      if (beyond[other]) return {};
      ++count;
    }
    most = std::max(most, count);
  }
  return most;
}

}  // namespace tegula::detail
