// From a function's arguments to its kernel's constants and options.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <tegula/argument.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/options.hpp>
#include <tegula/stream.hpp>

#include "common/call.hpp"
#include "common/tilings.hpp"

namespace tegula::detail::untyped {

/// A tiling that suits one call.
struct Plan : Tiling {
  /// `asked` if the caller chose one, else the table's for `length` elements. The vector suits all of `memory`, whose
  /// first entry gives the element type.
  Plan(const Call& call, const Stream& stream, Job job, const Tiling& asked, std::int64_t length,
       std::initializer_list<Argument> memory);

  /// On the CPU, an output of this many elements goes round the caches if it would only flush them.
  void will_write(std::int64_t count);
  /// Lowers the vector until it divides `pitch`.
  void align_to(std::int64_t pitch);

  /// The columns of a tile for rows of this length, which it holds whole if it can.
  [[nodiscard]] int columns_for(std::int64_t length) const;
  /// The columns of a tile that is cut in two dimensions. A thin array gets a thin tile of as many lanes.
  [[nodiscard]] int width_for(std::int64_t rows, std::int64_t columns) const;
  [[nodiscard]] int threads() const { return on_cpu ? 1 : 32 * warps; }
  /// The grid of a kernel that loops over this many tiles.
  [[nodiscard]] std::int64_t programs_for(std::int64_t tiles) const;
  [[nodiscard]] Options options() const;
  /// With the hardware's own exponential and reciprocal, which are good to a few units in the last place.
  [[nodiscard]] Options fast_options() const;

  /// `kernel` is made for any one element type, and runs for this call's.
  void launch(const DynamicKernel& kernel, Grid grid, Arguments arguments) const {
    retyped(kernel, element).launch(stream, grid, arguments);
  }

  const Stream& stream;
  ElementType element;
  bool on_cpu;
};

}  // namespace tegula::detail::untyped
