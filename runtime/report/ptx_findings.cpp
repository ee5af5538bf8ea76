#include "report/ptx_findings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "base/format.hpp"
#include "report/words.hpp"

namespace tegula::detail {
namespace {

using Words = std::vector<std::string_view>;
using Graph = std::vector<std::vector<int>>;

// Appends the nodes that `root` reaches and that are not yet seen, each after all that it leads to.
void walk(const Graph& graph, int root, std::vector<bool>& seen, std::vector<int>& order) {
  if (seen[root]) return;
  seen[root] = true;
  std::vector<std::pair<int, std::size_t>> path{{root, 0}};
  while (!path.empty()) {
    const int node = path.back().first;
    const std::size_t edge = path.back().second++;
    if (edge == graph[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const int next = graph[node][edge]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
}

// By strongly connected components. A branch backwards proves nothing: cold blocks are placed last and jump back.
std::vector<bool> nodes_on_cycles(const Graph& graph) {
  const int count = static_cast<int>(graph.size());
  Graph reversed(count);
  std::vector<bool> cyclic(count);
  std::vector<bool> seen(count);
  std::vector<int> order;
  for (int node = 0; node < count; ++node) {
    walk(graph, node, seen, order);
    for (const int next : graph[node]) {
      reversed[next].push_back(node);
      if (next == node) cyclic[node] = true;
    }
  }
  seen.assign(count, false);
  for (auto root = order.rbegin(); root != order.rend(); ++root) {
    std::vector<int> component;
    walk(reversed, *root, seen, component);
    if (component.size() < 2) continue;
    for (const int node : component) cyclic[node] = true;
  }
  return cyclic;
}

class ControlFlow {
 public:
  int block() const { return static_cast<int>(edges_.size()) - 1; }

  void read(const Words& words) {
    const bool guarded = words[0].starts_with('@');
    const std::string_view operation = words.size() > 1 && guarded ? words[1] : words[0];
    if (words.size() == 1 && operation.ends_with(':')) {
      next_block(true);
      labels_[operation.substr(0, operation.size() - 1)] = block();
    } else if (operation == "bra" || operation == "bra.uni") {
      branches_.emplace_back(block(), words.back());
      next_block(guarded);
    } else if (operation == "ret" || operation == "exit") {
      next_block(guarded);
    }
  }

  std::vector<bool> blocks_in_loops() const {
    Graph graph = edges_;
    for (const auto& [from, label] : branches_) {
      if (const auto target = labels_.find(label); target != labels_.end()) graph[from].push_back(target->second);
    }
    return nodes_on_cycles(graph);
  }

 private:
  void next_block(bool falls_through) {
    if (falls_through) edges_.back().push_back(block() + 1);
    edges_.emplace_back();
  }

  Graph edges_{1};
  std::map<std::string_view, int> labels_;
  std::vector<std::pair<int, std::string_view>> branches_;
};

// Follows `.loc FILE LINE COLUMN, function_name F, inlined_at FILE LINE COLUMN` outwards to the user's text.
class UserLines {
 public:
  struct Place {
    std::string_view file;
    int line = 0;
  };

  explicit UserLines(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      if (trimmed(line).starts_with(".file")) files_[count_at(words_of(line), 1)] = quoted_in(line);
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

  Place current() const { return current_; }

 private:
  using Position = std::array<int, 3>;

  static Position position_at(const Words& words, std::size_t first) {
    return {count_at(words, first), count_at(words, first + 1), count_at(words, first + 2)};
  }

  static bool is_ours(std::string_view file) {
    return file.find("tegula/dsl/") != std::string_view::npos || file.ends_with("tegula/dsl.hpp");
  }

  std::map<int, std::string_view> files_;
  std::map<Position, Place> latest_;
  Place current_;
};

std::optional<Finding> finding_in(const Words& words) {
  using Kind = Finding::Kind;
  const std::string_view operation = words.size() > 1 && (words[0] == "//" || words[0][0] == '@') ? words[1] : words[0];
  const std::string_view last = words.back();
  if (words[0] != "//") {
    const bool waits = operation.starts_with("bar.sync") || operation.starts_with("bar.red") ||
                       operation.starts_with("barrier.sync") || operation.starts_with("barrier.red");
    return waits ? std::optional(Finding{.kind = Kind::Barrier}) : std::nullopt;
  }
  if (operation == "tg.load" || operation == "tg.store") {
    return Finding{.kind = operation == "tg.load" ? Kind::Load : Kind::Store,
                   .bytes = count_at(words, 2),
                   .element_bytes = count_at(words, 3),
                   .how = std::string(last.starts_with("why=") ? last.substr(4) : "")};
  }
  if (operation == "tg.unaligned") return Finding{.kind = Kind::Fallback, .how = "alignment"};
  if (operation == "tg.ragged") return Finding{.kind = Kind::Fallback, .how = "mask"};
  if (operation == "tg.convert") return Finding{.kind = Kind::Conversion, .how = std::string(last)};
  if (operation == "tg.dot") return Finding{.kind = Kind::Product, .how = std::string(last)};
  return std::nullopt;
}

}  // namespace

std::vector<Finding> find_in_ptx(std::string_view ptx) {
  const std::vector<std::string_view> lines = split_text(ptx, '\n');
  UserLines user_lines(lines);
  ControlFlow flow;
  std::vector<std::pair<Finding, int>> found;
  bool in_assembly = false;  // A loop within one `asm` is a wait, not a loop of the user's.
  for (const std::string_view line : lines) {
    const Words words = words_of(line);
    if (words.empty()) continue;
    if (words[0] == ".loc") {
      user_lines.read(words);
    } else if (words[0] == "//" && words.back() == "asm") {
      in_assembly = words[1] == "begin";
    } else if (std::optional<Finding> finding = finding_in(words)) {
      finding->file = user_lines.current().file;
      finding->line = user_lines.current().line;
      found.emplace_back(*finding, flow.block());
    } else if (!in_assembly) {
      flow.read(words);
    }
  }

  const std::vector<bool> in_loop = flow.blocks_in_loops();
  const auto identity = [](const Finding& f) {
    return std::tie(f.file, f.line, f.kind, f.in_loop, f.bytes, f.element_bytes, f.how);
  };
  for (auto& [finding, block] : found) finding.in_loop = in_loop[block];
  std::sort(found.begin(), found.end(),
            [&](const auto& a, const auto& b) { return identity(a.first) < identity(b.first); });
  std::vector<Finding> findings;
  for (const auto& [finding, block] : found) {
    if (!findings.empty() && identity(findings.back()) == identity(finding)) {
      ++findings.back().count;
    } else {
      findings.push_back(finding);
    }
  }
  return findings;
}

}  // namespace tegula::detail
