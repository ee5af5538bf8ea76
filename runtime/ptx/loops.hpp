// The loops of a graph of blocks, and how they nest.
#pragma once
#include <vector>

namespace tegula::detail {

/// For each block, those that may run next.
using BlockGraph = std::vector<std::vector<int>>;

class Loops {
 public:
  Loops() = default;
  explicit Loops(BlockGraph successors);

  [[nodiscard]] const BlockGraph& successors() const { return successors_; }
  /// The loops around a block, from the outermost. A loop is named by its first block.
  [[nodiscard]] const std::vector<int>& around(int block) const { return nests_.at(block); }
  [[nodiscard]] int depth(int block) const { return static_cast<int>(around(block).size()); }
  /// Whether a loop repeats `inner` without repeating `outer`.
  [[nodiscard]] bool repeats_apart(int inner, int outer) const;

 private:
  BlockGraph successors_;
  std::vector<std::vector<int>> nests_;
};

}  // namespace tegula::detail
