#include "compile/plain_accesses.hpp"

#include <algorithm>
#include <set>

#include "ptx/reach.hpp"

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

const Statement* first_inside_map(const Ptx& ptx, const StatementTest& test) {
  return first_reached(ptx, ptx.all("tg.map_begins"), "tg.map_ends", test);
}

bool is_atomic(const Statement& each) { return each.assembly >= 0 && (each.name() == "atom" || each.name() == "red"); }

}  // namespace

const Statement* plain_store(const Ptx& ptx) {
  const auto found = std::ranges::find_if(ptx.statements(), [](const Statement& each) {
    return each.assembly < 0 && (each.opcode.starts_with("st.global") || each.opcode.starts_with("st.volatile.global"));
  });
  return found != ptx.statements().end() ? &*found : nullptr;
}

const Statement* plain_read_inside_map(const Ptx& ptx) {
  return first_inside_map(ptx, [&](const Statement& each) {
    const bool reads = each.opcode.starts_with("ld.global") || each.opcode.starts_with("ldu.global");
    return reads && each.assembly < 0 && !reads_a_table(ptx, each);
  });
}

const Statement* joint_access_inside_map(const Ptx& ptx) {
  return first_inside_map(ptx, [](const Statement& each) {
    return is_atomic(each) || each.opcode == "tg.store" || each.opcode == "tg.load_for_all" ||
           (each.opcode == "tg.load" && each.number(2) > 1);
  });
}

const Statement* write_before_await(const Ptx& ptx) {
  if (!ptx.has("tg.await")) return nullptr;
  return first_reached(ptx, ptx.all("tg.starts_early"), "tg.await", [](const Statement& each) {
    return each.opcode == "tg.store" || (is_atomic(each) && each.opcode.find(".shared") == std::string_view::npos);
  });
}

}  // namespace tegula::detail
