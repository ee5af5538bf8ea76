// How each tile's lanes change along each axis: which are equal, which count up by one, and from what multiple.
#pragma once
#include <array>
#include <optional>
#include <vector>

#include "plan/numbers.hpp"
#include "plan/trace.hpp"

namespace tegula::detail {

/// What holds for every aligned group of some width along an axis. Addresses are in bytes.
struct Run {
  enum Doubt {
    kProved,
    /// C++ divides towards zero, so a negative group's first lane may stand apart. The others have the step, and
    /// `first` holds both for that lane and for what would be in step.
    kFirstLane,
    /// It is likely, and has to be tested.
    kLikely,
  };

  Residue first = {};
  std::optional<std::int64_t> step = {};  // From each lane to the next, if it is one known number.
  Doubt doubt = kProved;
  std::optional<Cause> stride = {};  // Of the unknown factor that left no step.

  [[nodiscard]] bool is_constant() const { return step == 0; }
};

class Runs {
 public:
  static constexpr int kWidestBits = 4;

  Runs(const Trace& trace, const Numbers& numbers);

  /// For groups of 2^width_bits lanes. Nothing is known of kNoNode but that it is constant.
  [[nodiscard]] Run of(int node, int back, int width_bits) const;

 private:
  using Table = std::array<std::array<Run, kWidestBits + 1>, 4>;

  [[nodiscard]] bool is_ready(const Node& node) const;
  [[nodiscard]] Run evaluate(const Node& node, int back, int width_bits) const;
  [[nodiscard]] Run operand(const Node& node, std::size_t index, int back, int width_bits) const;
  bool update(int node);

  const Trace& trace_;
  const Numbers& numbers_;
  std::vector<std::optional<Table>> tables_;
};

}  // namespace tegula::detail
