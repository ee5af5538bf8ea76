// A few long rows would leave most of a GPU idle, so each is cut into parts, and takes two launches.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

enum class RowPass {
  Whole,    ///< A program has a whole row.
  Measure,  ///< A program shares the statistics of its part.
  Finish    ///< A program combines the statistics of its row, and writes its part.
};

inline constexpr int kMostRowParts = 512;

/// The grid is rows x parts. A part has `stretch` columns, and the last has all that are left.
template <RowPass PASS>
struct RowPart {
  int64_t row = program_id(Axis::X);
  int64_t index = PASS == RowPass::Whole ? 0 : program_id(Axis::Y);
  int64_t parts = PASS == RowPass::Whole ? 1 : num_programs(Axis::Y);
  int64_t begin, length;

  /// `Finish` starts only after `Measure` has waited for the input, so it need not wait until it reads the shares.
  RowPart(int64_t columns, int64_t stretch)
      : begin(index * stretch), length(index == parts - 1 ? columns - begin : stretch) {
    if constexpr (PASS != RowPass::Finish) await_previous_launch();
    start_next_launch();
  }

  /// `shares` is [statistics, rows, parts].
  void share(auto* shares, int statistic, auto value) const {
    store<unordered>(list(shares, statistic) + index, value);
  }
  /// That statistic of every part of the row.
  auto all(auto* shares, int statistic, auto otherwise) const {
    await_previous_launch();
    return load<unordered>(list(shares, statistic) + indices(), indices() < parts, otherwise);
  }
  auto* list(auto* shares, int statistic) const { return shares + (statistic * num_programs(Axis::X) + row) * parts; }
  static auto indices() { return arange<0, kMostRowParts>(); }
};

}  // namespace tegula::kernels
