#include "compile/markers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <set>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// The text after each occurrence of `marker`.
std::vector<std::string_view> after_each(std::string_view text, std::string_view marker) {
  std::vector<std::string_view> found;
  for (auto at = text.find(marker); at != kAbsent; at = text.find(marker, at + 1)) {
    found.push_back(text.substr(at + marker.size()));
  }
  return found;
}

std::size_t take_size(std::string_view& text) { return static_cast<std::size_t>(std::max(0LL, take_number(text))); }

// The largest number that ptxas printed before `words`.
std::size_t reported(std::string_view log, std::string_view words) {
  std::size_t largest = 0;
  for (auto at = log.find(words); at != kAbsent; at = log.find(words, at + 1)) {
    const std::string_view before = log.substr(0, at);
    std::string_view digits = before.substr(before.find_last_not_of("0123456789") + 1);
    largest = std::max(largest, take_size(digits));
  }
  return largest;
}

std::vector<std::string> macros_after(std::string_view ptx, std::string_view marker) {
  std::set<std::string> macros;
  for (const std::string_view rest : after_each(ptx, marker)) {
    macros.emplace(rest.substr(0, rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")));
  }
  return {macros.begin(), macros.end()};
}

std::string file_named(std::string_view ptx, long long number) {
  for (std::string_view rest : after_each(ptx, ".file")) {
    if (take_number(rest) != number) continue;
    rest.remove_prefix(std::min(rest.size(), rest.find('"') + 1));
    return std::string(rest.substr(0, rest.find('"')));
  }
  return "";
}

}  // namespace

std::vector<Parameter> reported_parameters(std::string_view compiled, const std::vector<std::string>& names) {
  std::vector<Parameter> parameters(names.size());
  for (std::string_view rest : after_each(compiled, "// tg.parameter ")) {
    const long long index = take_number(rest);
    std::array<std::size_t, 8> fields{};
    for (std::size_t& field : fields) field = take_size(rest);
    if (index < 0 || static_cast<std::size_t>(index) >= names.size()) continue;
    Parameter& parameter = parameters[static_cast<std::size_t>(index)];
    parameter = {names[static_cast<std::size_t>(index)],
                 static_cast<ParameterKind>(fields[0]),
                 static_cast<ElementType>(fields[1]),
                 fields[2] != 0,
                 fields[3],
                 {}};
    for (std::size_t i = 4; i < fields.size() && fields[i] != 0; ++i)
      parameter.tile.push_back(static_cast<int>(fields[i]));
  }
  if (std::ranges::count(parameters, 0U, &Parameter::bytes) != 0) {
    fail(ErrorKind::Compile, "the compiled entry point does not report all of its parameters.");
  }
  return parameters;
}

std::string reported_constant(std::string_view compiled, std::size_t index) {
  constexpr long long kNotAConstant = -0x7fffffffffffffff;
  const auto found = after_each(compiled, text_of("// tg.constant {} ", index));
  if (found.empty()) return "";
  std::uint64_t bits = 0;
  for (const std::string_view half : split_text(found[0].substr(0, found[0].find(';')), ' ')) {
    long long value = 0;
    std::from_chars(half.data(), half.data() + half.size(), value);
    bits = bits << 32 | static_cast<std::uint32_t>(value);
  }
  const auto value = static_cast<long long>(bits);
  return value == kNotAConstant ? "" : text_of("{}", value);
}

void read_resources(Code& code) {
  code.registers = static_cast<int>(reported(code.log, " registers"));
  code.spill_bytes = reported(code.log, " bytes spill stores");
  code.stack_bytes = reported(code.log, " bytes stack frame");
  code.static_shared_bytes = reported(code.log, " bytes smem");
  std::size_t scratch = 0;
  for (std::string_view rest : after_each(code.ptx, "// tg.scratch ")) scratch = std::max(scratch, take_size(rest));
  std::size_t buffers = 0;
  for (std::string_view rest : after_each(code.ptx, "// tg.buffer ")) buffers += take_size(rest);
  std::set<std::string_view> lasting;  // Those with one size and key are one buffer.
  for (std::string_view rest : after_each(code.ptx, "// tg.lasting ")) {
    if (lasting.insert(rest.substr(0, rest.find('\n'))).second) buffers += take_size(rest);
  }
  const auto round_up = [](std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; };
  // Buffers are placed down from the top, which must be a multiple of 1024, and each KiB of them has a static byte.
  const std::size_t start = round_up(std::max(code.static_shared_bytes, buffers / 1024), 16);
  code.dynamic_shared_bytes = buffers == 0 ? round_up(scratch, 16) : round_up(start + scratch, 1024) - start + buffers;
}

bool has_unproven_access(std::string_view ptx) { return ptx.find("// tg.unaligned") != kAbsent; }

bool has_shifted_accesses(std::string_view ptx) {
  std::size_t wide = 0;
  for (const std::string_view marker : {"// tg.load ", "// tg.store "}) {
    for (std::string_view rest : after_each(ptx, marker)) {
      const std::size_t bytes = take_size(rest);
      wide += static_cast<std::size_t>(bytes > take_size(rest));
    }
  }
  const std::size_t shifted =
      std::min(after_each(ptx, "// tg.unaligned").size(), after_each(ptx, "// tg.ragged").size());
  return shifted != 0 && 2 * shifted >= wide;
}

std::vector<std::string> requested_macros(std::string_view ptx) { return macros_after(ptx, "// tg.retry "); }

std::vector<std::string> suggested_macros(std::string_view ptx) { return macros_after(ptx, "// tg.try "); }

std::size_t count_shared_conversions(std::string_view ptx) { return after_each(ptx, "// tg.convert shared").size(); }

std::optional<FileLine> foreign_store(std::string_view ptx) {
  bool in_asm = false;
  std::string_view location;
  for (std::string_view line : split_text(ptx, '\n')) {
    line = trimmed(line);
    if (line == "// begin inline asm" || line == "// end inline asm") in_asm = line[3] == 'b';
    if (line.starts_with(".loc") && !line.starts_with(".local")) location = line.substr(4);
    if (line.starts_with('@')) line = trimmed(line.substr(std::min(line.size(), line.find_first_of(" \t"))));
    if (in_asm || !(line.starts_with("st.global") || line.starts_with("st.volatile.global"))) continue;
    const std::string file = file_named(ptx, take_number(location));
    return FileLine{file, static_cast<int>(take_number(location))};
  }
  return {};
}

}  // namespace tegula::detail
