#include "plan/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// An instruction on integers, with no modifier that could change their low bits.
struct IntegerOpcode {
  std::string_view name;
  std::vector<std::string_view> types;  // The result's, and a conversion's source's.
  bool wide = false;

  static std::optional<IntegerOpcode> of(std::string_view opcode) {
    const std::vector<std::string_view> words = split_text(opcode, '.');
    if (words.empty()) return {};
    IntegerOpcode parsed{words[0], {}};
    for (const std::string_view word : std::span(words).subspan(1)) {
      const bool is_type = word.size() == 3 && word.find_first_of("bsu") == 0 &&
                           (word.ends_with("16") || word.ends_with("32") || word.ends_with("64"));
      if (is_type) parsed.types.push_back(word);
      parsed.wide = parsed.wide || word == "wide";
      if (!is_type && word != "wide" && word != "lo" && word != "to" && word != "global" && word != "param") return {};
    }
    if (parsed.types.empty()) return {};
    return parsed;
  }

  static int width_of(std::string_view type) { return static_cast<int>(take_number(type = type.substr(1))); }
};

// A number of this type as 64 bits: all of them are known if all of its own are.
Residue extended(Residue number, std::string_view type) {
  const int width = IntegerOpcode::width_of(type);
  if (number.bits < width || width == Residue::kAllBits) return number;
  const int spare = Residue::kAllBits - width;
  const std::uint64_t top = number.value << spare;
  return Residue::exactly(type[0] == 's' ? static_cast<std::int64_t>(top) >> spare
                                         : static_cast<std::int64_t>(top >> spare));
}

Residue arithmetic(const IntegerOpcode& opcode, std::array<Residue, 3> operands) {
  auto& [a, b, c] = operands;
  const std::string_view name = opcode.name;
  const std::string_view source = opcode.types.back();
  if (name == "mov" || name == "cvta") return a;
  if (name == "cvt") return extended(a, source);
  if (name == "add") return a + b;
  if (name == "sub") return a - b;
  if (name == "neg") return Residue::exactly(0) - a;
  if (name == "not") return Residue::exactly(-1) - a;
  if (name == "abs") return either(a, Residue::exactly(0) - a);
  if (name == "mul") return extended(a, source) * extended(b, source);
  if (name == "mad") return extended(a, source) * extended(b, source) + c;
  if (name == "div") return a / b;
  if (name == "rem") return a % b;
  if (name == "and") return a & b;
  if (name == "or") return a | b;
  if (name == "xor") return a ^ b;
  if (name == "shl") return a << b;
  if (name == "shr") return shifted_right(a, b, IntegerOpcode::width_of(source));
  if (name == "min" || name == "max" || name == "selp") return either(a, b);
  return {};
}

}  // namespace

// A statement's result starts with no value and only ever loses bits, so a loop's counter keeps what its start and its
// step share. A register has what holds for all that set it, so their order and their guards do not matter.
Numbers::Numbers(const Ptx& ptx, std::vector<Cause> parameters)
    : ptx_(ptx), parameters_(std::move(parameters)), results_(ptx.statements().size()) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      std::optional<Residue>& result = results_[i];
      if (result && result->bits == 0) continue;
      const std::optional<Residue> now = evaluate(ptx.statements()[i]);
      if (!now || (result && either(*result, *now).bits == result->bits)) continue;
      result = result ? either(*result, *now) : now;
      changed = true;
    }
  }
}

Residue Numbers::of(const Statement& user, std::string_view operand) const {
  return so_far(user, operand).value_or(Residue{});
}

std::optional<Residue> Numbers::so_far(const Statement& user, std::string_view operand) const {
  long long constant = 0;
  const auto [end, error] = std::from_chars(operand.data(), operand.data() + operand.size(), constant);
  const bool is_octal = operand.size() > 1 && (operand.starts_with('0') || operand.starts_with("-0"));
  if (error == std::errc{} && end == operand.data() + operand.size() && !is_octal) return Residue::exactly(constant);
  const auto definitions = ptx_.definitions(user, operand);
  if (definitions.empty())
    return Residue::unknown({operand.find("ctaid") != kAbsent ? Cause::kIndex : Cause::kUnknown});
  std::optional<Residue> all;
  for (const Statement* definition : definitions) {
    const std::optional<Residue>& one = results_[definition - ptx_.statements().data()];
    if (one) all = all ? either(*all, *one) : one;
  }
  return all;
}

std::optional<Residue> Numbers::evaluate(const Statement& statement) const {
  const std::optional<IntegerOpcode> opcode = IntegerOpcode::of(statement.opcode);
  if (statement.opcode.starts_with("ld.param")) return parameter_in(statement);
  if (!opcode || statement.assembly >= 0 || !statement.operand(0).starts_with('%')) return Residue{};
  std::array<Residue, 3> operands;
  for (std::size_t i = 0; i < (opcode->name == "mad" ? 3U : 2U); ++i) {
    const std::optional<Residue> operand = so_far(statement, statement.operand(i + 1));
    if (!operand) return {};
    operands[i] = *operand;
  }
  return arithmetic(*opcode, operands).lowest(IntegerOpcode::width_of(opcode->types.front()) * (opcode->wide ? 2 : 1));
}

// It only names a cause: the entry point states what is known by arithmetic.
Residue Numbers::parameter_in(const Statement& load) const {
  const std::size_t index = parameter_read_by(load).value_or(parameters_.size());
  return index < parameters_.size() ? Residue::unknown(parameters_[index]) : Residue{};
}

}  // namespace tegula::detail
