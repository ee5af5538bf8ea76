#include "compile/interface.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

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

}  // namespace tegula::detail
