// What the row functions share: arrays that are contiguous or strided, and the cutting of a few long rows into parts.
#pragma once
#include <cstdint>
#include <tegula/kernels/rows.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {

/// An array, as a row kernel takes it.
struct PitchedRows {
  Argument first;
  std::int64_t pitch;  // in elements
};

/// A call whose arrays of rows all have one shape.
class RowCall : public Call {
 public:
  /// The shape is that of `model` if it is a tensor, and else `sizes`.
  RowCall(const char* function, const char* parameter, const Argument& model, RowSizes sizes);

  /// As `reads` and `writes`, for a pointer or a tensor.
  PitchedRows reads_rows(const char* parameter, const Argument& array);
  PitchedRows writes_rows(const char* parameter, const Argument& array, InPlace may_be);

  std::int64_t rows, columns;

 private:
  [[nodiscard]] PitchedRows rows_of(const char* parameter, const Argument& tensor) const;

  const char* model_name_;
  const Dimensions& shape_;
};

/// Each row is `count` parts of `stretch` columns, but the last has all that are left, which are at least 16.
struct RowParts {
  std::int64_t count, stretch;
  bool are_held = false;  // Whether there are several, and each fits in one tile.
};

/// Cuts the rows if they are too few to fill the card, or as `asked.programs` says. A plan that was not asked for then
/// gets a tile that suits the parts.
RowParts cut_rows(Plan& plan, const Tiling& asked, std::int64_t rows, std::int64_t columns);

}  // namespace tegula::detail::untyped
