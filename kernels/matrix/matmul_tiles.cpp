#include "matrix/matmul_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/call.hpp"
#include "tuning/winners.hpp"

namespace tegula::detail::untyped {
namespace {

/// A tile that is worth compiling. It gets as many of its stages as the card has room for.
struct Candidate {
  int rows, columns, depth_bytes, stages, warps;
  double efficiency;  // the share of the unit's peak that it reaches while its operands arrive in time
  double latency;     // the cycles that a step idles for, with no other program to fill them
};

constexpr Candidate kGroupTiles[] = {{128, 256, 128, 4, 8, 0.85, 0}, {128, 128, 128, 6, 8, 0.85, 0},
                                     {64, 128, 256, 4, 8, 0.8, 0},   {64, 64, 256, 5, 4, 0.6, 100},
                                     {16, 64, 256, 6, 4, 0.25, 100}, {16, 32, 512, 6, 4, 0.15, 100}};
// Their sums are carried in a second accumulator.
constexpr Candidate kEightBitFloatTiles[] = {{128, 128, 256, 3, 8, 0.7, 0}, {64, 64, 128, 5, 4, 0.4, 100}};
constexpr Candidate kWarpTiles[] = {{256, 128, 128, 4, 8, 0.7, 0},
                                    {128, 128, 128, 2, 4, 0.65, 100},
                                    {128, 64, 64, 4, 4, 0.45, 100},
                                    {64, 64, 128, 4, 4, 0.36, 100},
                                    {16, 64, 256, 4, 4, 0.2, 100}};
constexpr Candidate kThreadTiles[] = {
    {256, 64, 128, 2, 4, 0.72, 500}, {64, 64, 64, 4, 4, 0.5, 200}, {32, 32, 64, 4, 2, 0.29, 200}};
constexpr Candidate kHopperDoubleTiles[] = {
    {128, 128, 256, 0, 8, 0.9, 0}, {128, 64, 512, 0, 8, 0.85, 0}, {32, 32, 128, 3, 2, 0.5, 200}};
constexpr Candidate kDoubleTiles[] = {{128, 64, 128, 3, 4, 0.8, 200}, {32, 32, 128, 3, 2, 0.4, 200}};
constexpr Candidate kCpuTiles[] = {
    {128, 128, 512, 1, 4, 1.0, 0}, {32, 64, 256, 1, 4, 0.7, 0}, {4, 64, 256, 1, 4, 0.3, 0}};

bool is_eight_bit_float(ElementType element) {
  return element == ElementType::F8E4M3 || element == ElementType::F8E5M2;
}

MatrixUnit unit_for(const DeviceProperties& device, ElementType element, const MatmulOptions& options) {
  using enum ElementType;
  const bool suits_cores =
      size_of(element) == 1 || element == F16 || element == BF16 || element == F64 || (element == F32 && options.tf32);
  if (device.architecture == 0 || !suits_cores) return MatrixUnit::Threads;
  return device.architecture == 90 && !options.portable && element != F64 ? MatrixUnit::Groups : MatrixUnit::Warps;
}

/// The costs of one product's candidates on one card.
class ProductCosts {
 public:
  ProductCosts(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked)
      : card_(device),
        shape_(shape),
        asked_(asked),
        unit_(unit_for(device, shape.element, asked)),
        bytes_(static_cast<int>(size_of(shape.element))),
        sum_bytes_(std::max(4, bytes_)),
        is_hopper_(device.architecture == 90 && !asked.portable),
        sums_twice_(unit_ == MatrixUnit::Groups && is_eight_bit_float(shape.element) && !asked.fast_math) {}

  [[nodiscard]] std::span<const Candidate> candidates() const {
    if (card_.is_cpu()) return kCpuTiles;
    if (shape_.element == ElementType::F64 && is_hopper_) return kHopperDoubleTiles;
    if (bytes_ == 8) return kDoubleTiles;
    if (unit_ == MatrixUnit::Threads) return kThreadTiles;
    // mma.sync has 8-bit floats converted, which takes registers.
    if (unit_ == MatrixUnit::Warps) return std::span(kWarpTiles).subspan(is_eight_bit_float(shape_.element) ? 2 : 0);
    return sums_twice_ ? std::span<const Candidate>(kEightBitFloatTiles) : kGroupTiles;
  }

  [[nodiscard]] Schedule of(const Candidate& tile) const {
    TileChoice choice = matrix_tile(tile.rows, tile.columns, tile.depth_bytes / bytes_, tile.stages, tile.warps);
    if (!card_.is_cpu()) {
      const auto room = static_cast<std::int64_t>(card_.device.shared_bytes_per_program) - beside_the_ring(choice);
      choice.stages = static_cast<int>(std::min<std::int64_t>(tile.stages, room / stage_bytes(choice)));
      if (choice.stages < std::min(3, tile.stages)) return {};
    }
    return schedule_for(card_, as_asked(choice), demand_of(choice, tile));
  }

  /// For a tile from the caller or the tuner. Whether it fits is for the compiler to say.
  [[nodiscard]] Schedule of(const TileChoice& choice) const {
    const auto distance = [&](const Candidate& tile) {
      return std::abs(tile.rows - choice.rows) + std::abs(tile.columns - choice.columns) +
             std::abs(tile.warps - choice.warps) + static_cast<int>(tile.stages != choice.stages);
    };
    Demand demand = demand_of(choice, std::ranges::min(candidates(), {}, distance));
    demand.shared_bytes = std::min<std::int64_t>(demand.shared_bytes, card_.device.shared_bytes_per_program);
    demand.registers = std::min(demand.registers, 2048 / std::clamp(choice.warps, 1, 32));
    TileChoice costed = as_asked(choice);
    costed.warps = std::clamp(choice.warps, 1, 32);
    Schedule schedule = schedule_for(card_, costed, demand);
    schedule.choice.warps = choice.warps;
    return schedule;
  }

  [[nodiscard]] Schedule cheapest() const {
    Schedule best;
    for (const Candidate& tile : candidates()) {
      if (const Schedule next = of(tile); next.cycles < best.cycles) best = next;
    }
    return best;
  }

 private:
  [[nodiscard]] TileChoice as_asked(TileChoice choice) const {
    if (asked_.splits != 0) choice.splits = asked_.splits;
    if (asked_.programs != 0) choice.programs = asked_.programs;
    return choice;
  }

  [[nodiscard]] std::int64_t stage_bytes(const TileChoice& choice) const {
    return (std::int64_t{choice.rows} + choice.columns) * choice.depth * bytes_;
  }

  // Hopper's stores pass through shared memory, as do operands that are unaligned or converted.
  [[nodiscard]] std::int64_t beside_the_ring(const TileChoice& choice) const {
    const bool is_direct = shape_.is_plain && !(unit_ == MatrixUnit::Warps && is_eight_bit_float(shape_.element));
    if (!is_direct) return 34 << 10;
    if (!is_hopper_) return 1 << 10;
    const std::int64_t result = static_cast<std::int64_t>(size_of(shape_.result)) * choice.rows * choice.columns;
    return (2 << 10) + std::min<std::int64_t>(result, std::int64_t{choice.warps} << 12);
  }

  [[nodiscard]] Demand demand_of(const TileChoice& choice, const Candidate& like) const {
    constexpr double kTileCycles = 1000, kResultBytesACycle = 32;
    constexpr int kOtherRegisters = 64;
    const double lanes = static_cast<double>(choice.rows) * choice.columns;
    const auto result_bytes = static_cast<double>(size_of(shape_.result));
    const auto m = static_cast<double>(shape_.m), n = static_cast<double>(shape_.n), k = static_cast<double>(shape_.k);
    const double sums = lanes * sum_bytes_ * (sums_twice_ ? 2 : 1) / 4 / (32 * std::max(1, choice.warps));
    return {
        .tiles = shape_.batch * cdiv(shape_.m, choice.rows) * cdiv(shape_.n, choice.columns),
        .steps = cdiv(shape_.k, choice.depth),
        .step_cycles = lanes * choice.depth / (card_.multiply_adds(unit_, bytes_) * like.efficiency),
        .step_latency = like.latency,
        .step_bytes = (std::min<double>(m, choice.rows) + std::min<double>(n, choice.columns)) * choice.depth * bytes_,
        .tile_cycles = kTileCycles + lanes * result_bytes / kResultBytesACycle,
        .memory_bytes = static_cast<double>(shape_.batch) * ((m + n) * k * bytes_ + m * n * result_bytes),
        .part_bytes = shape_.may_split ? lanes * sum_bytes_ : 0,
        .has_tails = true,
        // A plain loop gets all the stages that fit.
        .shared_bytes = choice.stages == 0 ? static_cast<std::int64_t>(card_.device.shared_bytes_per_program)
                                           : choice.stages * stage_bytes(choice) + beside_the_ring(choice),
        .registers = static_cast<int>(std::min<double>(255, kOtherRegisters + 1.5 * sums))};
  }

  Card card_;
  const ProductShape& shape_;
  const MatmulOptions& asked_;
  MatrixUnit unit_;
  int bytes_, sum_bytes_;
  bool is_hopper_, sums_twice_;
};

/// The sizes that stand for their classes are powers of 4.
struct SizeClasses {
  explicit SizeClasses(const DeviceProperties& device)
      : shortest(device.architecture == 0 ? 256 : 1024), longest(device.architecture == 0 ? 256 : 4096) {}

  [[nodiscard]] std::int64_t nearest(std::int64_t size, std::int64_t least) const {
    while (least < longest && size > 2 * least) least *= 4;
    return least;
  }

  static constexpr std::int64_t kFewestRows = 16;
  std::int64_t shortest, longest;  // of N and K
};

// A winner was timed at its class's own sizes, and at others its tiles may fill the card's last wave badly. So it holds
// only where the model rates it as well, against the model's own choice, as it does at those sizes.
Schedule with_winner(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked) {
  constexpr double kDoubt = 1.03;
  const ProductCosts costs(device, shape, asked);
  const Schedule cheapest = costs.cheapest();
  const bool is_as_tuned = shape.is_plain && !asked.portable && !asked.tf32 && !asked.fast_math &&
                           (widened(shape.element) == ElementType::F32);
  if (!is_as_tuned) return cheapest;
  const SizeClasses classes(device);
  ProductShape timed = shape;
  timed.batch = 1, timed.m = classes.nearest(shape.batch * shape.m, SizeClasses::kFewestRows);
  timed.n = classes.nearest(shape.n, classes.shortest), timed.k = classes.nearest(shape.k, classes.shortest);
  const auto bytes = static_cast<std::int64_t>(size_of(shape.element));
  const TileChoice* const winner = winner_for(Job::Matmul, device.name, {bytes, timed.m, timed.n, timed.k});
  if (winner == nullptr) return cheapest;
  const ProductCosts there(device, timed, asked);
  const Schedule tuned = costs.of(*winner);
  const double handicap = there.of(*winner).cycles / there.cheapest().cycles;
  return tuned.cycles <= kDoubt * std::max(1.0, handicap) * cheapest.cycles ? tuned : cheapest;
}

}  // namespace

Schedule choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked) {
  if (asked.rows != 0) {
    return ProductCosts(device, shape, asked)
        .of(matrix_tile(asked.rows, asked.columns, asked.depth, asked.stages, asked.warps));
  }
  // The model takes about as long as a launch, and a program repeats a few shapes.
  struct Remembered {
    const DeviceProperties* device = nullptr;
    ProductShape shape;
    std::array<int, 5> options{};
    Schedule schedule;
  };
  thread_local std::array<Remembered, 16> recent;
  thread_local std::size_t oldest = 0;
  const std::array<int, 5> options{asked.tf32, asked.fast_math, asked.portable, asked.splits, asked.programs};
  for (const Remembered& each : recent) {
    if (each.shape == shape && each.device == &device && each.options == options) return each.schedule;
  }
  const Schedule schedule = with_winner(device, shape, asked);
  recent[oldest++ % recent.size()] = {&device, shape, options, schedule};
  return schedule;
}

bool needs_adjacent_depth(const DeviceProperties& device, ElementType element, const MatmulOptions& options) {
  return unit_for(device, element, options) != MatrixUnit::Threads && (size_of(element) == 1 || size_of(element) == 4);
}

std::vector<std::array<std::int64_t, 3>> product_classes(const DeviceProperties& device) {
  const SizeClasses sizes(device);
  std::vector<std::array<std::int64_t, 3>> classes;
  for (std::int64_t m = SizeClasses::kFewestRows; m <= sizes.longest; m *= 4) {
    for (std::int64_t n = sizes.shortest; n <= sizes.longest; n *= 4) {
      for (std::int64_t k = sizes.shortest; k <= sizes.longest; k *= 4) classes.push_back({m, n, k});
    }
  }
  return classes;
}

std::vector<TileChoice> product_candidates(const DeviceProperties& device, const ProductShape& shape) {
  const MatmulOptions usual;
  const ProductCosts costs(device, shape, usual);
  std::vector<Schedule> all;
  for (const Candidate& tile : costs.candidates()) all.push_back(costs.of(tile));
  std::ranges::stable_sort(all, {}, &Schedule::cycles);
  std::vector<TileChoice> choices;
  for (const Schedule& each : all) {
    if (std::isfinite(each.cycles)) choices.push_back(each.choice);
  }
  return choices;
}

}  // namespace tegula::detail::untyped
