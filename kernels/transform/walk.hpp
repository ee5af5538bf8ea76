// The elements that a transform visits: its operands' shapes, broadcast, and then put in the order of memory.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <tegula/kernels/transform.hpp>
#include <vector>

#include "common/call.hpp"

namespace tegula::detail::untyped {

inline constexpr int kMostOutputs = 4, kMostInputs = 12;

struct WalkedAxis {
  std::int64_t extent = 1;
  bool is_reduced = false;
  std::array<std::int64_t, kMostOutputs + kMostInputs> strides = {};  // for each operand; 0 if it does not vary
};

struct Walk {
  /// Checks shapes and overlaps. `along` matters only to a reduction.
  Walk(const Call& call, std::vector<Elements> outputs, const std::vector<Elements>& inputs, bool is_reduction,
       std::optional<Along> along = {});
  /// One output and then the inputs, which the caller has checked: numbers, and contiguous arrays of `count` elements.
  Walk(std::vector<Elements> checked, std::int64_t count);

  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
  /// How many of the elements an operand tells apart.
  [[nodiscard]] std::int64_t size_of_operand(int operand) const;
  /// Whether an operand's elements follow each other in memory, in the order of the axes.
  [[nodiscard]] bool is_dense(int operand) const;

  std::vector<Elements> operands;  // The outputs come first.
  int output_count;
  bool reduces;
  std::vector<WalkedAxis> axes;  // At least one, from the outermost. Those that continue each other are merged.
};

}  // namespace tegula::detail::untyped
