// The one reader of PTX: its statements and markers, the user's line and the loop of each, and what defines a register.
// Any text is accepted.
#pragma once
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ptx/loops.hpp"

namespace tegula::detail {

/// An instruction, or a marker: a comment such as "// tg.load 16 4", whose opcode is "tg.load".
struct Statement {
  std::string_view text;
  std::string_view guard;  // The predicate's register.
  std::string_view opcode;
  std::vector<std::string_view> operands;
  std::string_view file;  // The user's, and empty without line information.
  int line = 0;
  int function = 0;
  int block = 0;
  int assembly = -1;  // Which `asm` it is part of.

  [[nodiscard]] bool is_marker() const { return opcode.starts_with("tg."); }
  /// The opcode up to its first dot.
  [[nodiscard]] std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  /// Empty if there is no such operand.
  [[nodiscard]] std::string_view operand(std::size_t index) const;
  /// 0 if the operand is no number.
  [[nodiscard]] long long number(std::size_t index) const;
  /// The registers that it sets.
  [[nodiscard]] std::vector<std::string_view> results() const;
};

/// The registers that a piece of a statement names.
std::vector<std::string_view> registers_in(std::string_view text);

/// The number of the entry's parameter that a statement loads, if it loads one.
std::optional<std::size_t> parameter_read_by(const Statement& statement);

/// It refers to the text, which must outlive it.
class Ptx {
 public:
  explicit Ptx(std::string_view text);

  [[nodiscard]] const std::vector<Statement>& statements() const { return statements_; }
  /// Those with this opcode, in the text's order.
  [[nodiscard]] std::vector<const Statement*> all(std::string_view opcode) const;
  [[nodiscard]] bool has(std::string_view opcode) const { return !all(opcode).empty(); }
  /// The statements that set a register which `user` names.
  [[nodiscard]] std::span<const Statement* const> definitions(const Statement& user, std::string_view name) const;
  [[nodiscard]] const Loops& loops() const { return loops_; }
  [[nodiscard]] int loop_depth(const Statement& statement) const { return loops_.depth(statement.block); }

  Ptx(const Ptx&) = delete;
  Ptx& operator=(const Ptx&) = delete;
  ~Ptx() = default;

 private:
  std::vector<Statement> statements_;
  Loops loops_;
  std::map<std::pair<int, std::string_view>, std::vector<const Statement*>> definitions_;
};

}  // namespace tegula::detail
