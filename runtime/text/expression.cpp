#include "text/expression.hpp"

#include <charconv>
#include <climits>
#include <string>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

using Known = std::optional<long long>;

constexpr std::size_t kLongestCondition = 500;  // It bounds the recursion.

// The higher binds tighter; 0 for what is no binary operator.
int precedence_of(std::string_view symbol) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"or", 1}, {"&&", 2}, {"and", 2}, {"|", 3},  {"^", 4}, {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},
      {">", 7},  {"<=", 7}, {">=", 7}, {"<<", 8},  {">>", 8}, {"+", 9}, {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [spelling, precedence] : kOperators) {
    if (spelling == symbol) return precedence;
  }
  return 0;
}

Known arithmetic(std::string_view symbol, long long a, long long b) {
  long long result = 0;
  if (symbol == "+") return __builtin_add_overflow(a, b, &result) ? Known() : result;
  if (symbol == "-") return __builtin_sub_overflow(a, b, &result) ? Known() : result;
  if (symbol == "*") return __builtin_mul_overflow(a, b, &result) ? Known() : result;
  if (symbol == "/" || symbol == "%") return b == 0 || a == LLONG_MIN ? Known() : symbol == "/" ? a / b : a % b;
  if (symbol == "<<" || symbol == ">>") return b < 0 || b > 62 ? Known() : symbol == "<<" ? a << b : a >> b;
  if (symbol == "|") return a | b;
  if (symbol == "^") return a ^ b;
  if (symbol == "&") return a & b;
  if (symbol == "!=") return a != b;
  return a == b ? symbol.ends_with('=') : symbol.starts_with(a < b ? '<' : '>');
}

// One side may decide `&&` or `||`, though the other is not known.
Known combined(std::string_view symbol, Known a, Known b) {
  if (precedence_of(symbol) > 2) return a && b ? arithmetic(symbol, *a, *b) : Known();
  const bool deciding = precedence_of(symbol) == 1;
  if ((a && (*a != 0) == deciding) || (b && (*b != 0) == deciding)) return deciding;
  return a && b ? Known(!deciding) : Known();
}

// NOLINTBEGIN(misc-no-recursion): bounded by kLongestCondition
class Evaluator {
 public:
  Evaluator(Tokens tokens, const IsDefined& is_defined) : tokens_(tokens), is_defined_(is_defined) {}

  Known run() {
    const Known value = choice();
    // Next to an unsigned number, a negative one would wrap round.
    return sound_ && at_ == tokens_.size() && !(has_unsigned_ && has_negative_) ? value : Known();
  }

 private:
  // The lexer gives `&&`, `||` and `>>` as two tokens.
  [[nodiscard]] std::string_view peek() const {
    if (at_ >= tokens_.size()) return "";
    const std::string_view text = tokens_[at_].text;
    const bool doubled = (text == "&" || text == "|" || text == ">") && at_ + 1 < tokens_.size() &&
                         tokens_[at_ + 1] == text && tokens_[at_ + 1].text.data() == text.data() + 1;
    return doubled ? std::string_view(text.data(), 2) : text;
  }

  bool take(std::string_view symbol) {
    if (peek() != symbol) return false;
    at_ += tokens_[at_] == symbol ? 1 : 2;
    return true;
  }

  Known choice() {
    const Known condition = binary(1);
    if (!take("?")) return condition;
    const Known yes = choice();
    sound_ = take(":") && sound_;
    const Known no = choice();
    return !condition ? Known() : *condition != 0 ? yes : no;
  }

  Known binary(int loosest) {
    Known value = unary();
    for (std::string_view symbol = peek(); precedence_of(symbol) >= loosest; symbol = peek()) {
      take(symbol);
      value = noted(combined(symbol, value, binary(precedence_of(symbol) + 1)));
    }
    return value;
  }

  Known unary() {
    if (take("+")) return unary();
    if (take("-")) return noted(combined("-", 0, unary()));
    if (take("~")) return noted(combined("^", -1, unary()));
    if (take("!") || take("not")) return combined("==", 0, unary());
    if (take("true")) return 1;
    const bool asks = take("defined");
    const bool bracketed = take("(");
    const Known value = asks ? Known(is_defined_(next().text)) : bracketed ? choice() : operand(next());
    if (bracketed) sound_ = take(")") && sound_;
    return value;
  }

  Token next() {
    sound_ = sound_ && at_ < tokens_.size();
    return at_ < tokens_.size() ? tokens_[at_++] : Token{TokenKind::Symbol, "", 0};
  }

  Known operand(const Token& token) {
    if (token.kind == TokenKind::Word) return is_defined_(token.text) ? Known(0) : Known();
    if (token.kind != TokenKind::Number) return {};
    const std::string text = replaced(std::string(token.text), "'", "");
    const char letter = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
    const int base = letter == 'x' ? 16 : letter == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    long long value = 0;
    const auto [end, error] =
        std::from_chars(text.data() + (base == 16 || base == 2 ? 2 : 0), text.data() + text.size(), value, base);
    const std::string_view suffix(end);
    has_unsigned_ = has_unsigned_ || suffix.find_first_of("uU") != kAbsent;
    return error == std::errc() && suffix.find_first_not_of("uUlL") == kAbsent ? value : Known();
  }

  Known noted(Known value) {
    has_negative_ = has_negative_ || value.value_or(0) < 0;
    return value;
  }

  Tokens tokens_;
  const IsDefined& is_defined_;
  std::size_t at_ = 0;
  bool sound_ = true, has_unsigned_ = false, has_negative_ = false;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<long long> evaluate_condition(Tokens tokens, const IsDefined& is_defined) {
  return tokens.size() > kLongestCondition ? Known() : Evaluator(tokens, is_defined).run();
}

}  // namespace tegula::detail
