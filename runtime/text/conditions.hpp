// Follows a text's `#if`s and `#define`s, as far as they can be known with no compiler.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokens.hpp"

namespace tegula::detail {

/// `Maybe` is for what depends on the compiler or the target, or on a macro that takes arguments.
enum class Truth { No, Maybe, Yes };

class Conditions {
 public:
  /// Takes a directive's tokens. Gives the macros that it tests and that only the text's includer could define.
  std::vector<std::string_view> follow(Tokens directive, int line);

  /// Whether the text after the last directive is compiled.
  [[nodiscard]] Truth compiled() const { return open_.empty() ? Truth::Yes : open_.back().compiled; }

  /// With macros replaced as they were at `line`. Nothing if one of them is not known.
  [[nodiscard]] std::optional<std::vector<Token>> expanded(Tokens tokens, int line) const;
  /// Whether the text defines or undefines the name after `line`.
  [[nodiscard]] bool changes_after(std::string_view name, int line) const;

 private:
  struct Macro {
    int line;
    Truth defined;
    bool takes_arguments;
    std::vector<Token> body;
  };
  struct Group {
    Truth around, taken, compiled;
  };

  [[nodiscard]] const Macro* macro_at(std::string_view name, int line) const;
  [[nodiscard]] Truth is_defined(std::string_view name, int line) const;
  [[nodiscard]] Truth holds(Tokens directive, int line) const;
  bool expand(Tokens tokens, int line, std::vector<std::string_view>& open, std::vector<Token>& result) const;

  std::map<std::string_view, std::vector<Macro>> macros_;  // Each #define and #undef of a name, in order.
  std::vector<Group> open_;
};

}  // namespace tegula::detail
