#include "transform/tiles.hpp"

#include <algorithm>
#include <bit>
#include <tegula/stream.hpp>

#include "common/tilings.hpp"

namespace tegula::detail::untyped {
namespace {

// The arrays that move nearly all of the bytes.
std::vector<int> main_arrays(const Walk& walk) {
  std::int64_t most = 0;
  for (int k = 0; k < std::ssize(walk.operands); ++k) {
    if (walk.operands[k].is_array()) most = std::max(most, walk.size_of_operand(k));
  }
  std::vector<int> arrays;
  for (int k = 0; k < std::ssize(walk.operands); ++k) {
    if (walk.operands[k].is_array() && walk.size_of_operand(k) >= most / 2) arrays.push_back(k);
  }
  return arrays;
}

// Another axis than the innermost along which a tile must be long: one along which an array is adjacent, or one that
// is reduced. It is -1 if there is none.
int second_axis(const Walk& walk) {
  for (const int k : main_arrays(walk)) {
    for (int axis = 0; axis < walk.rank() - 1; ++axis) {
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

}  // namespace

Tiling tiling_of(const Walk& walk, const DeviceProperties& device) {
  int narrowest = 16, widest = 1;
  for (const int k : main_arrays(walk)) {
    narrowest = std::min(narrowest, static_cast<int>(size_of(walk.operands[k].element)));
    widest = std::max(widest, static_cast<int>(size_of(walk.operands[k].element)));
  }
  const bool is_crossed = second_axis(walk) >= 0;
  if (!walk.reduces && walk.rank() == 1) return default_tiling(Job::Add, device.architecture, narrowest, 0);
  const int programs = !walk.reduces ? 0 : device.multiprocessors * (device.architecture == 0 ? 4 : 16);
  if (device.architecture == 0)
    return {.block = walk.reduces && !is_crossed ? 256 : 4096, .programs = programs, .width = is_crossed ? 64 : 0};
  if (is_crossed) {
    const int width = std::clamp(256 / narrowest, 32, 128);
    return {.block = widest <= 8 ? 4096 : 2048, .warps = 8, .programs = programs, .width = width};
  }
  return {.block = std::min(4096, (walk.reduces ? 16384 : 8192) / widest), .warps = 8, .programs = programs};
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
