// Every decision about a kernel's tiles, in the form that the cost model, the tuner and tuning files share.
#pragma once
#include <string>
#include <string_view>
#include <tegula/kernels/tiling.hpp>

namespace tegula::detail::untyped {

/// A function of arrays or rows needs the `Tiling` alone. One that multiplies matrices leaves `block` at 0, and gives
/// the extents instead.
struct TileChoice : Tiling {
  int rows = 0, columns = 0, depth = 0;  ///< Of the sums, and of one step. In attention: queries, keys and head size.
  int stages = 0;                        ///< Of a pipeline; 0 for a plain loop, whose loads run ahead.
  int splits = 0;                        ///< The parts of a tile of the last wave; 0 leaves them to the model.
  int swapped = 0;                       ///< 1 if the product is made as its transpose, with the operands swapped.
  int cluster = 0;                       ///< The programs of a cluster, which divide each part's steps further.

  friend bool operator==(const TileChoice&, const TileChoice&) = default;
};

constexpr TileChoice matrix_tile(int rows, int columns, int depth, int stages, int warps) {
  return {{.warps = warps}, rows, columns, depth, stages};
}

/// Such as "block=512 warps=4". Fields at their defaults are left out.
std::string label_of(TileChoice choice);
/// Sets the field that one word of a label names. False if it is no such word.
bool set_field(TileChoice& choice, std::string_view word);

/// What is wrong with a choice of a matrix tile and the remedy, or nothing.
std::string problem_with_matrix_tile(const TileChoice& choice);

}  // namespace tegula::detail::untyped
