#include "ptx/ptx.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/format.hpp"
#include "ptx/words.hpp"

namespace tegula::detail {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kBlanks = " \t\r\n";

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Follows `.loc FILE LINE COLUMN, function_name F, inlined_at FILE LINE COLUMN` outwards to the user's text.
class UserLines {
 public:
  struct Place {
    std::string_view file;
    int line = 0;
  };

  explicit UserLines(std::string_view ptx) {
    for (auto at = ptx.find(".file"); at != kAbsent; at = ptx.find(".file", at + 1)) {
      const std::string_view line = ptx.substr(at, ptx.find('\n', at) - at);
      files_[count_at(words_of(line), 1)] = quoted_in(line);
    }
  }

  void read(const Words& words) {
    const Position position = position_at(words, 1);
    const std::string_view file = files_[position[0]];
    const auto caller = std::find(words.begin(), words.end(), "inlined_at");
    if (!is_ours(file)) {
      current_ = {file, position[1]};
    } else if (caller != words.end()) {
      current_ = latest_[position_at(words, caller - words.begin() + 1)];
    } else {
      current_ = {};
    }
    latest_[position] = current_;
  }

  [[nodiscard]] Place current() const { return current_; }

 private:
  using Position = std::array<int, 3>;

  static Position position_at(const Words& words, std::size_t first) {
    return {count_at(words, first), count_at(words, first + 1), count_at(words, first + 2)};
  }

  static bool is_ours(std::string_view file) {
    return file.find("tegula/dsl/") != kAbsent || file.ends_with("tegula/dsl.hpp");
  }

  std::map<int, std::string_view> files_;
  std::map<Position, Place> latest_;
  Place current_;
};

// At the commas that no bracket encloses.
Words operands_of(std::string_view text) {
  Words operands;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text.size() && !text.empty(); ++at) {
    const char c = at < text.size() ? text[at] : ',';
    depth += static_cast<int>(c == '{' || c == '[' || c == '(') - static_cast<int>(c == '}' || c == ']' || c == ')');
    if (c != ',' || (depth > 0 && at < text.size())) continue;
    operands.push_back(without_blanks(text.substr(start, at - start)));
    start = at + 1;
  }
  return operands;
}

class Scanner {
 public:
  Scanner(std::string_view text, std::vector<Statement>& statements)
      : rest_(text), lines_(text), statements_(statements) {}

  BlockGraph run() {
    while (skip(" \t\r\n{};"), !rest_.empty()) {
      if (rest_.starts_with("//")) {
        read_comment(take_until("\n"));
      } else if (rest_.starts_with('.')) {
        read_directive();
      } else if (const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n;")); word.ends_with(':')) {
        rest_.remove_prefix(word.size());
        read_label(word.substr(0, word.size() - 1));
      } else {
        read_instruction(take_until(";"));
      }
    }
    for (const auto& [from, label] : branches_) {
      if (const auto found = labels_.find(label); found != labels_.end()) edges_[from].push_back(found->second);
    }
    return std::move(edges_);
  }

 private:
  void skip(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(characters)));
  }

  std::string_view take_until(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] int block() const { return static_cast<int>(edges_.size()) - 1; }

  void next_block(bool falls_through) {
    if (falls_through) edges_.back().push_back(block() + 1);
    is_reached_ = falls_through;
    edges_.emplace_back();
  }

  Statement& add(std::string_view text) {
    const UserLines::Place place = lines_.current();
    return statements_.emplace_back(
        Statement{text, {}, {}, {}, place.file, place.line, function_, block(), in_assembly_ ? assemblies_ : -1});
  }

  void read_comment(std::string_view comment) {
    if (comment.starts_with("// begin inline asm") || comment.starts_with("// end inline asm")) {
      in_assembly_ = comment[3] == 'b';
      assemblies_ += static_cast<int>(in_assembly_);
    } else if (comment.starts_with("// tg.")) {
      const Words words = words_of(comment);
      Statement& marker = add(comment);
      marker.opcode = words[1];
      marker.operands.assign(words.begin() + 2, words.end());
    }
  }

  void read_directive() {
    const std::string_view line = take_until(rest_.starts_with(".file") ? "\n" : ";\n");
    const Words words = words_of(line);
    if (words[0] == ".loc") lines_.read(words);
    if (std::ranges::count(words, ".entry") + std::ranges::count(words, ".func") == 0) return;
    take_until("{;");
    ++function_;
    next_block(false);
  }

  // A loop within one `asm` is a wait, not a loop of the kernel's.
  void read_label(std::string_view label) {
    if (in_assembly_) return;
    const bool is_empty = statements_.empty() || statements_.back().block != block();
    if (is_reached_ || !is_empty) next_block(true);
    is_reached_ = true;
    labels_[label] = block();
  }

  void read_instruction(std::string_view text) {
    Statement& instruction = add(text);
    const auto take_word = [&text] {
      text = without_blanks(text);
      const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n{"));
      text.remove_prefix(word.size());
      return word;
    };
    if (text.starts_with('@')) instruction.guard = take_word().substr(1);
    if (instruction.guard.starts_with('!')) instruction.guard.remove_prefix(1);
    instruction.opcode = take_word();
    instruction.operands = operands_of(without_blanks(text));
    const std::string_view name = instruction.name();
    if (in_assembly_ || (name != "bra" && name != "ret" && name != "exit")) return;
    if (name == "bra") branches_.emplace_back(block(), instruction.operand(0));
    next_block(!instruction.guard.empty());
  }

  std::string_view rest_;
  UserLines lines_;
  std::vector<Statement>& statements_;
  BlockGraph edges_{1};
  std::map<std::string_view, int> labels_;
  std::vector<std::pair<int, std::string_view>> branches_;
  int function_ = 0;
  int assemblies_ = 0;
  bool in_assembly_ = false;
  bool is_reached_ = true;  // The current block, from the one before or by a label.
};

}  // namespace

std::string_view Statement::operand(std::size_t index) const { return index < operands.size() ? operands[index] : ""; }

long long Statement::number(std::size_t index) const {
  const std::string_view digits = operand(index);
  long long value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

// An instruction's results are its first operand, unless that is an address or the instruction gives nothing.
std::vector<std::string_view> Statement::results() const {
  const bool gives = is_marker() ? opcode == "tg.op" || opcode == "tg.value"
                                 : !operand(0).starts_with('[') && name() != "nanosleep" && name() != "brx" &&
                                       (!name().starts_with("bar") || opcode.find(".red") != kAbsent);
  return gives ? registers_in(operand(0)) : std::vector<std::string_view>();
}

std::vector<std::string_view> registers_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (auto at = text.find('%'); at != kAbsent; at = text.find('%', at + 1)) {
    names.push_back(text.substr(at, text.find_first_of(" \t\r\n,|+-)]};", at) - at));
  }
  return names;
}

// Its address is such as "[tg_add_param_3+8]".
std::optional<std::size_t> parameter_read_by(const Statement& statement) {
  constexpr std::string_view kParameter = "_param_";
  std::string_view address = statement.operand(1);
  const auto at = address.rfind(kParameter);
  if (at == kAbsent || !address.starts_with("[tg_")) return {};
  address.remove_prefix(at + kParameter.size());
  return static_cast<std::size_t>(take_number(address));
}

Ptx::Ptx(std::string_view text) : loops_(Scanner(text, statements_).run()) {
  for (const Statement& statement : statements_) {
    for (const std::string_view name : statement.results())
      definitions_[{statement.function, name}].push_back(&statement);
  }
}

std::vector<const Statement*> Ptx::all(std::string_view opcode) const {
  std::vector<const Statement*> found;
  for (const Statement& statement : statements_) {
    if (statement.opcode == opcode) found.push_back(&statement);
  }
  return found;
}

std::span<const Statement* const> Ptx::definitions(const Statement& user, std::string_view name) const {
  const auto found = definitions_.find({user.function, name});
  if (found == definitions_.end()) return {};
  return found->second;
}

}  // namespace tegula::detail
