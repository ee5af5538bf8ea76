#include "compile/map_accesses.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

std::vector<std::string_view> wide_registers_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (auto at = text.find("%rd"); at != kAbsent; at = text.find("%rd", at + 1)) {
    names.push_back(text.substr(at, text.find_first_not_of("0123456789", at + 3) - at));
  }
  return names;
}

// Whether the address, in brackets, is a variable's name or was made from one by sums.
bool is_in_a_table(std::string_view ptx, std::string_view address) {
  std::vector<std::string_view> ahead = wide_registers_in(address);
  if (ahead.empty()) return true;
  for (std::set<std::string_view> seen; !ahead.empty();) {
    const std::string_view name = ahead.back();
    ahead.pop_back();
    if (!seen.insert(name).second) continue;
    for (const std::string_view operation : {"mov.u64", "add.s64", "cvta.global.u64", "cvta.to.global.u64"}) {
      const std::string start = text_of("{} \t{}, ", operation, name);
      for (auto at = ptx.find(start); at != kAbsent; at = ptx.find(start, at + 1)) {
        const std::string_view rest = ptx.substr(at + start.size()), operands = rest.substr(0, rest.find(';'));
        if (operands.find_first_of("%-0123456789") != 0) return true;
        for (const std::string_view each : wide_registers_in(operands)) ahead.push_back(each);
      }
    }
  }
  return false;
}

// Of a `.loc`, with an empty file if that is the language's own.
FileLine users_line(std::string_view ptx, std::string_view location) {
  const std::string start = text_of(".file\t{} \"", take_number(location));
  const std::size_t at = ptx.find(start);
  if (at == kAbsent) return {};
  const std::string_view rest = ptx.substr(at + start.size()), file = rest.substr(0, rest.find('"'));
  if (file.find("tegula/dsl/") != kAbsent) return {};
  return {std::string(file), static_cast<int>(take_number(location))};
}

}  // namespace

std::optional<FileLine> read_inside_map(std::string_view ptx) {
  if (ptx.find("// tg.map_begins") == kAbsent) return {};
  std::vector<std::string_view> locations;
  bool inside = false;
  for (std::string_view line : split_text(ptx, '\n')) {
    line = trimmed(line);
    if (line.starts_with("// tg.map_")) inside = line.ends_with("begins");
    if (line.starts_with(".loc\t")) locations.push_back(line.substr(4));
    const std::size_t bracket = line.find('[');
    if (!inside || bracket == kAbsent || (line.find("ld.global") == kAbsent && line.find("ldu.global") == kAbsent))
      continue;
    // Each function numbers its own registers.
    const auto at = static_cast<std::size_t>(line.data() - ptx.data());
    const std::size_t begin = std::min(ptx.rfind("\n{\n", at), at);
    if (is_in_a_table(ptx.substr(begin, ptx.find("\n}\n", at) - begin), line.substr(bracket, line.find(']') - bracket)))
      continue;
    FileLine place;
    for (; place.file.empty() && !locations.empty(); locations.pop_back()) place = users_line(ptx, locations.back());
    return place;
  }
  return {};
}

}  // namespace tegula::detail
