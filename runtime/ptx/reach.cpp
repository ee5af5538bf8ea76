#include "ptx/reach.hpp"

#include <algorithm>
#include <set>

namespace tegula::detail {

const Statement* first_reached(const Ptx& ptx, std::vector<const Statement*> waiting, std::string_view end,
                               const StatementTest& test) {
  const std::vector<Statement>& all = ptx.statements();
  for (std::set<int> entered; !waiting.empty();) {
    const int block = waiting.back()->block;
    auto each = all.begin() + (waiting.back() - all.data());
    waiting.pop_back();
    for (; each != all.end() && each->block == block && each->opcode != end; ++each) {
      if (test(*each)) return &*each;
    }
    if (each != all.end() && each->block == block) continue;
    for (std::vector<int> ahead = ptx.loops().successors()[block]; !ahead.empty();) {
      const int next = ahead.back();
      ahead.pop_back();
      if (!entered.insert(next).second) continue;
      const auto first = std::ranges::lower_bound(all, next, {}, &Statement::block);
      if (first != all.end() && first->block == next) {
        waiting.push_back(&*first);
      } else {
        std::ranges::copy(ptx.loops().successors()[next], std::back_inserter(ahead));
      }
    }
  }
  return nullptr;
}

}  // namespace tegula::detail
