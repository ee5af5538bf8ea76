// Finds the functions that a text declares at namespace scope. Bodies are not parsed.
#pragma once
#include <set>
#include <string>
#include <string_view>
#include <tegula/source.hpp>
#include <vector>

#include "text/tokens.hpp"

namespace tegula::detail {

struct FileLine {
  std::string file;
  int line = 0;

  bool operator==(const FileLine&) const = default;
};

struct KernelMacro {
  std::string scope;  // Such as "a::b", with `inline` where a namespace has it.
  std::string name;
  FileLine place;
  bool in_unnamed_namespace = false;
};

/// A macro that a directive tests, and that neither the text nor a compiler defines.
struct ForeignMacro {
  std::string name;
  FileLine place;
};

struct Declarations {
  std::vector<Declaration> functions;
  std::vector<FileLine> places;  // One for each function.
  std::vector<KernelMacro> macros;
  std::set<std::string, std::less<>> enums;
  std::vector<ForeignMacro> foreign_macros;
  std::set<std::string> varying;  // Functions whose parameters depend on an `#if` that only a compiler can decide.
};

Declarations find_declarations(Tokens tokens);

/// Follows the `#line` directives of a text.
class LineMap {
 public:
  /// Whether the token was a `#line`.
  bool follow(const Token& token);
  [[nodiscard]] FileLine place_of(int line) const { return {file_, static_cast<int>(line + offset_)}; }

 private:
  std::string file_;
  long long offset_ = 0;
};

}  // namespace tegula::detail
