#include "matrix/matmul_tiles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <tegula/kernels/shares.tg.hpp>
#include <tuple>

#include "common/call.hpp"
#include "common/remembered.hpp"
#include "matrix/candidates.hpp"
#include "tuning/winners.hpp"

namespace tegula::detail::untyped {
namespace {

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

  /// The schedule of each candidate that suits the product and fits the card.
  [[nodiscard]] std::vector<Schedule> all() const {
    std::vector<Schedule> schedules;
    const auto add = [&](const ProductTile& tile) {
      if (!suits(tile)) return;
      if (const Schedule schedule = of(tile); std::isfinite(schedule.cycles)) schedules.push_back(schedule);
    };
    for (ProductTile tile : candidates()) {
      add(tile);
      // Swapped, a row-major b of TF32 is the left operand, which needs no transposing.
      if (tile.swapped || unit_ == MatrixUnit::Threads || bytes_ != 4 || shape_.b_transposed) continue;
      if (unit_ == MatrixUnit::Groups) std::swap(tile.rows, tile.columns);
      tile.swapped = true;
      add(tile);
    }
    return schedules;
  }

  [[nodiscard]] Schedule cheapest() const {
    const std::vector<Schedule> schedules = all();
    return schedules.empty() ? of(choice_of(candidates().back())) : std::ranges::min(schedules, {}, &Schedule::cycles);
  }

  /// Whether the kernel, the operands' layout and the room for this type of result allow a tile from the tuner.
  [[nodiscard]] bool suits(const TileChoice& choice) const {
    const auto shared_bytes = static_cast<std::size_t>(choice.stages * stage_bytes(choice) + beside_the_ring(choice));
    return (card_.is_cpu() || shared_bytes <= card_.device.shared_bytes_per_program) &&
           suits(ProductTile{choice.rows, choice.columns, 0, 0, 0, 0, 0, choice.swapped != 0});
  }

  /// For a tile from the caller or the tuner. Whether it fits is for the compiler to say.
  [[nodiscard]] Schedule of(const TileChoice& choice) const {
    const auto distance = [&](const ProductTile& tile) {
      return std::abs(tile.rows - choice.rows) + std::abs(tile.columns - choice.columns) +
             std::abs(tile.warps - choice.warps) + static_cast<int>(tile.stages != choice.stages) +
             static_cast<int>(tile.swapped != (choice.swapped != 0));
    };
    TileChoice costed = as_asked(choice);
    costed.warps = choice.warps == 0 ? Tiling().warps : std::clamp(choice.warps, 1, 32);
    Demand demand = demand_of(costed, std::ranges::min(candidates(), {}, distance));
    demand.shared_bytes = std::min<std::int64_t>(demand.shared_bytes, card_.device.shared_bytes_per_program);
    demand.registers = std::min(demand.registers, 2048 / costed.warps);
    Schedule schedule = schedule_with_copies(costed, demand);
    schedule.choice.warps = choice.warps;
    return schedule;
  }

 private:
  [[nodiscard]] std::span<const ProductTile> candidates() const {
    if (card_.is_cpu()) return kCpuTiles;
    if (shape_.element == ElementType::F64 && is_hopper_) return kHopperDoubleTiles;
    if (bytes_ == 8) return kDoubleTiles;
    if (unit_ == MatrixUnit::Threads) return kThreadTiles;
    if (unit_ == MatrixUnit::Warps) {
      // mma.sync has 8-bit floats converted, or summed twice, which takes registers.
      if (is_eight_bit_float(shape_.element)) return std::span(kWarpTiles).subspan(3);
      const bool suits_widest = bytes_ == 2 && shape_.is_aligned && shape_.is_plain;
      return std::span(kWarpTiles).subspan(suits_widest ? 0 : 1);
    }
    return sums_twice_ ? std::span<const ProductTile>(kEightBitFloatTiles) : kGroupTiles;
  }

  [[nodiscard]] bool suits(const ProductTile& tile) const {
    // An operand that is not adjacent along K is copied in panels of 128 bytes, and narrower ones are slow.
    const auto suits_extent = [&](int extent, bool is_across) {
      if (std::has_single_bit(static_cast<unsigned>(extent))) return !is_across || extent >= 16;
      return shape_.takes_split && shape_.is_aligned && !shape_.is_checked &&
             (!is_across || extent * bytes_ % 128 == 0);
    };
    return (shape_.takes_split || !tile.swapped) && suits_extent(tile.rows, shape_.a_transposed && bytes_ > 1) &&
           suits_extent(tile.columns, !shape_.b_transposed && bytes_ > 1);
  }

  [[nodiscard]] TileChoice choice_of(const ProductTile& tile) const {
    TileChoice choice = matrix_tile(tile.rows, tile.columns, tile.depth_bytes / bytes_, tile.stages, tile.warps);
    choice.swapped = static_cast<int>(tile.swapped);
    return choice;
  }

  [[nodiscard]] Schedule of(const ProductTile& tile) const {
    TileChoice choice = choice_of(tile);
    if (!card_.is_cpu()) {
      const auto room = static_cast<std::int64_t>(card_.device.shared_bytes_per_program) - beside_the_ring(choice);
      choice.stages = static_cast<int>(std::min<std::int64_t>(tile.stages, room / stage_bytes(choice)));
      if (choice.stages < std::min(3, tile.stages)) return {};
    }
    return schedule_with_copies(as_asked(choice), demand_of(choice, tile));
  }

  [[nodiscard]] Schedule schedule_with_copies(const TileChoice& choice, const Demand& demand) const {
    constexpr double kLaunchOfACopy = 4000;
    Schedule schedule = schedule_for(card_, choice, demand);
    const auto [of_a, of_b] = needs_adjacent_depth(card_.device, shape_.element, asked_, choice);
    const std::int64_t lines =
        (of_a && shape_.a_transposed ? shape_.m : 0) + (of_b && !shape_.b_transposed ? shape_.n : 0);
    const double bytes = 2.0 * static_cast<double>(shape_.batch * lines) * static_cast<double>(shape_.k) * bytes_;
    if (lines != 0) schedule.cycles += kLaunchOfACopy + bytes / card_.memory_rate;
    return schedule;
  }

  [[nodiscard]] TileChoice as_asked(TileChoice choice) const {
    if (asked_.splits != 0) choice.splits = asked_.splits;
    if (asked_.programs != 0) choice.programs = asked_.programs;
    return choice;
  }

  [[nodiscard]] std::int64_t stage_bytes(const TileChoice& choice) const {
    const auto lines = [](int extent) { return cdiv(std::int64_t{extent}, 16) * 16; };
    return (lines(choice.rows) + lines(choice.columns)) * choice.depth * bytes_;
  }

  // Operands that are unaligned or converted pass through shared memory of their own, as may an epilogue's tiles.
  [[nodiscard]] std::int64_t beside_the_ring(const TileChoice& choice) const {
    const bool is_converted = unit_ == MatrixUnit::Warps && is_eight_bit_float(shape_.element);
    const std::int64_t restaged = is_converted ? 2 * stage_bytes(choice) : shape_.is_aligned ? 0 : stage_bytes(choice);
    const std::int64_t least = shape_.is_checked ? 48 << 10 : shape_.is_plain ? 0 : 34 << 10;
    return std::max(least, restaged + staged_for_stores(choice));
  }

  // Each warp has one or two boxes on their way to TMA.
  [[nodiscard]] std::int64_t staged_for_stores(const TileChoice& choice) const {
    if (!is_hopper_ || choice.swapped != 0) return 2 << 10;
    const std::int64_t row_bytes = static_cast<std::int64_t>(size_of(shape_.result)) * choice.columns;
    const std::int64_t panel = row_bytes % 128 == 0 ? 128 : row_bytes % 64 == 0 ? 64 : 32;
    const std::int64_t boxes = cdiv(cdiv(choice.rows, 16) * cdiv(row_bytes, panel), std::max(1, choice.warps));
    return (2 << 10) + choice.warps * 16 * panel * (boxes % 2 == 0 ? 2 : 1);
  }

  [[nodiscard]] Demand demand_of(const TileChoice& choice, const ProductTile& like) const {
    constexpr double kTileCycles = 250, kResultBytesACycle = 23.6;
    constexpr double kEfficiencyThroughRegisters = 0.95;  // of a left operand of TF32 that the threads must read
    constexpr double kReadAcrossCost = 0.03;  // to FMA, of a swapped tile's row-major b, by the tile's aspect ratio
    constexpr double kTransposedElementBytes = 5.6;  // what an element costs that is stored alone
    constexpr int kOtherRegisters = 48, kProducerRegisters = 48;
    const double lanes = static_cast<double>(choice.rows) * choice.columns;
    const auto result_bytes = static_cast<double>(size_of(shape_.result));
    const auto m = static_cast<double>(shape_.m), n = static_cast<double>(shape_.n), k = static_cast<double>(shape_.k);
    const double sums = lanes * sum_bytes_ * (sums_twice_ ? 2 : 1) / 4 / (32 * std::max(1, choice.warps));
    const std::int64_t down = cdiv(shape_.m, choice.rows);
    // The tiles at the edge hold up the others, so their padding counts for more than its share.
    const double padding = static_cast<double>(down * choice.rows - shape_.m) / std::sqrt(static_cast<double>(down));
    const double line_bytes = static_cast<double>(choice.depth) * bytes_;
    // A row that starts within a line of L2 takes two.
    const bool straddles = (!shape_.a_transposed || shape_.b_transposed) && shape_.k * bytes_ % 128 != 0;
    const bool is_left_transposed = choice.swapped != 0 ? !shape_.b_transposed : shape_.a_transposed;
    const bool passes_registers = unit_ != MatrixUnit::Threads && bytes_ == 4 && is_left_transposed;
    const bool reads_across = unit_ == MatrixUnit::Threads && choice.swapped != 0 && is_left_transposed;
    const double efficiency = like.efficiency * (passes_registers ? kEfficiencyThroughRegisters : 1) /
                              (reads_across ? 1 + kReadAcrossCost * choice.columns / choice.rows : 1);
    const double stored_bytes = choice.swapped != 0 ? std::max(result_bytes, kTransposedElementBytes) : result_bytes;
    const bool is_plain_loop = choice.stages == 0;
    // A tile that takes all the registers has none left to add parts with.
    const double registers = kOtherRegisters + (unit_ == MatrixUnit::Groups ? 1 : 2) * sums;
    return {.tiles = shape_.batch * down * cdiv(shape_.n, choice.columns),
            .steps = cdiv(shape_.k, choice.depth),
            .step_cycles = lanes * choice.depth / (card_.multiply_adds(unit_, bytes_) * efficiency),
            .step_latency = like.latency,
            .step_bytes = card_.is_cpu() ? 0 : (choice.rows + choice.columns) * line_bytes * (straddles ? 1.6 : 1),
            .padding_bytes = is_hopper_ ? padding * line_bytes : 0,
            .tile_cycles = kTileCycles + lanes * stored_bytes / kResultBytesACycle,
            .memory_bytes = static_cast<double>(shape_.batch) * ((m + n) * k * bytes_ + m * n * result_bytes),
            .part_bytes = shape_.takes_split && (registers <= 255 || asked_.splits > 1) ? lanes * sum_bytes_ : 0,
            .has_tails = true,
            // A plain loop gets all the stages that fit, with a program to each 8 warps.
            .shared_bytes = is_plain_loop ? static_cast<std::int64_t>(card_.device.shared_bytes_per_program) *
                                                    std::min(8, choice.warps) / 8 -
                                                1024
                                          : choice.stages * stage_bytes(choice) + beside_the_ring(choice),
            .registers = static_cast<int>(std::min(255.0, registers + (is_plain_loop ? kProducerRegisters : 0)))};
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
  const bool is_as_tuned = shape.is_plain && shape.is_aligned && !asked.portable && !asked.tf32 && !asked.fast_math &&
                           (widened(shape.element) == ElementType::F32);
  if (!is_as_tuned) return cheapest;
  const SizeClasses classes(device);
  ProductShape timed = shape;
  timed.batch = 1, timed.m = classes.nearest(shape.batch * shape.m, SizeClasses::kFewestRows);
  timed.n = classes.nearest(shape.n, classes.shortest), timed.k = classes.nearest(shape.k, classes.shortest);
  const auto bytes = static_cast<std::int64_t>(size_of(shape.element));
  const TileChoice* const winner = winner_for(Job::Matmul, device.name, {bytes, timed.m, timed.n, timed.k});
  if (winner == nullptr || !costs.suits(*winner)) return cheapest;
  const ProductCosts there(device, timed, asked);
  const Schedule tuned = costs.of(*winner);
  const double handicap = there.of(*winner).cycles / there.cheapest().cycles;
  return tuned.cycles <= kDoubt * std::max(1.0, handicap) * cheapest.cycles ? tuned : cheapest;
}

}  // namespace

Schedule choose_tiles(const DeviceProperties& device, const ProductShape& shape, const MatmulOptions& asked) {
  if (asked.rows != 0) {
    TileChoice choice = matrix_tile(asked.rows, asked.columns, asked.depth, asked.stages, asked.warps);
    choice.swapped = static_cast<int>(asked.swapped);
    return ProductCosts(device, shape, asked).of(choice);
  }
  return remembered(
      std::tuple(shape, &device, asked.tf32, asked.fast_math, asked.portable, asked.splits, asked.programs),
      [&] { return with_winner(device, shape, asked); });
}

std::array<bool, 2> needs_adjacent_depth(const DeviceProperties& device, ElementType element,
                                         const MatmulOptions& options, const TileChoice& tile) {
  if (unit_for(device, element, options) == MatrixUnit::Threads) return {};
  // Of TF32, only the right operand must be.
  const bool is_narrow = size_of(element) == 1, is_tf32 = size_of(element) == 4, swapped = tile.swapped != 0;
  return {is_narrow || (is_tf32 && swapped), is_narrow || (is_tf32 && !swapped)};
}

unsigned split_flags(const DeviceProperties& device, const ProductShape& shape, const Schedule& schedule) {
  constexpr std::int64_t kMostRows = 1024;
  const bool streams = device.architecture >= 90 && shape.batch * shape.m <= kMostRows;
  return (schedule.split_tiles != 0 ? unsigned{kernels::kSplitsTiles} : 0) |
         (streams ? unsigned{kernels::kStreamsRight} : 0) |
         (schedule.choice.swapped != 0 ? unsigned{kernels::kSwapsOperands} : 0);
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
  std::vector<Schedule> all = ProductCosts(device, shape, usual).all();
  std::ranges::stable_sort(all, {}, &Schedule::cycles);
  std::vector<TileChoice> choices(all.size());
  std::ranges::transform(all, choices.begin(), &Schedule::choice);
  return choices;
}

}  // namespace tegula::detail::untyped
