#include <algorithm>
#include <span>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/grouped_matmul.tg.hpp>
#include <tegula/kernels/linear.hpp>
#include <tuple>

#include "common/arrays.hpp"
#include "common/cost.hpp"
#include "common/remembered.hpp"

namespace tegula::detail::untyped {
namespace {

struct GroupedTile {
  int rows, columns, depth, warps, residents;
  double efficiency;  // the share of the instruction's peak that it reaches
};

constexpr GroupedTile kHopperGroupedTiles[] = {
    {16, 64, 256, 4, 2, 0.25}, {64, 128, 64, 4, 2, 0.7}, {128, 128, 64, 8, 1, 0.72}, {128, 256, 64, 8, 1, 0.9}};
constexpr GroupedTile kWarpGroupedTiles[] = {
    {16, 64, 64, 4, 2, 0.2}, {64, 128, 64, 4, 1, 0.45}, {128, 128, 64, 8, 1, 0.6}};
constexpr GroupedTile kFloatGroupedTiles[] = {{32, 64, 32, 4, 2, 0.4}};
constexpr GroupedTile kCpuGroupedTiles[] = {{4, 64, 64, 0, 8, 0.3}, {32, 64, 64, 0, 8, 0.7}};

struct GroupedShape {
  std::int64_t groups, m, n, k;
  int element_bytes;

  friend bool operator==(const GroupedShape&, const GroupedShape&) = default;
};

/// The sizes are on the device, so the model takes them to be spread around their mean.
TileChoice cheapest_grouped_tile(const DeviceProperties& device, const GroupedShape& shape) {
  const Card card(device);
  const auto used = static_cast<double>(std::min(shape.groups, shape.m)), bytes = 1.0 * shape.element_bytes;
  const auto m = static_cast<double>(shape.m), n = static_cast<double>(shape.n), k = static_cast<double>(shape.k);
  const bool uses_threads = card.is_cpu() || shape.element_bytes == 4, hopper = device.architecture == 90;
  Cheapest best;
  for (const GroupedTile& tile : card.is_cpu()  ? std::span<const GroupedTile>(kCpuGroupedTiles)
                                 : uses_threads ? std::span<const GroupedTile>(kFloatGroupedTiles)
                                 : hopper       ? std::span<const GroupedTile>(kHopperGroupedTiles)
                                                : kWarpGroupedTiles) {
    const MatrixUnit unit = uses_threads ? MatrixUnit::Threads : hopper ? MatrixUnit::Groups : MatrixUnit::Warps;
    const double sums = 1.0 * tile.rows * tile.columns, down = std::max(used, m / tile.rows + used / 2);
    TileChoice choice = matrix_tile(tile.rows, tile.columns, tile.depth, 0, tile.warps);
    choice.programs_per_multiprocessor = card.is_cpu() ? 0 : tile.residents;
    choice.programs = device.multiprocessors * tile.residents;
    best.consider(card, choice,
                  {.tiles = static_cast<std::int64_t>(down) * cdiv(shape.n, tile.columns),
                   .steps = cdiv(shape.k, tile.depth),
                   .step_cycles = sums * tile.depth / (card.multiply_adds(unit, shape.element_bytes) * tile.efficiency),
                   .step_bytes = card.is_cpu() ? 0 : (tile.rows + tile.columns) * tile.depth * bytes,
                   .tile_cycles = sums / 8,
                   .memory_bytes = (used * n * k + m * (n + k)) * bytes});
  }
  return best.choice;
}

}  // namespace

void grouped_matmul(const Stream& stream, const Array& a, const Array& b, const Argument& sizes, const Array& c) {
  constexpr std::int64_t kMostCount = std::int64_t{1} << 30;
  record_call(grouped_matmul, stream, a, b, sizes, c);
  Call call("grouped_matmul");
  require_rows(call, "a", a, 2);
  require_rank(call, "b", b, 3, 3);
  require_rows(call, "c", c, 2);
  const std::int64_t groups = extent_of(b, 2), m = extent_of(a, 1), n = extent_of(b, 0), k = extent_of(a, 0);
  if (extent_of(b, 1) != k || extent_of(c, 1) != m || extent_of(c, 0) != n) {
    call.refuse("a is " + shape_of(a) + ", b is " + shape_of(b) + " and c is " + shape_of(c) +
                ". They must be MxK, GxKxN and MxN, for G groups.");
  }
  if (std::max({groups, m, n, k}) > kMostCount) {
    call.refuse("a is " + shape_of(a) + " and b is " + shape_of(b) + ". No extent may exceed 2^30.");
  }
  call.reads("a", a);
  call.reads("b", b);
  call.reads("sizes", sizes, groups);
  call.writes("c", c);
  if (is_empty(c) || groups == 0) return;

  const DeviceProperties& device = stream.device().properties();
  const GroupedShape shape{groups, m, n, k, static_cast<int>(size_of(a.element()))};
  const TileChoice tile = remembered(std::tuple(shape, &device), [&] { return cheapest_grouped_tile(device, shape); });
  const std::int64_t height = std::min<std::int64_t>(m, tile.rows);
  const Array windows = viewed_as(a, {m - height + 1, height, k}, {stride_of(a, 1), stride_of(a, 1), 1});
  const bool transposed = stride_of(b, 0) != 1 && stride_of(b, 1) == 1;
  const Array matrices = transposed ? viewed_as(b, {groups, n, k}, {stride_of(b, 2), stride_of(b, 0), 1}) : b;
  const kernels::GroupedMatmul<bf16, bf16> kernel(
      {tile.rows, tile.columns, tile.depth, transposed},
      {.warps = tile.warps, .programs_per_multiprocessor = tile.programs_per_multiprocessor});
  retyped(kernel, a.element(), c.element())
      .launch(stream, tile.programs, {windows, matrices, sizes, first_of(c), stride_of(c, 1)});
}

}  // namespace tegula::detail::untyped
