#include "matrix/matmul_tiles.hpp"

#include <algorithm>
#include <limits>
#include <span>

namespace tegula::detail::untyped {
namespace {

struct Candidate {
  int rows, columns, depth_bytes, stages, warps;
  double efficiency;  // of a multiprocessor that has enough such tiles, relative to the best
};

constexpr Candidate kHopper[] = {{128, 256, 128, 4, 8, 1.0},
                                 {128, 128, 128, 6, 8, 0.86},
                                 {64, 128, 256, 4, 8, 0.72},
                                 {64, 64, 256, 5, 4, 0.42},
                                 {16, 64, 256, 6, 4, 0.2}};
// Room for an operand that must be turned round, and for a second accumulator.
constexpr Candidate kHopperNarrow[] = {{128, 128, 128, 5, 8, 1.0}, {64, 64, 128, 5, 4, 0.45}};
constexpr Candidate kHopperEightBit[] = {{128, 128, 256, 3, 8, 1.0}, {64, 64, 128, 5, 4, 0.4}};
constexpr Candidate kPortable[] = {{256, 128, 128, 4, 8, 1.08},
                                   {128, 128, 128, 2, 4, 1.0},
                                   {128, 64, 64, 4, 4, 0.7},
                                   {64, 64, 128, 4, 4, 0.55},
                                   {16, 64, 256, 4, 4, 0.15}};
constexpr Candidate kFloatUnits[] = {{256, 64, 128, 2, 4, 1.0}, {64, 64, 64, 4, 4, 0.7}, {32, 32, 64, 4, 2, 0.4}};
// With no stages, producer warps make the loads.
constexpr Candidate kHopperDouble[] = {
    {128, 128, 256, 0, 8, 1.0}, {128, 64, 512, 0, 8, 0.94}, {32, 32, 128, 3, 2, 0.55}};
constexpr Candidate kDoubleUnits[] = {{128, 64, 128, 3, 4, 1.0}, {32, 32, 128, 3, 2, 0.5}};
constexpr Candidate kCpu[] = {{128, 128, 512, 1, 0, 1.0}, {32, 64, 256, 1, 0, 0.7}, {4, 64, 256, 1, 0, 0.3}};

std::span<const Candidate> candidates(int architecture, const ProductShape& shape, const MatmulOptions& asked) {
  using enum ElementType;
  const std::size_t bytes = size_of(shape.element);
  const bool eight_bit_float = shape.element == F8E4M3 || shape.element == F8E5M2;
  if (architecture == 0) return kCpu;
  if (shape.element == F64 && architecture == 90 && !asked.portable) return kHopperDouble;
  if (bytes == 8) return kDoubleUnits;
  if (bytes != 1 && shape.element != F16 && shape.element != BF16 && !(shape.element == F32 && asked.tf32)) {
    return kFloatUnits;
  }
  const bool restaged = bytes != 2 && !shape.depth_is_adjacent;
  if (architecture != 90 || asked.portable) return std::span(kPortable).subspan(restaged || eight_bit_float ? 2 : 0);
  if (restaged) return kHopperNarrow;
  if (eight_bit_float && !asked.fast_math) return kHopperEightBit;
  return kHopper;
}

std::int64_t count_tiles(const ProductShape& shape, int rows, int columns, int splits) {
  return shape.batch * splits * cdiv(shape.m, rows) * cdiv(shape.n, columns);
}

/// The time of the busiest multiprocessor, in multiply-adds at the best rate.
double cost(const Candidate& tile, int splits, const ProductShape& shape, int multiprocessors) {
  constexpr double kPrologueAndEpilogue = 256;  // in steps of K
  constexpr double kSecondLaunch = 1.2e7, kPartialSum = 6;
  const auto waves = static_cast<double>(cdiv(count_tiles(shape, tile.rows, tile.columns, splits), multiprocessors));
  const double one = tile.rows * tile.columns * (static_cast<double>(shape.k) / splits + kPrologueAndEpilogue);
  const double parts = static_cast<double>(shape.m * shape.n) * splits;
  return waves * one / tile.efficiency + (splits > 1 ? kSecondLaunch + kPartialSum * parts : 0);
}

MatmulOptions with_cheapest_tile(const DeviceProperties& device, const ProductShape& shape,
                                 const MatmulOptions& asked) {
  constexpr int kMostSplits = 16;
  const int bytes = static_cast<int>(size_of(shape.element));
  // Hopper's stores pass through shared memory, as do operands that are unaligned, converted or transposed.
  const bool needs_only_the_ring = device.architecture != 90 && shape.is_plain && bytes >= 2 && !asked.tf32;
  const int room = static_cast<int>(device.shared_bytes_per_program) - ((needs_only_the_ring ? 1 : 34) << 10);
  const bool on_cpu = device.architecture == 0, may_split = shape.may_split && asked.splits == 0 && !on_cpu;
  MatmulOptions best = asked;
  double least = std::numeric_limits<double>::infinity();
  for (const Candidate& tile : candidates(device.architecture, shape, asked)) {
    const int stages = on_cpu ? 1 : std::min(tile.stages, room / ((tile.rows + tile.columns) * tile.depth_bytes));
    if (!on_cpu && stages < std::min(3, tile.stages)) continue;
    for (int splits = std::max(1, asked.splits);; splits *= 2) {
      if (const double time = cost(tile, splits, shape, device.multiprocessors); time < least) {
        least = time;
        best.rows = tile.rows, best.columns = tile.columns, best.depth = tile.depth_bytes / bytes;
        best.stages = stages, best.warps = tile.warps, best.splits = splits;
      }
      // Each part must start where the copy engine can.
      if (!may_split || splits == kMostSplits || shape.k * bytes % (std::int64_t{splits} * 2 * 16) != 0) break;
    }
  }
  return best;
}

}  // namespace

MatmulOptions choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked) {
  MatmulOptions chosen = asked.rows == 0 ? with_cheapest_tile(device, shape, asked) : asked;
  chosen.splits = std::max(1, chosen.splits);
  if (chosen.programs == 0) {
    // Programs that fill a multiprocessor stay, so that their loads run ahead from one tile into the next.
    const std::size_t ring = size_of(shape.element) * (chosen.rows + chosen.columns) * chosen.depth * chosen.stages;
    const bool stays =
        device.architecture != 0 && (chosen.stages == 0 || 2 * ring > device.shared_bytes_per_multiprocessor);
    const std::int64_t tiles = count_tiles(shape, chosen.rows, chosen.columns, chosen.splits);
    const std::int64_t rounds = cdiv(tiles, stays ? device.multiprocessors : highest<int>);
    chosen.programs = static_cast<int>(cdiv(tiles, rounds));  // no more than that many rounds need
  }
  return chosen;
}

}  // namespace tegula::detail::untyped
