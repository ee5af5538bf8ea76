#include "common/tile_choice.hpp"

#include <bit>
#include <charconv>

namespace tegula::detail::untyped {
namespace {

// The binding stops compiling if `Tiling` gains a field that is not named here.
template <class Visit>
void for_each_field(TileChoice& choice, Visit visit) {
  const TileChoice usual;
  auto& [block, warps, vector, loads, stores, resident, programs, width, ahead] = static_cast<Tiling&>(choice);
  visit("block", block, usual.block);
  visit("rows", choice.rows, usual.rows);
  visit("columns", choice.columns, usual.columns);
  visit("depth", choice.depth, usual.depth);
  visit("stages", choice.stages, usual.stages);
  visit("warps", warps, 0);
  visit("vector", vector, usual.vector);
  visit("loads", loads, usual.loads);
  visit("stores", stores, usual.stores);
  visit("programs_per_multiprocessor", resident, usual.programs_per_multiprocessor);
  visit("programs", programs, usual.programs);
  visit("width", width, usual.width);
  visit("ahead", ahead, usual.ahead);
  visit("splits", choice.splits, usual.splits);
  visit("swapped", choice.swapped, usual.swapped);
  visit("cluster", choice.cluster, usual.cluster);
}

}  // namespace

std::string label_of(TileChoice choice) {
  std::string label;
  for_each_field(choice, [&](const std::string& name, auto value, auto usual) {
    if (value != usual) label += (label.empty() ? "" : " ") + name + "=" + std::to_string(value);
  });
  return label;
}

bool set_field(TileChoice& choice, std::string_view word) {
  bool read = false;
  for_each_field(choice, [&](const std::string& name, auto& field, auto /*usual*/) {
    if (!word.starts_with(name + "=")) return;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + name.size() + 1, end, field);
    read = error == std::errc() && stop == end;
  });
  return read;
}

std::string problem_with_matrix_tile(const TileChoice& choice) {
  const struct {
    const char* name;
    int value, least, most;
  } fields[] = {{"rows", choice.rows, 1, 4096},
                {"columns", choice.columns, 1, 4096},
                {"depth", choice.depth, 1, 4096},
                {"stages", choice.stages, 0, 32},
                {"programs_per_multiprocessor", choice.programs_per_multiprocessor, 0, 32},
                {"programs", choice.programs, 0, 1 << 30},
                {"splits", choice.splits, 0, 1024},
                {"swapped", choice.swapped, 0, 1}};
  for (const auto& [name, value, least, most] : fields) {
    if (value >= least && value <= most) continue;
    return std::string("the tile's `") + name + "` is " + std::to_string(value) + ". Give " + std::to_string(least) +
           " to " + std::to_string(most) + ".";
  }
  if (choice.warps < 1 || choice.warps > 32 || !std::has_single_bit(static_cast<unsigned>(choice.warps))) {
    return "the tile's `warps` is " + std::to_string(choice.warps) + ". Give a power of two up to 32.";
  }
  return {};
}

}  // namespace tegula::detail::untyped
