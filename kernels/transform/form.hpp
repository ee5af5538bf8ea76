// All that a transform's kernel is specialised on, and its text.
#pragma once
#include <array>
#include <optional>
#include <tegula/kernels/transform.hpp>
#include <tegula/source.hpp>
#include <vector>

namespace tegula::detail::untyped {

struct Form {
  enum class Role { Output, Input, Number, Coordinate };
  enum class Step { None, One, Stride, WholeStride };  // A stride is a parameter. A whole one is a multiple of `unit`.

  struct Operand {
    Role role;
    ElementType element;
    std::array<Step, Dimensions::kMaxRank> steps = {};
    bool is_flat = false;  // It is indexed by the element's position, and not by its coordinates.
    friend bool operator==(const Operand&, const Operand&) = default;
  };
  struct Axis {
    int tile;
    bool is_reduced;
    bool is_whole = false;  // Its extent is a multiple of `unit`.
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  Lambda function;  // Its options are the kernel's.
  std::vector<Operand> operands = {};
  std::vector<Axis> axes = {};
  int unit = 1;  // The most elements of an array that make 16 bytes. A launch itself notes only multiples of 16.
  unsigned loads = 0, stores = 0;
  bool takes_turns = false;   // The grid is smaller than the count of tiles, of which there is one axis.
  bool is_flat = false;       // A tile is a run of positions, as long as the first axis's tile, across the rows.
  bool skips_masked = false;  // The function is not called for lanes that are masked off.

  // Of a reduction.
  std::optional<Fold> fold = {};
  std::optional<Lambda> combining = {};
  ElementType identity = ElementType::Other;  // of the user's own
  bool has_parts = false;                     // Several programs share each total.

  friend bool operator==(const Form&, const Form&) = default;
};

/// The room that a partial total has in scratch memory, whatever its type.
inline constexpr int kPartialBytes = 16;

/// The kernel is `transform`. Its parameters are each operand with its strides, then the extents, the user's identity,
/// and for parts their totals and a counter for each tile. A reduction's grid is {tiles, parts}. Another's has the
/// innermost axis along X, the next along Y, and the rest along Z.
Source source_of(const Form& form);

}  // namespace tegula::detail::untyped
