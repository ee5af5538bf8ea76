// Spreads a layout from one tile to those that should share it, and notes what their smaller operands would need.
#pragma once
#include <vector>

#include "plan/passes.hpp"

namespace tegula::detail {

/// A layout in which some use reads a tile.
struct Demand {
  Layout layout;
  int loop_depth;
};

class Spreader {
 public:
  explicit Spreader(Planning& planning);

  [[nodiscard]] bool is_open(int node) const { return planning_.is_held(node) && !planning_.layouts[node]; }
  /// Gives the layout to an open tile, and passes it on to every open tile that it reaches with no conversion.
  void settle(int node, Layout layout);
  /// `user` reads its operands in this layout.
  void demand_of_operands(int user, Layout layout);
  /// The open tiles whose layout would be this one's, bit for bit.
  [[nodiscard]] std::vector<int> group_of(int node) const;
  [[nodiscard]] const std::vector<Demand>& demands(int node) const { return demands_[node]; }

 private:
  void tie(int a, int b);
  void demand(int node, Dims seen_as, Demand wanted);

  Planning& planning_;
  const Trace& trace_;
  std::vector<std::vector<int>> ties_;  // Tiles of one shape that meet lane by lane.
  std::vector<std::vector<Demand>> demands_;
};

}  // namespace tegula::detail
