#include "ptx/hoisting.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "ptx/ptx.hpp"

namespace tegula::detail {
namespace {

bool is_named(const Statement& statement, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, statement.name()) != 0;
}

bool is_pure(const Statement& statement) {
  if (statement.assembly >= 0 || !statement.guard.empty() || statement.opcode.find(".cc") != kAbsent) return false;
  return statement.opcode.starts_with("ld.param") ||
         is_named(statement,
                  {"add", "sub", "mul", "mad", "div", "rem",  "neg", "abs",  "min",  "max", "and",  "or", "xor",
                   "not", "shl", "shr", "bfe", "bfi", "popc", "clz", "setp", "selp", "cvt", "cvta", "mov"});
}

std::vector<std::string_view> sources_of(const Statement& statement) {
  std::vector<std::string_view> names = registers_in(statement.text);
  names.erase(names.begin(), names.begin() + std::ssize(statement.results()));
  return names;
}

class Hoister {
 public:
  explicit Hoister(std::string_view text) : text_(text), ptx_(text) {
    for (const Statement& statement : ptx_.statements()) {
      blocks_[statement.block].push_back(&statement);
      if (statement.opcode == "tg.load") loops_.insert(innermost(statement.block));
      if (statement.opcode == "tg.unaligned" || statement.opcode == "tg.ragged") rare_.insert(statement.block);
    }
    loops_.erase(-1);
  }

  std::string run() {
    for (const int loop : loops_) hoist_from(loop);
    std::string result;
    const char* copied = text_.data();
    for (const auto& [at, edit] : edits_) {
      result.append(copied, at).append(edit.inserted);
      copied = at + edit.removed;
    }
    return result.append(copied, text_.data() + text_.size());
  }

 private:
  struct Edit {
    std::string inserted;
    std::size_t removed = 0;
  };

  [[nodiscard]] int innermost(int block) const {
    return ptx_.loops().depth(block) == 0 ? -1 : ptx_.loops().around(block).back();
  }
  [[nodiscard]] bool is_in(int loop, int block) const {
    return std::ranges::count(ptx_.loops().around(block), loop) != 0;
  }

  // In an order in which each follows what it reads.
  [[nodiscard]] std::vector<const Statement*> invariants_of(int loop) const {
    std::vector<const Statement*> found;
    std::set<const Statement*> known;
    const auto is_ready = [&](const Statement* definition) {
      return !is_in(loop, definition->block) || known.contains(definition);
    };
    for (std::size_t before = 1; before != found.size();) {
      before = found.size();
      for (const Statement& each : ptx_.statements()) {
        if (innermost(each.block) != loop || rare_.contains(each.block) || known.contains(&each) || !is_pure(each))
          continue;
        const auto is_own = [&](std::string_view name) { return ptx_.definitions(each, name).size() == 1; };
        const auto is_fixed = [&](std::string_view name) {
          return !name.starts_with("%clock") && std::ranges::all_of(ptx_.definitions(each, name), is_ready);
        };
        if (each.results().empty() || !std::ranges::all_of(each.results(), is_own) ||
            !std::ranges::all_of(sources_of(each), is_fixed))
          continue;
        found.push_back(&each);
        known.insert(&each);
      }
    }
    return found;
  }

  // A cheap step from one register is not worth a register of its own, unless something dearer is made of it.
  [[nodiscard]] std::vector<const Statement*> worth_hoisting(std::vector<const Statement*> invariants) const {
    std::set<const Statement*> wanted;
    for (auto each = invariants.rbegin(); each != invariants.rend(); ++each) {
      const std::vector<std::string_view> sources = sources_of(**each);
      if (sources.size() < 2 && !is_named(**each, {"div", "rem"}) && !wanted.contains(*each)) continue;
      wanted.insert(*each);
      for (const std::string_view name : sources) {
        for (const Statement* definition : ptx_.definitions(**each, name)) wanted.insert(definition);
      }
    }
    std::erase_if(invariants, [&](const Statement* each) { return !wanted.contains(each); });
    return invariants;
  }

  // The end of each block from which the loop is entered. Empty if one has no statement to show where it is.
  [[nodiscard]] std::vector<const char*> entrances_of(int loop) const {
    std::vector<const char*> places;
    const BlockGraph& graph = ptx_.loops().successors();
    for (int block = 0; block < std::ssize(graph); ++block) {
      if (is_in(loop, block) || std::ranges::none_of(graph[block], [&](int next) { return is_in(loop, next); }))
        continue;
      if (!blocks_.contains(block)) return {};
      const Statement& last = *blocks_.at(block).back();
      const auto end = static_cast<std::size_t>(last.text.data() - text_.data()) + last.text.size();
      places.push_back(last.name() == "bra" ? last.text.data() : text_.data() + text_.find('\n', end) + 1);
    }
    return places;
  }

  void hoist_from(int loop) {
    const std::vector<const char*> entrances = entrances_of(loop);
    if (entrances.empty()) return;
    std::string hoisted;
    for (const Statement* each : worth_hoisting(invariants_of(loop))) {
      hoisted += text_of("\t{};\n", each->text);
      edits_[each->text.data()].removed = each->text.size() + 1;
    }
    for (const char* entrance : entrances) edits_[entrance].inserted += hoisted;
  }

  std::string_view text_;
  Ptx ptx_;
  std::map<int, std::vector<const Statement*>> blocks_;
  std::set<int> loops_;  // That have loads.
  std::set<int> rare_;   // The blocks that start an access's slow way.
  std::map<const char*, Edit> edits_;
};

}  // namespace

std::string with_invariants_hoisted(std::string_view ptx) { return Hoister(ptx).run(); }

}  // namespace tegula::detail
