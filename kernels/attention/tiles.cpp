#include "attention/tiles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <tegula/dsl.hpp>
#include <tuple>

#include "common/cost.hpp"
#include "common/remembered.hpp"
#include "tuning/winners.hpp"

namespace tegula::detail::untyped {
namespace {

/// A tile that is worth compiling. Its costs are fitted to a Hopper card's times.
struct HeadTile {
  bool packed;
  int queries, keys, stages;
  int largest_head;     // whose sums its threads can hold
  double score_cycles;  // for each score, beside the products
  double latency;       // the cycles that a step idles for, with no other program to fill them
};

constexpr HeadTile kGroupHeadTiles[] = {
    {false, 64, 64, 2, 64, 0.068, 600},   {false, 128, 128, 0, 128, 0.055, 0}, {false, 64, 128, 2, 96, 0.06, 600},
    {false, 64, 128, 0, 128, 0.085, 700}, {false, 128, 64, 0, 256, 0.15, 0},   {false, 64, 64, 2, 128, 0.14, 600},
    {false, 64, 32, 2, 256, 0.4, 600},    {true, 16, 64, 3, 128, 0.4, 600},    {true, 16, 32, 3, 256, 0.9, 600},
    {true, 64, 64, 3, 128, 0.14, 600},    {true, 64, 32, 3, 256, 0.4, 600},    {true, 128, 128, 0, 128, 0.08, 0},
    {true, 128, 64, 0, 256, 0.2, 0}};
constexpr HeadTile kWarpHeadTiles[] = {{false, 64, 64, 2, 128, 0.2, 600}, {false, 64, 32, 2, 256, 0.5, 600},
                                       {false, 64, 16, 2, 256, 0.8, 600}, {true, 16, 64, 2, 128, 0.4, 600},
                                       {true, 16, 32, 2, 256, 0.9, 600},  {true, 64, 64, 2, 128, 0.22, 600},
                                       {true, 64, 32, 2, 160, 0.6, 600},  {true, 64, 16, 2, 256, 0.9, 600}};
// These leave no registers or shared memory for conversions or for a variant. Where the keys are under 128, a warp has
// 32 queries, which halves its reads of shared memory.
constexpr HeadTile kTallWarpTiles[] = {
    {false, 128, 128, 2, 128, 0.17, 0}, {false, 128, 64, 2, 128, 0.11, 1500}, {false, 128, 96, 2, 64, 0.16, 1500}};
constexpr HeadTile kCpuHeadTiles[] = {{false, 64, 64, 1, 256, 1, 0},
                                      {true, 4, 64, 1, 256, 8, 0},
                                      {true, 16, 64, 1, 256, 3, 0},
                                      {true, 64, 64, 1, 256, 1.5, 0}};

// A program's start and end, and those of a tile whose first loads ran ahead while the last tile ended.
constexpr double kFreshCycles = 8000, kFollowingCycles = 3000;
// For each score. The products of a small head are too short to hide a late tile's softmax behind.
constexpr double kLateSoftmaxCycles = 0.138;

/// The costs of one call's candidates on one card.
class AttentionCosts {
 public:
  AttentionCosts(const DeviceProperties& device, const AttentionShape& shape) : card_(device), shape_(shape) {}

  [[nodiscard]] std::vector<HeadTile> candidates() const {
    std::vector<HeadTile> all;
    for (HeadTile tile : card_.is_cpu()  ? std::span<const HeadTile>(kCpuHeadTiles)
                         : shape_.hopper ? std::span<const HeadTile>(kGroupHeadTiles)
                                         : kWarpHeadTiles) {
      if (shape_.size > tile.largest_head || (shape_.must_pack && !tile.packed) || (tile.stages == 0 && !is_direct()))
        continue;
      if (shape_.has_mask && tile.stages != 0) tile.stages = 0, tile.score_cycles *= 2;  // A pipeline skips no blocks.
      if (shape_.has_table && tile.keys > 64) continue;  // A thread holds an entry for each of its keys.
      all.push_back(tile);
    }
    if (shape_.hopper || card_.is_cpu() || !shape_.aligned || shape_.must_pack || shape_.has_variant) return all;
    for (const HeadTile& tile : kTallWarpTiles) {
      if (shape_.size <= tile.largest_head && 2 * shape_.size > tile.largest_head) all.push_back(tile);
    }
    return all;
  }

  [[nodiscard]] TileChoice choice_of(const HeadTile& tile) const {
    const bool has_tall_warps =
        !shape_.hopper && !tile.packed && tile.stages != 0 && tile.keys < 128 && shape_.size <= 128;
    const int warps =
        std::clamp(static_cast<int>(std::bit_ceil<unsigned>(tile.queries)) / (has_tall_warps ? 32 : 16), 4, 32);
    // A large head's sums leave no registers for rows to pass through, unless more warps divide their columns.
    const bool is_crowded = !is_direct() && shape_.size > 192 && tile.queries >= 64;
    return matrix_tile(tile.queries, tile.keys, shape_.size, tile.stages, is_crowded ? std::max(warps, 8) : warps);
  }

  [[nodiscard]] Schedule schedule_of(const HeadTile& tile) const {
    Schedule schedule = schedule_for(card_, choice_of(tile), demand_of(tile));
    if (may_stay(tile)) schedule.cycles += kFreshCycles - kFollowingCycles;
    return schedule;
  }

  [[nodiscard]] HeadTile cheapest(bool may_pack) const {
    const std::vector<HeadTile> all = candidates();
    std::pair best(all.front(), std::numeric_limits<double>::infinity());
    for (const HeadTile& tile : all) {
      if (tile.packed && !may_pack) continue;
      if (const double cycles = schedule_of(tile).cycles; cycles < best.second) best = {tile, cycles};
    }
    return best.first;
  }

  [[nodiscard]] AttentionTiles launch_of(const HeadTile& tile) const {
    const Demand demand = demand_of(tile);
    const int resident = std::max(1, schedule_of(tile).resident);
    AttentionTiles tiles{tile.packed, tile.queries, tile.keys, choice_of(tile).warps, tile.stages, is_late(tile)};
    if (tile.packed) {
      if (!may_split(tile)) return tiles;
      // Sequences of unequal lengths end more evenly in more and smaller programs.
      const bool is_uneven = shape_.must_pack && shape_.sequences > 1 && tile.queries == 16 && tile.stages == 3;
      if (is_uneven) tiles.stages = 2;
      tiles.programs = card_.device.multiprocessors * (is_uneven ? 3 : card_.is_cpu() ? 2 : std::min(resident, 2));
      return tiles;
    }
    const std::int64_t shared_heads = shape_.sequences * shape_.shared_heads, bytes = 4 * shape_.size * shape_.keys + 1;
    const auto l2_bytes = static_cast<std::int64_t>(card_.device.l2_bytes);
    tiles.band = static_cast<int>(shape_.group * std::clamp<std::int64_t>(l2_bytes / 3 / bytes, 1, shared_heads));
    if (!may_stay(tile) || shape_.has_table) return tiles;

    // Programs stay only if their shares are even enough.
    const int programs = card_.device.multiprocessors;
    const double work = static_cast<double>(demand.steps) * demand.step_cycles;
    const double rounds = static_cast<double>(demand.tiles) / programs;
    const bool is_even = !shape_.causal || shape_.keys > 4 * shape_.queries;
    if (is_even || shared_heads * bytes <= l2_bytes * 3 / 4) {
      tiles.programs = programs;
      if (!is_even) tiles.band = static_cast<int>(shared_heads * shape_.group);
    } else if (2 * std::ceil(rounds / 2) * (work + kFollowingCycles) < (rounds + 0.25) * (work + kFreshCycles)) {
      tiles.programs = programs, tiles.band = 0;
    }
    return tiles;
  }

 private:
  /// Rows that are not aligned, and 8-bit floats, pass through the threads' registers.
  [[nodiscard]] bool is_direct() const { return shape_.aligned && shape_.cache_bytes == 2; }

  /// Whether a program fills a multiprocessor, and can load for its next tile while it finishes this one.
  static bool may_stay(const HeadTile& tile) { return tile.stages == 0 && tile.queries >= 128 && !tile.packed; }

  /// Sums that take half of a thread's registers leave too few to write a part with.
  [[nodiscard]] bool may_split(const HeadTile& tile) const {
    return tile.packed && (tile.queries < 128 || shape_.size <= 192);
  }

  [[nodiscard]] bool is_late(const HeadTile& tile) const {
    return shape_.hopper && tile.stages == 0 && tile.queries >= 128 && shape_.size <= 128 && shape_.cache_bytes == 2;
  }

  [[nodiscard]] std::int64_t shared_bytes_of(const HeadTile& tile) const {
    const auto most = static_cast<std::int64_t>(card_.device.shared_bytes_per_program);
    if (tile.stages == 0 && tile.queries >= 128) return most;
    const std::int64_t row = std::bit_ceil<unsigned>(shape_.size);
    const bool holds_queries = tile.stages == 0 || (tile.queries >= 128 && tile.keys < 128 && shape_.size > 64);
    const std::int64_t ring = std::max(2, tile.stages) * 2 * tile.keys * row * shape_.cache_bytes;
    return ring + (is_direct() ? 6 << 10 : 37 << 10) + (holds_queries ? 2 * tile.queries * row : 0);
  }

  [[nodiscard]] Demand demand_of(const HeadTile& tile) const {
    const std::int64_t heads = shape_.sequences * shape_.shared_heads, rows = shape_.queries * shape_.group;
    const std::int64_t tiles =
        tile.packed ? cdiv(rows, tile.queries) : shape_.group * cdiv(shape_.queries, tile.queries);
    // On average, a causal tile misses half of the keys that lie beside the other tiles' queries.
    const std::int64_t span = tile.packed ? tile.queries / shape_.group : tile.queries;
    const std::int64_t missed =
        shape_.causal ? std::max<std::int64_t>(0, std::min(shape_.queries, shape_.keys) - span) / 2 : 0;
    const double scores = static_cast<double>(tile.queries) * tile.keys, size = shape_.size;
    const MatrixUnit unit = card_.is_cpu()                       ? MatrixUnit::Threads
                            : shape_.hopper && tile.queries > 32 ? MatrixUnit::Groups
                                                                 : MatrixUnit::Warps;
    return {.tiles = heads * tiles,
            .steps = std::max<std::int64_t>(1, cdiv(shape_.keys - missed, tile.keys)),
            .step_cycles = scores * std::max(2 * size / card_.multiply_adds(unit, 2) + tile.score_cycles,
                                             is_late(tile) ? kLateSoftmaxCycles : 0),
            .step_latency = tile.latency,
            .step_bytes = 2 * tile.keys * size * shape_.cache_bytes,
            .tile_cycles = may_stay(tile) ? kFollowingCycles : kFreshCycles * (tile.queries >= 128 ? 1 : 0.6),
            .memory_bytes = static_cast<double>(heads * (2 * shape_.keys * shape_.cache_bytes + 4 * rows)) * size,
            .part_bytes = may_split(tile) ? 4 * size * std::min<double>(static_cast<double>(rows), tile.queries) : 0,
            .shared_bytes = shared_bytes_of(tile),
            .registers = tile.queries >= 128 || shape_.size > 96 || tile.stages == 0 ? 255 : 168};
  }

  Card card_;
  const AttentionShape& shape_;
};

}  // namespace

std::array<std::int64_t, 4> attention_class(const AttentionShape& shape) {
  return {shape.cache_bytes, shape.size, shape.queries <= 2 * kShortPrompt ? kShortPrompt : kLongPrompt,
          shape.causal ? 1 : 0};
}

AttentionTiles attention_tiles(const DeviceProperties& device, const AttentionShape& shape,
                               const AttentionOptions& asked) {
  const AttentionCosts costs(device, shape);
  const bool may_pack = shape.must_pack || asked.queries == 0;
  HeadTile tile = remembered(std::tuple(shape, &device, may_pack), [&] { return costs.cheapest(may_pack); });
  const auto [bytes, size, length, causal] = attention_class(shape);
  const bool is_as_tuned =
      !tile.packed && shape.aligned && !shape.has_variant && !asked.portable && shape.queries >= kShortPrompt / 2;
  if (const TileChoice* winner =
          is_as_tuned ? winner_for(Job::Attention, device.name, {bytes, size, length, causal}) : nullptr) {
    tile.queries = winner->rows, tile.keys = winner->columns, tile.stages = winner->stages;
  }
  // A short call over few queries is over before a deep ring pays.
  constexpr double kMostShortBytes = 64 << 20, kMostChainedBytes = 16 << 20;
  const double cache_bytes = 2.0 * shape.sequences * shape.shared_heads * shape.keys * size * bytes;
  const bool is_short = shape.hopper && tile.queries == 16 && tile.stages != 0 &&
                        cache_bytes * static_cast<double>(cdiv(shape.queries * shape.group, 16)) <= kMostShortBytes;
  if (is_short) tile.stages = 2;
  // In a chain of overlapping launches, those that follow keep this one's division of L1 and shared memory. A short
  // call loses less by a small ring than they would by a small L1.
  if (is_short && asked.constant_tables && cache_bytes <= kMostChainedBytes)
    tile.keys = std::min(tile.keys, size > 64 ? 32 : 64);
  if (asked.queries != 0) tile.queries = asked.queries;
  if (asked.keys != 0) tile.keys = asked.keys;
  if (asked.queries != 0 && asked.keys != 0 && shape.hopper && shape.aligned && shape.cache_bytes == 2) tile.stages = 0;
  if (asked.stages != 0 && !shape.has_mask) tile.stages = asked.stages;
  AttentionTiles tiles = costs.launch_of(tile);
  if (is_short && !shape.must_pack) {  // Merging many parts would take longer than their keys.
    const std::int64_t most = std::max<std::int64_t>(
        device.multiprocessors, 16 * shape.sequences * shape.shared_heads * cdiv(shape.queries * shape.group, 16));
    tiles.programs = static_cast<int>(std::min<std::int64_t>(tiles.programs, most));
  }
  tiles.programs_per_multiprocessor = asked.programs_per_multiprocessor;
  return tiles;
}

std::vector<TileChoice> attention_candidates(const DeviceProperties& device, const AttentionShape& shape) {
  const AttentionCosts costs(device, shape);
  std::vector<HeadTile> all = costs.candidates();
  std::erase_if(all,
                [&](const HeadTile& tile) { return tile.packed || !std::isfinite(costs.schedule_of(tile).cycles); });
  std::ranges::stable_sort(all, {}, [&](const HeadTile& tile) { return costs.schedule_of(tile).cycles; });
  std::vector<TileChoice> choices(all.size());
  std::ranges::transform(all, choices.begin(), [&](const HeadTile& tile) { return costs.choice_of(tile); });
  return choices;
}

}  // namespace tegula::detail::untyped
