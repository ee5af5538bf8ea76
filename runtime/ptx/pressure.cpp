#include "ptx/pressure.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tegula::detail {
namespace {

using Live = std::set<int>;

struct Effect {
  std::vector<int> sets;
  std::vector<int> reads;
};

// In halves of a word, since 16-bit registers are mostly kept in pairs. Predicates have registers of their own.
int halves_in(std::string_view name) {
  if (name.size() < 3 || name.find_first_of("0123456789") == std::string_view::npos) return 0;
  if (name.starts_with("%rd") || name.starts_with("%fd")) return 4;
  if (name.starts_with("%rs")) return 1;
  return name[1] == 'r' || name[1] == 'f' ? 2 : 0;
}

class Pressure {
 public:
  explicit Pressure(const Ptx& ptx) : loops_(ptx.loops()), blocks_(loops_.successors().size()) {
    for (const Statement& statement : ptx.statements()) {
      if (statement.is_marker()) continue;
      const std::vector<std::string_view> results = statement.results();
      // A constant is made again where it is needed.
      if (statement.name() == "mov" && results.size() == 1 && registers_in(statement.text).size() == 1 &&
          ptx.definitions(statement, results[0]).size() == 1) {
        halves_[number_of(results[0])] = 0;
      }
      Effect& effect = blocks_[statement.block].emplace_back();
      const bool keeps_old = !statement.guard.empty() || statement.name() == "wgmma";
      for (std::size_t i = 0; i < statement.operands.size(); ++i) {
        std::vector<int>& list = i == 0 && !results.empty() && !keeps_old ? effect.sets : effect.reads;
        for (const std::string_view name : registers_in(statement.operands[i])) list.push_back(number_of(name));
      }
    }
    // What nothing sets, as the sums of a product that starts from none, is live only from its first use.
    std::vector<bool> is_set(halves_.size());
    for (std::vector<Effect>& block : blocks_) {
      for (Effect& effect : block) {
        for (const int each : effect.sets) is_set[each] = true;
      }
    }
    for (std::vector<Effect>& block : blocks_) {
      for (Effect& effect : block) {
        for (const int each : effect.reads) {
          if (!is_set[each]) effect.sets.push_back(each);
        }
        std::erase_if(effect.reads, [&](int each) { return !is_set[each]; });
        for (const int each : effect.sets) is_set[each] = true;
      }
    }
  }

  RegisterPressure run() {
    std::vector<Live> at_start(blocks_.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t block = blocks_.size(); block-- > 0;) {
        Live live;
        for (const int next : loops_.successors()[block]) live.insert(at_start[next].begin(), at_start[next].end());
        const int most = walk_back(blocks_[block], live);
        int& kept = loops_.depth(static_cast<int>(block)) > 0 ? in_loops_ : elsewhere_;
        kept = std::max(kept, most);
        changed = changed || live.size() != at_start[block].size();
        at_start[block] = std::move(live);
      }
    }
    return {(in_loops_ + 1) / 2, (std::max(in_loops_, elsewhere_) + 1) / 2};
  }

 private:
  int number_of(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(halves_.size()));
    if (is_new) halves_.push_back(halves_in(name));
    return entry->second;
  }

  int walk_back(const std::vector<Effect>& block, Live& live) {
    int total = 0;
    int most = 0;
    for (const int each : live) total += halves_[each];
    for (auto effect = block.rbegin(); effect != block.rend(); ++effect) {
      for (const int each : effect->sets) total -= live.erase(each) != 0 ? halves_[each] : 0;
      for (const int each : effect->reads) total += live.insert(each).second ? halves_[each] : 0;
      most = std::max(most, total);
    }
    return most;
  }

  const Loops& loops_;
  std::vector<std::vector<Effect>> blocks_;
  std::map<std::string_view, int> numbers_;
  std::vector<int> halves_;
  int in_loops_ = 0;
  int elsewhere_ = 0;
};

}  // namespace

RegisterPressure register_pressure(const Ptx& ptx) { return Pressure(ptx).run(); }

}  // namespace tegula::detail
