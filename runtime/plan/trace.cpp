#include "plan/trace.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tegula::detail {
namespace {

class TraceReader {
 public:
  TraceReader(const Ptx& ptx, std::vector<Node>& nodes) : ptx_(ptx), nodes_(nodes) {}

  void run() {
    const std::vector<const Statement*> lines = ptx_.all("tg.op");
    for (const Statement* line : lines) {
      operations_[line] = static_cast<int>(nodes_.size());
      nodes_.push_back(operation_in(*line));
    }
    for (const Statement* line : lines) {
      std::vector<int> operands(3, kNoNode);
      for (std::size_t i = 0; i < 3 && !nodes_[operations_[line]].is(Operation::kNumber); ++i) {
        if ((line->number(13) >> i & 1) == 0) operands[i] = node_of(*line, line->operand(i + 1));
      }
      nodes_[operations_[line]].operands = operands;
    }
    for (std::size_t i = 0; i < choices_.size(); ++i)
      read_choice(choices_[i].first, choices_[i].second);  // It adds more.
    for (int node = 0; node < static_cast<int>(nodes_.size()); ++node) {
      for (const int operand : nodes_[node].operands) {
        if (operand != kNoNode) nodes_[operand].users.push_back(node);
      }
    }
    for (int node = 0; node < static_cast<int>(lines.size()); ++node) pass_type_on(node);
  }

 private:
  using Definitions = std::span<const Statement* const>;

  static Node operation_in(const Statement& line) {
    const auto field = [&](std::size_t index) { return static_cast<int>(line.number(index)); };
    Node node{.kind = Node::Kind::kOperation,
              .operation = static_cast<Operation>(field(4)),
              .element = static_cast<ElementKind>(field(5)),
              .bytes = std::max(1, field(6)),
              .detail = field(7),
              .dims = {std::clamp(field(8), 0, 4)},
              .statement = &line};
    for (int back = 0, lanes = 1; back < node.dims.rank; ++back) {
      lanes *= node.dims.extent[back] = std::clamp(field(9 + back), 1, (1 << 18) / lanes);
    }
    return node;
  }

  int node_of(const Statement& user, std::string_view name, int copies_followed = 0) {
    constexpr int kLongestChain = 64;
    const Definitions definitions = ptx_.definitions(user, name);
    const Statement* const only = definitions.size() == 1 ? definitions[0] : nullptr;
    if (name == "-1") return kNoNode;
    if (operations_.contains(only)) return operations_[only];
    // The quick compiles of NVRTC's later versions copy every operand.
    const bool copies = only != nullptr && only->name() == "mov" && only->operand(0) == name;
    if (copies && copies_followed < kLongestChain) return node_of(*only, only->operand(1), copies_followed + 1);
    const auto [entry, is_new] = registers_.try_emplace({user.function, name}, static_cast<int>(nodes_.size()));
    if (!is_new) return entry->second;
    const bool chooses = !definitions.empty() && std::ranges::all_of(definitions, [&](const Statement* each) {
      return operations_.contains(each) || each->name() == "mov" || each->name() == "selp";
    });
    nodes_.push_back(chooses ? Node{.kind = Node::Kind::kChoice, .statement = definitions[0]} : Node{});
    if (chooses) choices_.emplace_back(entry->second, definitions);
    return entry->second;
  }

  void read_choice(int choice, Definitions definitions) {
    for (const Statement* definition : definitions) {
      for (std::size_t i = 1; i <= (definition->name() == "selp" ? 2U : 1U); ++i) {
        const bool unpacks = definition->operand(0).starts_with('{');
        const int operand = operations_.contains(definition)
                                ? operations_[definition]
                                : node_of(*definition, unpacks ? "" : definition->operand(i));
        if (operand != kNoNode) nodes_[choice].operands.push_back(operand);
      }
    }
  }

  // A choice has the type of what it chooses among.
  void pass_type_on(int from) {
    std::vector<int> waiting = nodes_[from].users;
    while (!waiting.empty()) {
      Node& user = nodes_[waiting.back()];
      waiting.pop_back();
      if (user.kind != Node::Kind::kChoice || user.bytes != 0) continue;
      user.element = nodes_[from].element;
      user.bytes = nodes_[from].bytes;
      user.dims = nodes_[from].dims;
      waiting.insert(waiting.end(), user.users.begin(), user.users.end());
    }
  }

  const Ptx& ptx_;
  std::vector<Node>& nodes_;
  std::map<const Statement*, int> operations_;
  std::map<std::pair<int, std::string_view>, int> registers_;
  std::vector<std::pair<int, Definitions>> choices_;
};

}  // namespace

bool Node::is_matrix() const { return std::ranges::count(dims.extent, 1) < 3; }

bool Node::has_shape_of(const Node& other) const {
  return dims.rank == other.dims.rank && std::ranges::equal(dims.extent, other.dims.extent);
}

std::vector<int> Node::shape() const {
  return {std::make_reverse_iterator(dims.extent + dims.rank), std::rend(dims.extent)};
}

int Node::site() const {
  return is(Operation::kFresh) ? detail : is(Operation::kProduct) ? detail / 16 : detail >> kSiteShift;
}

Trace::Trace(const Ptx& traced) : ptx(traced) { TraceReader(ptx, nodes).run(); }

int Trace::loop_depth(int node) const {
  return nodes[node].statement != nullptr ? ptx.loop_depth(*nodes[node].statement) : 0;
}

}  // namespace tegula::detail
