// The cost model. A function says what each of its candidate tiles would ask of the card, and this says which is
// cheapest, and how to spread it over the multiprocessors.
#pragma once
#include <cstdint>
#include <limits>
#include <tegula/device.hpp>

#include "common/tile_choice.hpp"

namespace tegula::detail::untyped {

/// The instructions that make a product.
enum class MatrixUnit {
  Groups,   ///< wgmma
  Warps,    ///< mma.sync
  Threads,  ///< FMA
};

/// A device's limits, with its rates in cycles of its clock.
struct Card {
  explicit Card(const DeviceProperties& of);

  [[nodiscard]] bool is_cpu() const { return device.architecture == 0; }
  /// The most that one multiprocessor makes in a cycle, from operands of this size.
  [[nodiscard]] double multiply_adds(MatrixUnit unit, int element_bytes) const;

  const DeviceProperties& device;
  double memory_rate;  ///< Bytes a cycle from the device's memory.
};

/// What a launch with one choice asks of a card: `tiles` tiles, each a loop of `steps` steps.
struct Demand {
  std::int64_t tiles = 0, steps = 1;
  double step_cycles = 0;         ///< One step's arithmetic, on a multiprocessor that has enough programs.
  double step_latency = 0;        ///< The cycles that a step leaves it idle if its program is alone there.
  double step_bytes = 0;          ///< What one step reads from L2.
  double padding_bytes = 0;       ///< Those of them that lie past an edge, which TMA fills in slowly.
  double tile_cycles = 0;         ///< A tile's prologue and epilogue.
  double memory_bytes = 0;        ///< What the whole launch must move to and from memory.
  double part_bytes = 0;          ///< The sums of one part of a tile; 0 if a tile's steps cannot be split.
  bool has_tails = false;         ///< Whether a program can take several tiles' parts, as `kernels::Split` describes.
  std::int64_t shared_bytes = 0;  ///< A program's.
  int registers = 0;              ///< A thread's.
};

/// A choice, and how its tiles are spread.
struct Schedule {
  TileChoice choice;
  double cycles = std::numeric_limits<double>::infinity();
  int resident = 0;           ///< Programs that fit on a multiprocessor.
  std::int64_t programs = 0;  ///< The grid, for a kernel whose programs loop over tiles.
  /// The last `split_tiles` tiles are each in `parts` parts: one of `head` steps, and the others of up to `tail`.
  int split_tiles = 0, parts = 1, head = 0, tail = 0;
};

/// The choice's `splits` and `programs` hold unless they are 0. One that does not fit the card costs infinitely much.
Schedule schedule_for(const Card& card, const TileChoice& choice, const Demand& demand);

/// The cheapest schedule so far. The first of equals stays.
struct Cheapest : Schedule {
  void consider(const Card& card, const TileChoice& candidate, const Demand& demand) {
    const Schedule next = schedule_for(card, candidate, demand);
    if (next.cycles < cycles) Schedule::operator=(next);
  }
};

}  // namespace tegula::detail::untyped
