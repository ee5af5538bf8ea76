#include "ptx/loops.hpp"

#include <algorithm>
#include <utility>

namespace tegula::detail {
namespace {

constexpr int kDeepestLoop = 16;

// Appends the blocks that `root` reaches and that are not yet seen, each after all that it leads to.
void walk(const BlockGraph& graph, int root, std::vector<bool>& seen, std::vector<int>& order) {
  if (seen[root]) return;
  seen[root] = true;
  std::vector<std::pair<int, std::size_t>> path{{root, 0}};
  while (!path.empty()) {
    const int block = path.back().first;
    const std::size_t edge = path.back().second++;
    if (edge == graph[block].size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const int next = graph[block][edge]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
}

// The strongly connected components that have a cycle, each starting with a block by which it is entered. A branch
// backwards proves nothing: cold blocks are placed last and jump back.
std::vector<std::vector<int>> cycles_of(const BlockGraph& graph) {
  const int count = static_cast<int>(graph.size());
  BlockGraph reversed(count);
  std::vector<bool> seen(count);
  std::vector<int> order;
  for (int block = 0; block < count; ++block) {
    walk(graph, block, seen, order);
    for (const int next : graph[block]) reversed[next].push_back(block);
  }
  seen.assign(count, false);
  std::vector<std::vector<int>> cycles;
  for (auto root = order.rbegin(); root != order.rend(); ++root) {
    std::vector<int> component;
    walk(reversed, *root, seen, component);
    std::ranges::reverse(component);
    if (component.size() > 1 || (component.size() == 1 && std::ranges::count(graph[*root], *root) != 0)) {
      cycles.push_back(std::move(component));
    }
  }
  return cycles;
}

}  // namespace

// Cutting the edges from a loop back to its first block leaves the loops within it.
Loops::Loops(BlockGraph successors) : successors_(std::move(successors)), nests_(successors_.size()) {
  BlockGraph graph = successors_;
  for (int depth = 0; depth < kDeepestLoop; ++depth) {
    const std::vector<std::vector<int>> cycles = cycles_of(graph);
    if (cycles.empty()) break;
    for (const std::vector<int>& cycle : cycles) {
      for (const int block : cycle) {
        nests_[block].push_back(cycle.front());
        std::erase(graph[block], cycle.front());
      }
    }
  }
}

bool Loops::repeats_apart(int inner, int outer) const {
  return depth(inner) != 0 && std::ranges::count(around(outer), around(inner).back()) == 0;
}

}  // namespace tegula::detail
