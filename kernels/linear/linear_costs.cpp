#include "linear/linear_costs.hpp"

#include <algorithm>
#include <bit>
#include <tegula/kernels/linear_parts.tg.hpp>
#include <tuple>

#include "common/cost.hpp"
#include "common/remembered.hpp"

namespace tegula::detail::untyped {
namespace {

// Fitted to an H100's times for every candidate on generated shapes, both alone and in chains of launches.
constexpr double kStepCyclesAWarp = 69;
constexpr double kByteFloatCycles = 0.038, kLevelCycles = 0.044;  // to convert one weight
constexpr double kScaledSumCycles = 0.037;  // in a tile that is made as its transpose, whose threads need many scales
constexpr double kLoneGroupLoss = 0.42;     // of a step's work, when no other warp group fills its waits
constexpr double kScaleLatency = 145, kArrivalCycles = 820;
constexpr double kTileCycles = 3200;
constexpr double kClusterCycles = 1600, kClusterSumCycles = 0.75;
constexpr double kMeetingCycles = 4900, kMetSumCycles = 0.2;  // of parts in scratch memory

constexpr int kUsualBytesBesideTheRing = 3 << 10;

class LinearCosts {
 public:
  LinearCosts(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant)
      : card_(device),
        shape_(shape),
        is_invariant_(batch_invariant),
        is_hopper_(device.architecture == 90),
        x_bytes_(static_cast<int>(size_of(shape.x))) {}

  [[nodiscard]] TileChoice cheapest() const {
    Cheapest best;
    for_each_candidate([&](const TileChoice& tile) { best.consider(card_, tile, demand_of(tile)); });
    return best.choice;
  }

 private:
  void for_each_candidate(const auto& consider) const {
    // Only these are known to have the registers for other tiles.
    const bool has_choice = is_hopper_ && shape_.aligned && x_bytes_ < 4;
    const int tokens =
        static_cast<int>(std::bit_ceil<unsigned>(std::clamp<std::int64_t>(shape_.tokens, 16, kFewTokens)));
    in_parts(streaming(tokens, 64), consider);
    if (has_choice && !is_invariant_) {
      in_parts(streaming(tokens, 64, 2), consider);
      if (!shape_.gated) in_parts(streaming(tokens, 128), consider);
      if (tokens == kFewTokens && shape_.weight_bytes(1) == 2) in_parts(streaming(tokens / 2, 64), consider);
    }
    if (shape_.tokens <= kFewTokens || x_bytes_ == 4) return;
    consider(staying(128));
    // Twice the features fit the registers unless a second accumulator or the weights' conversion needs them.
    if (has_choice && x_bytes_ == 2 && !shape_.has_blocks() && (shape_.gated || shape_.x == shape_.w))
      consider(staying(256));
  }

  [[nodiscard]] Demand demand_of(const TileChoice& tile) const {
    const int cluster = std::max(1, tile.cluster), splits = std::max(1, tile.splits);
    const double sums = static_cast<double>(tile.rows) * tile.columns * shape_.halves();
    const double weights = static_cast<double>(tile.columns) * shape_.halves() * tile.depth;
    const bool is_converted = shape_.x != shape_.w;
    const MatrixUnit unit = x_bytes_ == 4 ? MatrixUnit::Threads : is_hopper_ ? MatrixUnit::Groups : MatrixUnit::Warps;
    const double conversion = !is_converted ? 0 : shape_.is_int4() ? kLevelCycles : kByteFloatCycles;
    const double scaling = shape_.has_blocks() && tile.rows <= kFewTokens ? kScaledSumCycles / kernels::kScaleBlock : 0;
    const double work = sums * tile.depth * (1 / card_.multiply_adds(unit, x_bytes_) + scaling) + weights * conversion +
                        kStepCyclesAWarp * tile.warps;
    const double latency = (shape_.has_blocks() ? kScaleLatency : 0) + (tile.warps == 4 ? kLoneGroupLoss * work : 0);
    const auto rows = static_cast<double>(shape_.features * shape_.halves());
    return {.tiles = tiles_of(tile) * cluster * splits,
            .steps = cdiv(cdiv(shape_.depth, tile.depth), cluster * splits),
            .step_cycles = work,
            .step_latency = std::max(latency, kArrivalCycles / (tile.stages - 1) - work),
            .step_bytes = static_cast<double>(stage_bytes(tile)),
            .tile_cycles = kTileCycles + (cluster > 1 ? kClusterCycles + kClusterSumCycles * sums : 0) +
                           (splits > 1 ? kMeetingCycles + kMetSumCycles * sums * splits : 0),
            .memory_bytes = rows * static_cast<double>(shape_.weight_bytes(shape_.depth)) +
                            static_cast<double>(shape_.tokens * (shape_.depth * x_bytes_ + 2 * shape_.features)),
            .shared_bytes = tile.stages * stage_bytes(tile) + kUsualBytesBesideTheRing,
            .registers = shape_.is_int4() || shape_.gated || tile.rows > kFewTokens ? 255 : 128};
  }

  [[nodiscard]] std::int64_t tiles_of(const TileChoice& tile) const {
    return cdiv(shape_.tokens, tile.rows) * cdiv(shape_.features, tile.columns);
  }
  [[nodiscard]] std::int64_t stage_bytes(const TileChoice& tile) const {
    return std::int64_t{tile.rows} * x_bytes_ * tile.depth +
           shape_.halves() * tile.columns * shape_.weight_bytes(tile.depth);
  }

  /// As many stages as fit, up to `most`, with a depth that is halved until at least 3 do.
  void fit_stages(TileChoice& tile, int most, int residents) const {
    // Other cards pass 8-bit operands through shared memory as 16-bit ones, or lack the registers for long steps.
    if (!is_hopper_) tile.depth = std::min(tile.depth, x_bytes_ == 1 ? 64 : 128);
    // The threads copy unaligned rows themselves, which takes registers, and shared memory to change layouts in.
    if (!shape_.aligned) tile.depth = std::min(tile.depth, x_bytes_ == 1 ? 128 : 64);
    const int most_beside_kib = !shape_.aligned ? 42 : tile.rows > kFewTokens || x_bytes_ != 2 ? 34 : 20;
    const std::int64_t room = static_cast<std::int64_t>(card_.device.shared_bytes_per_program) / residents -
                              (residents > 1 ? kUsualBytesBesideTheRing + 512 : most_beside_kib << 10);
    while (room / stage_bytes(tile) < 3 && tile.depth > 32) tile.depth /= 2;
    tile.stages = static_cast<int>(std::clamp<std::int64_t>(room / stage_bytes(tile), 2, most));
  }

  /// A program for each tile, with room for `residents` of them. Each step costs hundreds of cycles whatever its depth,
  /// so steps are long.
  [[nodiscard]] TileChoice streaming(int tokens, int features, int residents = 1) const {
    const bool has_fixed_steps = shape_.has_blocks() || (x_bytes_ == 1 && is_invariant_);
    const bool has_long_steps = shape_.is_int4() && tokens == 16 && shape_.w_group % 128 == 0 && is_hopper_;
    const int depth = x_bytes_ == 4     ? 32
                      : has_fixed_steps ? kernels::kScaleBlock
                                        : (has_long_steps ? 512 : 256) / shape_.halves();
    TileChoice tile = matrix_tile(tokens, features, depth, 0, features / 16);
    if (shape_.is_int4())
      tile.depth = std::min<int>(tile.depth, std::max<std::int64_t>(32, 4 * (shape_.w_group & -shape_.w_group)));
    const bool needs_registers = shape_.gated && (tokens == kFewTokens || x_bytes_ == 1);
    if (x_bytes_ == 4 || (!is_hopper_ && needs_registers)) tile.warps = 8;
    fit_stages(tile, has_long_steps ? 3 : has_fixed_steps ? 6 : 4, residents);
    return tile;
  }

  /// Programs that fill the card once, and share out the tiles.
  [[nodiscard]] TileChoice staying(int rows_of_weights) const {
    const bool has_long_steps = is_hopper_ && !shape_.gated && !is_invariant_;
    TileChoice tile = matrix_tile(128, rows_of_weights / shape_.halves(),
                                  x_bytes_ > 1     ? 64
                                  : has_long_steps ? 256
                                                   : 128,
                                  0, 8);
    fit_stages(tile, 6, 1);
    const std::int64_t tiles = tiles_of(tile);
    tile.programs = static_cast<int>(cdiv(tiles, cdiv(tiles, card_.device.multiprocessors)));
    return tile;
  }

  /// Visits the tile whole, and with its depth in parts of at least two steps. Clusters sum sooner than scratch memory
  /// does, but only pairs can fill every multiprocessor.
  void in_parts(TileChoice tile, const auto& visit) const {
    visit(tile);
    for (const int parts : {2, 3, 4, 6, 8}) {
      if (is_invariant_ || cdiv(shape_.depth, tile.depth) < 2 * parts) return;
      if (tiles_of(tile) * parts > 2 * card_.device.multiprocessors) return;
      tile.cluster = is_hopper_ && parts % 2 == 0 ? 2 : 0;
      tile.splits = parts / std::max(1, tile.cluster);
      visit(tile);
    }
  }

  Card card_;
  const LinearShape& shape_;
  bool is_invariant_, is_hopper_;
  int x_bytes_;
};

}  // namespace

TileChoice cheapest_linear_tile(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant) {
  return remembered(std::tuple(shape, &device, batch_invariant),
                    [&] { return LinearCosts(device, shape, batch_invariant).cheapest(); });
}

}  // namespace tegula::detail::untyped
