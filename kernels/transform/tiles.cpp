#include "transform/tiles.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <tegula/stream.hpp>

#include "common/tilings.hpp"

namespace tegula::detail::untyped {
namespace {

// The arrays that move nearly all of the bytes.
struct MainArrays {
  explicit MainArrays(const Walk& walk) {
    const auto size = [&](int k) { return walk.operands[k].is_array() ? walk.size_of_operand(k) : -1; };
    std::int64_t most = 0;
    for (int k = 0; k < std::ssize(walk.operands); ++k) most = std::max(most, size(k));
    for (int k = 0; k < std::ssize(walk.operands); ++k) {
      if (size(k) < most / 2) continue;
      const int bytes = static_cast<int>(size_of(walk.operands[k].element));
      operands.set(k), narrowest = std::min(narrowest, bytes), widest = std::max(widest, bytes);
    }
  }

  std::bitset<kMostOutputs + kMostInputs> operands;
  int narrowest = 16, widest = 1;  // of their elements, in bytes
};

// Another axis than the innermost along which a tile must be long: one along which an array is adjacent, or one that
// is reduced. It is -1 if there is none.
int second_axis(const Walk& walk) {
  if (walk.rank() == 1) return -1;
  const MainArrays arrays(walk);
  for (int k = 0; k < std::ssize(walk.operands); ++k) {
    for (int axis = 0; axis < walk.rank() - 1 && arrays.operands[k]; ++axis) {
      const std::int64_t stride = walk.axes[axis].strides[k];
      if (stride != 0 && stride < walk.axes.back().strides[k]) return axis;
    }
  }
  if (!walk.reduces || walk.axes.back().is_reduced) return -1;
  return static_cast<int>(std::ranges::find_if(walk.axes, &WalkedAxis::is_reduced) - walk.axes.begin());
}

// A power of two up to `most` that leaves few lanes idle at the axis's end.
int fitting(std::int64_t extent, int most) {
  constexpr int kShortest = 64;
  int tile = extent >= most ? most : static_cast<int>(std::bit_ceil(static_cast<unsigned>(extent)));
  while (tile > kShortest && cdiv(extent, tile) * tile - extent > extent / 8) tile /= 2;
  return tile;
}

Tiling reduction_tiling(const Walk& walk, int multiprocessors, int crossed_width) {
  constexpr int kShortRow = 512;
  const MainArrays arrays(walk);
  const int widest = std::max(2, arrays.widest);
  const std::int64_t columns = walk.axes.back().extent;
  // Past the cache, one stream that is read once is faster if it evicts only itself. Two are not.
  const unsigned loads = arrays.operands.count() == 1 ? unsigned{evict_first} : 0;
  if (walk.rank() == 1)
    return {.block = std::min(8192, 32768 / widest), .warps = 16, .loads = loads, .programs = 64 * multiprocessors};
  Tiling tiling{.block = 4096 / widest, .loads = loads, .programs = 8 * multiprocessors, .width = crossed_width};
  if (crossed_width != 0) return tiling;
  // A row's threads exchange their totals, so a short row gets few threads, and one that is not vectorised one warp.
  if (columns <= kShortRow) tiling.width = 128 / widest;
  if (columns % vector_of(walk) == 0) {
    tiling.block *= 2;
  } else {
    tiling.warps = 1, tiling.programs *= 4, tiling.block = std::min(tiling.block, 1024);
  }
  return tiling;
}

}  // namespace

bool runs_across_rows(const Walk& walk, const DeviceProperties& device) {
  const std::int64_t count = walk.size_of_operand(0);
  if (device.architecture == 0 || walk.reduces || walk.rank() == 1 || count > highest<int>) return false;
  bool has_odd_rows = false;
  for (int k = 0; k < std::ssize(walk.operands); ++k) {
    if (!walk.operands[k].is_array() || walk.size_of_operand(k) < count) continue;
    if (!walk.is_dense(k)) return false;
    has_odd_rows = has_odd_rows || walk.axes.back().extent * size_of(walk.operands[k].element) % 16 != 0;
  }
  return has_odd_rows && second_axis(walk) < 0;
}

int vector_of(const Walk& walk) { return 16 / MainArrays(walk).narrowest; }

Tiling tiling_of(const Walk& walk, const DeviceProperties& device) {
  const auto [operands, narrowest, widest] = MainArrays(walk);
  const bool is_crossed = second_axis(walk) >= 0;
  const int width = !is_crossed ? 0 : narrowest == 1 ? 128 : narrowest <= 4 ? 64 : 32;
  if (!walk.reduces && walk.rank() == 1) return default_tiling(Job::Add, device.architecture, narrowest, 0);
  if (device.architecture == 0) {
    const int programs = walk.reduces ? 4 * device.multiprocessors : 0;
    return {.block = walk.reduces && !is_crossed ? 256 : 4096, .programs = programs, .width = width};
  }
  if (walk.reduces) return reduction_tiling(walk, device.multiprocessors, width);
  if (is_crossed) return {.block = widest <= 8 ? 4096 : 2048, .warps = 8, .width = width};
  return {.block = std::min(2048, 4096 / widest), .warps = 4};
}

std::vector<int> tile_of(const Walk& walk, const Tiling& tiling) {
  if (walk.rank() == 1) return {tiling.block};
  std::vector<int> tile(walk.axes.size(), 1);
  int room = tiling.block;
  const auto fill = [&](int axis, int most) {
    room *= tile[axis];
    tile[axis] = std::max(tile[axis], fitting(walk.axes[axis].extent, std::min(most, room)));
    room /= tile[axis];
  };
  fill(walk.rank() - 1, tiling.width != 0 ? tiling.width : room);
  if (const int second = second_axis(walk); second >= 0) fill(second, tiling.block);
  for (int axis = walk.rank() - 1; axis >= 0; --axis) fill(axis, tiling.block);
  return tile;
}

std::int64_t parts_of(std::int64_t totals, std::int64_t steps, std::int64_t programs) {
  if (totals > kKeptCounters || steps <= 2 || programs == 0) return 1;
  return cdiv(steps, std::max<std::int64_t>(2, cdiv(steps * totals, programs)));
}

}  // namespace tegula::detail::untyped
