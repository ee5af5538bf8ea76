#include "text/tokens.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// Pasted from a web page. It is read as a blank, so that the kernel is found and the compiler names the line.
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> run(bool directives) {
    std::vector<Token> tokens;
    bool starts_line = true;
    int line = 1;
    std::size_t counted = 0;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      if (peek() == '\n') {
        ++at_;
        starts_line = true;
        continue;
      }
      const std::size_t start = at_;
      line += static_cast<int>(std::count(text_.begin() + counted, text_.begin() + start, '\n'));
      counted = start;
      const TokenKind kind = directives && starts_line && peek() == '#' ? directive() : token();
      tokens.push_back({kind, text_.substr(start, at_ - start), line});
      starts_line = false;
    }
    return tokens;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  [[nodiscard]] bool sees(std::string_view word) const { return text_.substr(at_).starts_with(word); }
  [[nodiscard]] bool at_line_end() const { return at_ >= text_.size() || peek() == '\n'; }
  void advance(std::size_t count) { at_ = std::min(text_.size(), at_ + count); }

  void skip_past(std::string_view end) {
    const auto found = text_.find(end, at_);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  // Stops at a line's end, unless that is spliced or inside a comment.
  void skip_blanks() {
    while (!at_line_end()) {
      if (sees("\\\n") || sees(kNoBreakSpace)) {
        advance(2);
      } else if (sees("/*")) {
        advance(2);
        skip_past("*/");
      } else if (sees("//")) {
        while (!at_line_end()) advance(sees("\\\n") ? 2 : 1);
      } else if (static_cast<unsigned char>(peek()) <= ' ') {
        advance(1);
      } else {
        return;
      }
    }
  }

  TokenKind directive() {
    for (; !at_line_end(); skip_blanks()) token();
    return TokenKind::Directive;
  }

  TokenKind token() {
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_word_part(peek())) return word();
    if (peek() == '"' || peek() == '\'') return quoted();
    static constexpr std::array<std::string_view, 7> kLongSymbols = {"::", "->", "<<", "<=", ">=", "==", "!="};
    advance(std::ranges::any_of(kLongSymbols, [&](auto symbol) { return sees(symbol); }) ? 2 : 1);
    return TokenKind::Symbol;
  }

  TokenKind number() {
    while (is_word_part(peek()) || peek() == '.' || (peek() == '\'' && is_word_part(peek(1)))) {
      const bool exponent = (peek() | 0x20) == 'e' || (peek() | 0x20) == 'p';
      advance(exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1);
    }
    return TokenKind::Number;
  }

  TokenKind word() {
    const std::size_t start = at_;
    while (is_word_part(peek()) && !sees(kNoBreakSpace)) advance(1);
    const std::string_view prefix = text_.substr(start, at_ - start);
    const bool raw = prefix == "R" || prefix == "u8R" || prefix == "uR" || prefix == "UR" || prefix == "LR";
    const auto open = text_.substr(at_, 18).find('(');
    if (!raw || peek() != '"' || open == std::string_view::npos) return TokenKind::Word;
    skip_past(std::string(")").append(text_.substr(at_ + 1, open - 1)).append("\""));
    return TokenKind::Quoted;
  }

  TokenKind quoted() {
    const char quote = peek();
    advance(1);
    while (!at_line_end() && peek() != quote) advance(peek() == '\\' ? 2 : 1);
    if (peek() == quote) advance(1);
    return TokenKind::Quoted;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text, bool directives) { return Lexer(text).run(directives); }

std::vector<Token> directive_tokens(const Token& directive) { return tokenize(directive.text.substr(1), false); }

std::string spelled(Tokens tokens) {
  std::string text;
  const char* end = nullptr;
  for (const Token& token : tokens) {
    if (end != nullptr && end != token.text.data()) text += ' ';
    text += token.text;
    end = token.text.data() + token.text.size();
  }
  return text;
}

bool is_type_keyword(std::string_view word) {
  static constexpr std::array<std::string_view, 11> kKeywords = {
      "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "void", "auto"};
  return std::ranges::find(kKeywords, word) != kKeywords.end();
}

std::string one_spelling(const std::string& value) {
  std::string plain = replaced(replaced(replaced(value, "tegula::", ""), "tg::", ""), "std::", "");
  if (plain.starts_with("::")) plain.erase(0, 2);
  if (plain == "true" || plain == "false") return plain == "true" ? "1" : "0";
  if (plain == "size_t") return "uint64_t";
  const std::vector<Token> words = tokenize(plain, false);
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word, &Token::text) != 0; };
  const bool integer = std::ranges::all_of(words, [](const Token& word) {
    return word == "signed" || word == "unsigned" || word == "char" || word == "short" || word == "int" ||
           word == "long";
  });
  if (!integer || plain == "char") return plain;
  return text_of("{}int{}_t", has("unsigned") ? "u" : "", has("char") ? 8 : has("short") ? 16 : has("long") ? 64 : 32);
}

}  // namespace tegula::detail
