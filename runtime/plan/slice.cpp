#include "plan/slice.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::string_view kOutputMemory = "memory that is read through a pointer to non-const";

std::string_view obstacle_in(const Node& node) {
  if (node.is(Operation::kProduct) || node.is(Operation::kFuse)) return "a product";
  if (node.is(Operation::kAtomic)) return "an atomic";
  if (node.is(Operation::kFetch)) return "a fetched tile";
  if (node.is(Operation::kLoad) && (node.detail & kOfWritable) != 0) return kOutputMemory;
  const bool moves_lanes = node.is(Operation::kFold) || node.is(Operation::kPick) || node.is(Operation::kScan);
  return moves_lanes && node.element == ElementKind::kReal ? "a reduction or scan of floats" : "";
}

// A trace is hardly optimised, so most of its accesses name no address space.
bool is_on_stack(const Statement& access) {
  return access.opcode.find(".local") != kAbsent || access.text.find("[%SP") != kAbsent;
}

}  // namespace

Slice::Slice(const Trace& trace, const std::vector<bool>& writable)
    : trace_(&trace), writable_(&writable), nodes_(trace.nodes.size()) {}

void Slice::add_node(int node) {
  waiting_nodes_.push_back(node);
  follow();
}

void Slice::add_register(const Statement& user, std::string_view name) {
  want(user, name, false);
  follow();
}

void Slice::follow() {
  while (!waiting_nodes_.empty() || !waiting_steps_.empty()) {
    for (const int node : std::exchange(waiting_nodes_, {})) follow_node(node);
    for (const Step step : std::exchange(waiting_steps_, {})) follow_statement(step);
  }
}

void Slice::want(const Statement& user, std::string_view name, bool is_address) {
  for (const Statement* definition : trace_->ptx.definitions(user, name)) {
    if (statements_.emplace(definition, is_address).second) waiting_steps_.push_back({definition, is_address});
  }
}

void Slice::follow_node(int index) {
  if (index == kNoNode || nodes_[index]) return;
  nodes_[index] = true;
  const Node& node = (*trace_)[index];
  if (obstacle_.empty()) obstacle_ = obstacle_in(node);
  if (node.is(Operation::kNumber)) want(*node.statement, node.statement->operand(1), false);
  // A variable's old value gives an assignment only its type.
  waiting_nodes_.insert(waiting_nodes_.end(), node.operands.begin() + static_cast<int>(node.is(Operation::kAssign)),
                        node.operands.end());
}

void Slice::follow_statement(Step step) {
  const Statement& statement = *step.statement;
  if (statement.opcode == "tg.value") {  // It is the result of the operation before it.
    const auto later = std::ranges::find_if(trace_->nodes, [&](const Node& node) {
      return node.kind != Node::Kind::kOperation || node.statement > &statement;
    });
    waiting_nodes_.push_back(static_cast<int>(later - trace_->nodes.begin()) - 1);
    return;
  }
  if (const auto parameter = parameter_read_by(statement); parameter && step.is_address) {
    if (*parameter < writable_->size() && (*writable_)[*parameter]) {
      obstacle_ = kOutputMemory;
      reads_output_plainly_ = true;
    }
  }
  // What the trace keeps on its stack may be anything that is put there.
  const bool is_load = statement.name() == "ld" && !statement.opcode.starts_with("ld.param");
  if (is_load && is_on_stack(statement)) {
    for (const Statement& store : trace_->ptx.statements()) {
      if (store.name() == "st" && is_on_stack(store) && statements_.emplace(&store, step.is_address).second)
        waiting_steps_.push_back({&store, step.is_address});
    }
  }
  const bool is_address = step.is_address || (is_load && !is_on_stack(statement));
  want(statement, statement.guard, is_address);
  for (const std::string_view name : registers_in(statement.text)) want(statement, name, is_address);
}

}  // namespace tegula::detail
