// What some values of a kernel are worked out from, through tiles and plain numbers.
#pragma once
#include <set>
#include <string_view>
#include <vector>

#include "plan/trace.hpp"

namespace tegula::detail {

class Slice {
 public:
  /// `writable` says of each parameter whether the kernel may write through it.
  Slice(const Trace& trace, const std::vector<bool>& writable);

  void add_node(int node);
  void add_register(const Statement& user, std::string_view name);

  [[nodiscard]] bool has(int node) const { return nodes_[node]; }
  /// The first thing in it that warps which only load could not know, in the user's words. Empty if there is none.
  [[nodiscard]] std::string_view obstacle() const { return obstacle_; }
  /// Whether that is a read such as `p[i]`, which the language does not see.
  [[nodiscard]] bool reads_output_plainly() const { return reads_output_plainly_; }

 private:
  struct Step {
    const Statement* statement;
    bool is_address;  // of a plain read
  };

  void follow();
  void follow_node(int index);
  void follow_statement(Step step);
  void want(const Statement& user, std::string_view name, bool is_address);

  const Trace* trace_;
  const std::vector<bool>* writable_;
  std::vector<bool> nodes_;
  std::set<std::pair<const Statement*, bool>> statements_;
  std::vector<int> waiting_nodes_;
  std::vector<Step> waiting_steps_;
  std::string_view obstacle_;
  bool reads_output_plainly_ = false;
};

}  // namespace tegula::detail
