#include "plan/runs.hpp"

#include <algorithm>
#include <utility>

namespace tegula::detail {
namespace {

Run constant_run(Residue value) { return {value, 0}; }

std::int64_t wrapped(std::uint64_t value) { return static_cast<std::int64_t>(value); }

// The result of a function of a and b, with no step yet.
Run made_of(const Run& a, const Run& b, Residue first) {
  Run run{first, {}, std::max(a.doubt, b.doubt), a.stride ? a.stride : b.stride};
  if (a.is_constant() && b.is_constant()) run.step = 0;
  return run;
}

Run with_step(Run run, std::int64_t step, Run::Doubt doubt = Run::kProved) {
  run.step = step;
  run.doubt = std::max(run.doubt, doubt);
  return run;
}

Run either(const Run& a, const Run& b) {
  Run run = made_of(a, b, either(a.first, b.first));
  if (a.step == b.step) run.step = a.step;
  return run;
}

// The rules for groups of one width.
struct Group {
  int bits;

  [[nodiscard]] bool divides(Residue number) const { return number.zeros() >= bits; }
  [[nodiscard]] bool is_aligned(const Run& run) const { return run.step == 1 && divides(run.first); }

  static Run sum(const Run& a, const Run& b, std::uint64_t sign) {
    const Run run = made_of(a, b, a.first + b.first * Residue::exactly(wrapped(sign)));
    return a.step && b.step ? with_step(run, wrapped(*a.step + sign * *b.step)) : run;
  }

  static Run product(Run a, Run b) {
    Run run = made_of(a, b, a.first * b.first);
    if (a.is_constant()) std::swap(a, b);
    if (!a.step || a.is_constant() || !b.is_constant()) return run;
    if (b.first.is_exact()) return with_step(run, wrapped(*a.step * b.first.value));
    // A stride from a struct or from memory is often 1. That of an argument would have been a fact.
    const Cause::Kind source = b.first.cause.kind;
    if (a.step == 1 && b.first.bits == 0 && (source == Cause::kUnknown || source == Cause::kOddTensor)) {
      return with_step(run, 1, Run::kLikely);
    }
    run.stride = b.first.cause;
    return run;
  }

  [[nodiscard]] Run quotient(const Run& a, const Run& b, bool is_signed) const {
    const Run run = made_of(a, b, a.first / b.first);
    if (b.is_constant() && b.first.is_exact() && b.first.value == 1) return a;
    if (!is_aligned(a) || !b.is_constant() || !divides(b.first)) return run;
    return with_step(run, 0, is_signed ? Run::kFirstLane : Run::kProved);
  }

  [[nodiscard]] Run remainder(const Run& a, const Run& b, bool is_signed) const {
    const Run run = made_of(a, b, a.first % b.first);
    if (a.step != 1 || !b.is_constant()) return run;
    if (is_aligned(a) && divides(b.first)) return with_step(run, 1, is_signed ? Run::kFirstLane : Run::kProved);
    return b.first.is_exact() && !divides(b.first) ? run : with_step(run, 1, Run::kLikely);
  }

  [[nodiscard]] Run shift_right(const Run& a, const Run& count, int width) const {
    const Run run = made_of(a, count, shifted_right(a.first, count.first, width));
    const bool drops_group = count.is_constant() && count.first.is_exact() && wrapped(count.first.value) >= bits;
    return is_aligned(a) && drops_group ? with_step(run, 0) : run;
  }

  // An aligned run counts in its low bits alone.
  [[nodiscard]] Run bitwise(Operation operation, Run a, Run b) const {
    const bool is_and = operation == Operation::kAnd;
    const Run run = made_of(a, b,
                            is_and                        ? a.first & b.first
                            : operation == Operation::kOr ? a.first | b.first
                                                          : a.first ^ b.first);
    if (a.is_constant()) std::swap(a, b);
    if (!is_aligned(a) || !b.is_constant()) return run;
    if (divides(b.first)) return with_step(run, is_and ? 0 : 1);
    return is_and && divides(b.first + Residue::exactly(1)) ? with_step(run, 1) : run;
  }

  // a < b + inclusive. It is constant if the two cannot cross within a group.
  [[nodiscard]] Run comparison(const Run& a, const Run& b, int inclusive, bool is_signed) const {
    const Run run = made_of(a, b, {});
    const Run gap = sum(a, b, -1);
    // As unsigned numbers, the two may also wrap within a group.
    const auto may_wrap = [&](const Run& side) { return !is_signed && !side.is_constant() && !is_aligned(side); };
    if (!gap.step || may_wrap(a) || may_wrap(b)) return run;
    const bool apart = gap.step == 1    ? divides(gap.first - Residue::exactly(inclusive))
                       : gap.step == -1 ? divides(gap.first + Residue::exactly(1 - inclusive))
                                        : gap.step == 0;
    return apart ? with_step(run, 0) : run;
  }

  // A clamped index is a run everywhere but at the edge.
  static Run either_lane(const Run& a, const Run& b) {
    if (a.is_constant() == b.is_constant() || !a.step || !b.step) {
      const Run run = made_of(a, b, either(a.first, b.first));
      return a.step && a.step == b.step && !a.is_constant() ? with_step(run, *a.step, Run::kLikely) : run;
    }
    const Run& counting = a.is_constant() ? b : a;
    Run run = with_step(made_of(a, b, either(a.first, b.first)), *counting.step, Run::kLikely);
    if (run.first.bits < counting.first.bits) run.first.cause = {};
    return run;
  }

  // A type that wraps keeps only its own bits, and only a run that cannot wrap.
  [[nodiscard]] Run in_type(Run run, const Node& node, bool may_wrap) const {
    if (!node.is_integer() && node.element != ElementKind::kAddress)
      return {{}, run.is_constant() ? run.step : std::nullopt, run.doubt};
    if (!may_wrap || !node.is_integer() || node.bytes >= 8) return run;
    run.first = run.first.lowest(8 * node.bytes);
    if (!run.is_constant() && !is_aligned(run)) run.step.reset();
    return run;
  }
};

bool is_address(const Node& node) { return node.element == ElementKind::kAddress; }

}  // namespace

// As for plain numbers, a node starts with no table, and what its table says only ever gets weaker.
Runs::Runs(const Trace& trace, const Numbers& numbers) : trace_(trace), numbers_(numbers), tables_(trace.nodes.size()) {
  std::vector<bool> stale(tables_.size(), true);
  for (bool changed = true; std::exchange(changed, false);) {
    for (int node = 0; node < trace.size(); ++node) {
      if (!stale[node] || !is_ready(trace[node])) continue;
      stale[node] = false;
      if (!update(node)) continue;
      for (const int user : trace[node].users) stale[user] = changed = true;
    }
  }
}

Run Runs::of(int node, int back, int width_bits) const {
  if (node == kNoNode) return constant_run({});
  const std::optional<Table>& table = tables_[node];
  return table ? (*table)[back][width_bits] : Run{};
}

bool Runs::is_ready(const Node& node) const {
  const auto has_table = [&](int operand) { return operand == kNoNode || tables_[operand].has_value(); };
  if (node.kind == Node::Kind::kChoice) return std::ranges::any_of(node.operands, has_table);
  return std::ranges::all_of(node.operands, has_table);
}

bool Runs::update(int node) {
  Table table;
  bool changed = !tables_[node];
  for (int back = 0; back < 4; ++back) {
    for (int bits = 0; bits <= kWidestBits; ++bits) {
      Run& run = table[back][bits];
      const bool is_flat = bits == 0 || (trace_[node].bytes != 0 && trace_[node].dims.extent[back] == 1);
      run = !is_flat           ? evaluate(trace_[node], back, bits)
            : back + bits == 0 ? constant_run(evaluate(trace_[node], 0, 0).first)
                               : table[0][0];
      if (!tables_[node]) continue;
      const Run old = of(node, back, bits);
      run = either(old, run);
      changed = changed || run.first.bits != old.first.bits || run.step != old.step || run.doubt != old.doubt;
    }
  }
  tables_[node] = table;
  return changed;
}

// An integer that is added to an address counts elements.
Run Runs::operand(const Node& node, std::size_t index, int back, int width_bits) const {
  const int from = node.operands[index];
  const Run run = of(from, back, width_bits);
  const bool counts_elements = is_address(node) && (node.is(Operation::kPlus) || node.is(Operation::kMinus)) &&
                               from != kNoNode && !is_address(trace_[from]);
  return counts_elements ? Group::product(run, constant_run(Residue::exactly(node.bytes))) : run;
}

Run Runs::evaluate(const Node& node, int back, int width_bits) const {
  if (node.kind == Node::Kind::kOpaque) return {};
  if (node.kind == Node::Kind::kChoice) {
    std::optional<Run> all;
    for (const int from : node.operands) {
      if (tables_[from]) all = all ? either(*all, of(from, back, width_bits)) : of(from, back, width_bits);
    }
    return all.value_or(Run{});
  }
  const Group group{width_bits};
  const Run a = operand(node, 0, back, width_bits);
  const Run b = operand(node, 1, back, width_bits);
  const Run c = operand(node, 2, back, width_bits);
  const bool is_signed = node.element == ElementKind::kSigned;
  // Signed arithmetic does not overflow, but a conversion may.
  const auto computed = [&](const Run& run) { return group.in_type(run, node, !is_signed); };
  const auto converted = [&](const Run& run, int from) {
    const bool widens = from != kNoNode && trace_[from].is_integer() &&
                        (trace_[from].element == node.element ? trace_[from].bytes <= node.bytes
                                                              : is_signed && trace_[from].bytes < node.bytes);
    return group.in_type(run, node, !widens);
  };
  switch (node.operation) {
    case Operation::kNumber:
      return constant_run(numbers_.of(*node.statement, node.statement->operand(1)));
    case Operation::kCoordinates:
      if (back == node.detail)
        return {{node.dims.extent[back] <= 1 << width_bits ? Residue::kAllBits : width_bits, 0, {Cause::kIndex}}, 1};
      return constant_run(node.bits() == 0 ? Residue::exactly(0) : Residue::unknown({Cause::kIndex}));
    case Operation::kFresh:
    case Operation::kCast:
    case Operation::kBroadcast:
      return converted(a, node.operands[0]);
    case Operation::kAssign:
      return converted(b, node.operands[1]);
    case Operation::kMove: {
      const int source = source_axis(node.detail, back);
      return back < node.dims.rank && source < 4 ? of(node.operands[0], source, width_bits)
                                                 : of(node.operands[0], 0, 0);
    }
    case Operation::kPlus:
      return computed(Group::sum(a, b, 1));
    case Operation::kMinus:
      if (!is_address(node) && node.operands[0] != kNoNode && is_address(trace_[node.operands[0]]))
        return made_of(a, b, {});
      return computed(Group::sum(a, b, -1));
    case Operation::kTimes:
      return computed(Group::product(a, b));
    case Operation::kShiftLeft:
      if (!b.is_constant() || !b.first.is_exact()) return computed(made_of(a, b, a.first << b.first));
      return group.in_type(Group::product(a, made_of(b, b, Residue::exactly(1) << b.first)), node, true);
    case Operation::kShiftRight:
      return computed(group.shift_right(a, b, 8 * node.bytes));
    case Operation::kQuotient:
      return computed(group.quotient(a, b, is_signed));
    case Operation::kRemainder:
      return computed(group.remainder(a, b, is_signed));
    case Operation::kAnd:
    case Operation::kOr:
    case Operation::kXor:
      return computed(group.bitwise(node.operation, a, b));
    case Operation::kLess:
    case Operation::kAtMost:
      return group.comparison(a, b, static_cast<int>(node.is(Operation::kAtMost)), node.detail != 0);
    case Operation::kExtreme:
      return computed(Group::either_lane(a, b));
    case Operation::kWhere: {
      Run run = a.is_constant() ? either(b, c) : Group::either_lane(b, c);
      if (!a.is_constant() && run.is_constant()) run.step.reset();
      // A condition whose first lane stands apart picks that lane from the other side.
      run.doubt = std::max(run.doubt, a.doubt);
      return computed(run);
    }
    case Operation::kFunction:
    case Operation::kLoad:
      return made_of(a, made_of(b, c, {}), {});
    default:
      return {};
  }
}

}  // namespace tegula::detail
