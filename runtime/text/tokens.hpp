// Just enough of C++'s lexical grammar to find directives and declarations. Any bytes are accepted.
#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tegula::detail {

enum class TokenKind { Word, Number, Quoted, Symbol, Directive };

struct Token {
  TokenKind kind;
  std::string_view text;  // A directive's is its whole logical line.
  int line;

  bool operator==(std::string_view other) const { return text == other; }
};

using Tokens = std::span<const Token>;

/// Drops comments. With `directives` false, '#' is a symbol like any other.
std::vector<Token> tokenize(std::string_view text, bool directives = true);

/// A directive's tokens after the '#'.
std::vector<Token> directive_tokens(const Token& directive);

/// The tokens on one line, with a blank wherever the text had a gap.
std::string spelled(Tokens tokens);

/// Whether the word is one of the keywords that make up a built-in type.
bool is_type_keyword(std::string_view word);

/// One name for a type: g++ writes "long unsigned int", clang "unsigned long", and a person "uint64_t" or "size_t".
/// Bundles and tuning files store it.
std::string one_spelling(const std::string& value);

}  // namespace tegula::detail
