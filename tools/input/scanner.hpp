#pragma once

#include <algorithm>
#include <string_view>

namespace tegula::tools {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Reads tokens from the front of a text, passing over the white space before each.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool take(char wanted) {
    if (!rest().starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Letters, digits and underscores; empty if something else comes next.
  std::string_view take_word() {
    const std::string_view text = rest();
    return take_count(std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin());
  }

  std::string_view take_count(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

 private:
  std::string_view rest_;
};

}  // namespace tegula::tools
