// UTF-8 text, by way of ICU.
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace llama {

/// Invalid bytes become U+FFFD.
std::string valid_utf8(std::string_view bytes);
/// Removes and returns all of `pending` but a last character that is not yet whole, as valid UTF-8.
std::string take_whole_characters(std::string& pending);

std::u32string code_points(std::string_view text);
std::string utf8(char32_t code_point);
bool is_white_space(char32_t code_point);
/// `form` is "NFC", "NFD", "NFKC" or "NFKD".
std::string in_normal_form(std::string_view form, std::string_view text);

/// A regular expression.
class Pattern {
 public:
  explicit Pattern(const std::string& expression, bool is_literal = false);

  /// The matches and the stretches between them, in order.
  [[nodiscard]] std::vector<std::string> isolate(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace llama
