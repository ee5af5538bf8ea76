// The operands of a linear layer, checked against each other.
#pragma once
#include <cstdint>
#include <tegula/kernels/linear.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {

struct LinearShape {
  std::int64_t tokens, features, depth;  // `features` are y's columns
  ElementType x, w;
  std::int64_t x_group, w_group;  // the columns that share a scale, or 0 for all
  bool gated;
  bool aligned;  // Every row starts and ends at a multiple of 16 bytes.

  [[nodiscard]] bool is_int4() const { return w == ElementType::U32; }
  /// Whether 8-bit floats have scales that change with the depth.
  [[nodiscard]] bool has_blocks() const { return !is_int4() && (x_group | w_group) != 0; }
  [[nodiscard]] int halves() const { return gated ? 2 : 1; }
  /// The bytes of so many columns of one row of the weights.
  [[nodiscard]] std::int64_t weight_bytes(std::int64_t columns) const {
    return is_int4() ? columns / 2 : columns * static_cast<std::int64_t>(size_of(w));
  }

  friend bool operator==(const LinearShape&, const LinearShape&) = default;
};

/// Refuses what `linear` does not take.
LinearShape checked_layer(Call& call, const LinearOperand& x, const LinearOperand& w, const Array& y,
                          const LinearExtras& extras);

}  // namespace tegula::detail::untyped
