// Formatting and throwing. fmt's implementation is compiled once, in format.cpp.
#pragma once
#define FMT_ASSERT(condition, message) ((void)0)  // Its handler would be a link-time dependency.
#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <tegula/error.hpp>
#include <vector>

namespace tegula::detail {

inline constexpr auto kAbsent = std::string_view::npos;

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Values>
std::string text_of(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return format_erased(pattern, fmt::make_format_args(values...));
}

template <class... Values>
[[noreturn, gnu::noinline, gnu::cold]] void fail(ErrorKind kind, fmt::format_string<const Values&...> pattern,
                                                 const Values&... values) {
  throw Error(kind, format_erased(pattern, fmt::make_format_args(values...)));
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::vector<std::string_view> split_text(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
/// Without the byte-order mark that some editors put before UTF-8.
std::string_view without_bom(std::string_view text);
std::string replaced(std::string text, std::string_view from, std::string_view to);
/// At most `limit` bytes, cut between characters.
std::string shortened(std::string_view text, std::size_t limit);
/// Such as "227 KiB".
std::string size_text(std::size_t bytes);
/// Takes a decimal number and the blanks before it from the front of `text`; -1 if there is none.
long long take_number(std::string_view& text);

}  // namespace tegula::detail
