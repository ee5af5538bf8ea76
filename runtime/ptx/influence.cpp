#include "ptx/influence.hpp"

#include <algorithm>
#include <utility>

namespace tegula::detail {
namespace {

bool is_jump(const Statement& each) { return each.assembly < 0 && (each.name() == "bra" || each.name() == "ret"); }

bool has_effect(const Statement& each) {
  if (each.is_marker() || is_jump(each)) return false;
  return each.assembly >= 0 || each.results().empty() || each.name() == "atom" || each.name() == "call" ||
         each.name().starts_with("bar") || each.opcode.find(".sync") != std::string_view::npos;
}

// For each block, whether each block is on all its paths to the end. With no such path, all are.
std::vector<std::vector<bool>> post_dominators(const BlockGraph& next) {
  std::vector<std::vector<bool>> after(next.size(), std::vector<bool>(next.size(), true));
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t block = next.size(); block-- > 0;) {
      for (std::size_t other = 0; other < next.size(); ++other) {
        const auto lacks = [&](int following) { return !after[following][other]; };
        if (other == block || !after[block][other] || !(next[block].empty() || std::ranges::any_of(next[block], lacks)))
          continue;
        after[block][other] = false;
        changed = true;
      }
    }
  }
  return after;
}

class Influence {
 public:
  explicit Influence(const Ptx& ptx) : ptx_(ptx), after_(post_dominators(ptx.loops().successors())) {
    std::set<int> busy_loops;
    for (const Statement& each : ptx.statements()) {
      if (is_jump(each) && !each.guard.empty()) branches_.push_back(&each);
      if (!has_effect(each)) continue;
      effects_.push_back(&each);
      for (const int loop : ptx.loops().around(each.block)) busy_loops.insert(loop);
    }
    for (const Statement& each : ptx.statements()) {
      const std::vector<int>& loops = ptx.loops().around(each.block);
      if (!is_jump(each) || loops.empty() || busy_loops.contains(loops.back())) continue;
      (never_ends(each.block) ? effects_ : idle_).push_back(&each);
    }
  }

  [[nodiscard]] bool includes(const std::set<std::string_view>& registers) const {
    return reaches(effects_, registers, true) || reaches(idle_, registers, false);
  }

 private:
  [[nodiscard]] bool never_ends(int block) const { return std::ranges::count(after_[block], false) == 0; }

  [[nodiscard]] bool decides(const Statement& branch, int block) const {
    const auto leads = [&](int following) {
      return after_[following][block] && (!never_ends(following) || never_ends(block));
    };
    const bool is_certain = after_[branch.block][block] && branch.block != block && !never_ends(block);
    return !is_certain && std::ranges::any_of(ptx_.loops().successors()[branch.block], leads);
  }

  [[nodiscard]] bool reaches(std::vector<const Statement*> waiting, const std::set<std::string_view>& registers,
                             bool through_branches) const {
    std::set<const Statement*> seen;
    std::set<int> blocks;
    while (!waiting.empty()) {
      const Statement& each = *waiting.back();
      waiting.pop_back();
      if (!seen.insert(&each).second) continue;
      for (const std::string_view name : registers_in(each.text)) {
        if (registers.contains(name)) return true;
        std::ranges::copy(ptx_.definitions(each, name), std::back_inserter(waiting));
      }
      if (!through_branches || !blocks.insert(each.block).second) continue;
      std::ranges::copy_if(branches_, std::back_inserter(waiting),
                           [&](const Statement* branch) { return decides(*branch, each.block); });
    }
    return false;
  }

  const Ptx& ptx_;
  std::vector<std::vector<bool>> after_;
  std::vector<const Statement*> branches_, effects_;
  std::vector<const Statement*> idle_;  // The branches of loops that have no effect, and may be waiting.
};

}  // namespace

bool has_influence(const Ptx& ptx, const std::set<std::string_view>& registers) {
  // The graph of blocks has no edges for these.
  const auto hides_a_path = [](const Statement& each) {
    return each.name() == "brx" || each.name() == "exit" || (each.name() == "ret" && !each.guard.empty());
  };
  return std::ranges::any_of(ptx.statements(), hides_a_path) || Influence(ptx).includes(registers);
}

}  // namespace tegula::detail
