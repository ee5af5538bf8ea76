#include "input/grid_expression.hpp"

#include <charconv>
#include <limits>

#include "input/input_error.hpp"
#include "input/scanner.hpp"

namespace tegula::tools {
namespace {

constexpr int kDeepestNesting = 64;

class Evaluator {
 public:
  Evaluator(std::string_view option, std::string_view text, const Names& names)
      : option_(option), text_(text), names_(names), scanner_(text) {}

  std::int64_t sum() {
    std::int64_t total = product();
    while (true) {
      const bool adds = scanner_.take('+');
      if (!adds && !scanner_.take('-')) return total;
      const std::int64_t operand = product();
      refuse_overflow(adds ? __builtin_add_overflow(total, operand, &total)
                           : __builtin_sub_overflow(total, operand, &total));
    }
  }

  bool take_comma() { return scanner_.take(','); }

  void finish() {
    if (!scanner_.rest().empty()) fail_expecting("one of + - * /");
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError("{} `{}`: {}.", option_, excerpt(text_), problem);
  }

 private:
  std::int64_t product() {
    std::int64_t total = factor();
    while (true) {
      const bool multiplies = scanner_.take('*');
      if (!multiplies && !scanner_.take('/')) return total;
      const std::int64_t operand = factor();
      if (multiplies) {
        refuse_overflow(__builtin_mul_overflow(total, operand, &total));
      } else {
        total = quotient(total, operand);
      }
    }
  }

  std::int64_t factor() {
    if (++depth_ > kDeepestNesting) fail(fmt::format("it nests more than {} deep", kDeepestNesting));
    const std::int64_t value = unguarded_factor();
    --depth_;
    return value;
  }

  std::int64_t unguarded_factor() {
    if (scanner_.take('+')) return factor();
    if (scanner_.take('-')) return quotient(factor(), -1);
    if (scanner_.take('(')) return sum_then(')');
    const std::string_view word = scanner_.take_word();
    if (word.empty()) fail_expecting("an integer, a name or `(`");
    if (is_digit(word.front())) return integer(word);
    return scanner_.take('(') ? call(word) : lookup(word);
  }

  std::int64_t sum_then(char closer) {
    const std::int64_t value = sum();
    if (!scanner_.take(closer)) fail_expecting(fmt::format("`{}`", closer));
    return value;
  }

  std::int64_t call(std::string_view function) {
    if (function != "cdiv")
      fail(fmt::format("there is no function `{}`; the only one is cdiv(a,b)", excerpt(function)));
    const std::int64_t a = sum_then(',');
    const std::int64_t b = sum_then(')');
    const std::int64_t truncated = quotient(a, b);
    return truncated + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0);
  }

  std::int64_t integer(std::string_view word) const {
    const bool hexadecimal = word.starts_with("0x") || word.starts_with("0X");
    std::int64_t value = 0;
    const char* last = word.data() + word.size();
    const auto [end, error] = std::from_chars(word.data() + (hexadecimal ? 2 : 0), last, value, hexadecimal ? 16 : 10);
    refuse_overflow(error == std::errc::result_out_of_range);
    if (error != std::errc() || end != last) {
      fail(fmt::format("`{}` is not an integer (axes are separated by commas)", excerpt(word)));
    }
    return value;
  }

  std::int64_t lookup(std::string_view name) const {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    std::string known;
    for (const auto& entry : names_) known += (known.empty() ? "; those are " : ", ") + entry.first;
    fail(fmt::format("`{}` is not an integer constant or parameter of the kernel{}", excerpt(name), known));
  }

  std::int64_t quotient(std::int64_t a, std::int64_t b) const {
    if (b == 0) fail("it divides by zero");
    refuse_overflow(a == std::numeric_limits<std::int64_t>::min() && b == -1);
    return a / b;
  }

  void refuse_overflow(bool overflowed) const {
    if (overflowed) fail("a value overflows 64 bits");
  }

  [[noreturn]] void fail_expecting(std::string_view what) {
    const std::string_view rest = scanner_.rest();
    fail(fmt::format("expected {} at {}", what, rest.empty() ? "the end" : "`" + excerpt(rest) + "`"));
  }

  std::string_view option_;
  std::string_view text_;
  const Names& names_;
  Scanner scanner_;
  int depth_ = 0;
};

}  // namespace

std::array<std::int64_t, 3> evaluate_grid(std::string_view text, const Names& names) {
  Evaluator evaluator("--grid", text, names);
  std::array<std::int64_t, 3> grid{1, 1, 1};
  std::size_t axis = 0;
  do {
    if (axis == grid.size()) evaluator.fail("a grid has at most 3 axes");
    grid[axis++] = evaluator.sum();
  } while (evaluator.take_comma());
  evaluator.finish();
  return grid;
}

std::int64_t evaluate_expression(std::string_view option, std::string_view text, const Names& names) {
  Evaluator evaluator(option, text, names);
  const std::int64_t value = evaluator.sum();
  evaluator.finish();
  return value;
}

}  // namespace tegula::tools
