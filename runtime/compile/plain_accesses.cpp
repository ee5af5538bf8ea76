#include "compile/plain_accesses.hpp"

#include <algorithm>
#include <set>

namespace tegula::detail {
namespace {

// Whether the address is a variable's name, or was made from one by sums.
bool reads_a_table(const Ptx& ptx, const Statement& load) {
  std::vector<std::string_view> ahead = registers_in(load.operand(1));
  if (ahead.empty()) return true;
  for (std::set<std::string_view> seen; !ahead.empty();) {
    const std::string_view name = ahead.back();
    ahead.pop_back();
    if (!seen.insert(name).second) continue;
    for (const Statement* step : ptx.definitions(load, name)) {
      if (step->name() != "mov" && step->name() != "add" && step->name() != "cvta") continue;
      if (step->operand(1).find_first_of("%-{0123456789") != 0) return true;
      std::ranges::copy(registers_in(step->text), std::back_inserter(ahead));
    }
  }
  return false;
}

}  // namespace

const Statement* plain_store(const Ptx& ptx) {
  const auto found = std::ranges::find_if(ptx.statements(), [](const Statement& each) {
    return each.assembly < 0 && (each.opcode.starts_with("st.global") || each.opcode.starts_with("st.volatile.global"));
  });
  return found != ptx.statements().end() ? &*found : nullptr;
}

const Statement* read_inside_map(const Ptx& ptx) {
  bool inside = false;
  for (const Statement& each : ptx.statements()) {
    if (each.opcode.starts_with("tg.map_")) inside = each.opcode == "tg.map_begins";
    const bool reads = each.opcode.starts_with("ld.global") || each.opcode.starts_with("ldu.global");
    if (inside && reads && !reads_a_table(ptx, each)) return &each;
  }
  return nullptr;
}

}  // namespace tegula::detail
