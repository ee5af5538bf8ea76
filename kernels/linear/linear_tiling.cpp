#include "linear/linear_tiling.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <tegula/kernels/linear_parts.tg.hpp>

#include "linear/linear_costs.hpp"

namespace tegula::detail::untyped {
namespace {

using kernels::kScaleBlock;

constexpr int kMostSplits = 16;

int power_of_two_for(std::int64_t count, int least, int most) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(count, least, most)));
}

std::int64_t tiles_of(const LinearShape& shape, const LinearTiling& tiling) {
  return cdiv(shape.tokens, tiling.tokens) * cdiv(shape.features, tiling.features);
}

LinearTiling for_cpu(const LinearShape& shape, bool batch_invariant) {
  if (shape.tokens > 8 && !batch_invariant) return {.tokens = 32, .features = 64, .depth = 64, .stages = 1};
  if (shape.weight_bytes(1) > 1) return {.tokens = 1, .features = 16, .depth = 1};
  return {.tokens = 1, .features = 4, .depth = 256};
}

/// A thread has 16 loads of plain weights in flight, which is all that it can hold while the previous launch ends.
/// Quantised weights take more arithmetic, so their programs are smaller, and more of them fit.
LinearTiling in_registers(const LinearShape& shape) {
  const int columns = static_cast<int>(16 * 8 / shape.weight_bytes(8));  // of one load
  const int tokens = static_cast<int>(shape.tokens);
  if (shape.x != shape.w) return {.tokens = 1, .features = 4 / shape.halves(), .depth = 64 * columns, .warps = 2};
  const std::int64_t loads = cdiv(shape.depth, columns);
  int across = power_of_two_for(loads, 64, 256);  // loads along a row in one step
  if (tokens == 1 && cdiv(loads, 256) % 2 == 0) across = 512;
  // Programs that come in many waves do better in two steps, of which one's loads overlap the other's sums.
  if (tokens == 1 && loads == 256 && shape.features * shape.halves() >= 8192) across = 128;
  return {.tokens = tokens,
          .features = std::min(8 / tokens, 2048 / across) / shape.halves(),
          .depth = across * columns,
          .warps = std::min(4, across / 64)};
}

void require_sound(const Call& call, const LinearShape& shape, const LinearTiling& asked, bool batch_invariant) {
  const auto is_extent = [](int n, int least) { return n >= least && std::has_single_bit(static_cast<unsigned>(n)); };
  if (!is_extent(asked.tokens, 1) || !is_extent(asked.features, 1) || !is_extent(asked.depth, 8) ||
      std::min({asked.stages, asked.warps, asked.splits, asked.programs, asked.cluster}) < 0) {
    call.refuse(
        "a tiling needs powers of two for `tokens`, `features` and `depth`, a depth of at least 8, and no negative "
        "field.");
  }
  if (asked.stages == 0) return;
  const int most_depth = (asked.programs != 0 && !shape.gated ? 2 : 1) * kScaleBlock;
  if (shape.has_blocks() && (asked.depth > most_depth || asked.features > kScaleBlock)) {
    call.refuse("with scales by block, this tiling may have at most 128 features and a depth of " +
                std::to_string(most_depth) + ".");
  }
  if (std::max(asked.splits, asked.cluster) > 1 && (asked.programs != 0 || batch_invariant)) {
    call.refuse(
        "`splits` and `cluster` divide the depth, which `programs` and `batch_invariant` forbid. Leave them at 0.");
  }
  if (asked.splits > kMostSplits || (asked.splits > 1 && tiles_of(shape, asked) > kKeptCounters)) {
    call.refuse("a tiling may have at most " + std::to_string(kMostSplits) + " splits, and with any at most " +
                std::to_string(kKeptCounters) + " tiles.");
  }
}

LinearTiling chosen_tiling(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant) {
  if (device.architecture == 0) return for_cpu(shape, batch_invariant);
  const bool same_types = shape.x == shape.w;
  const int most_in_registers = size_of(shape.x) == 1 || batch_invariant ? 0
                                : same_types && shape.depth <= 2048      ? 2
                                                                         : 1;
  if (shape.tokens <= most_in_registers) return in_registers(shape);
  if (shape.tokens > kFewTokens && same_types && !shape.has_blocks() && !shape.gated && !batch_invariant) return {};
  const TileChoice tile = cheapest_linear_tile(device, shape, batch_invariant);
  return {tile.rows, tile.columns, tile.depth, tile.stages, tile.warps, tile.splits, tile.programs, tile.cluster};
}

}  // namespace

bool unpacks_first(const DeviceProperties& device, const LinearShape& shape, const LinearExtras& extras) {
  constexpr std::int64_t kFewestTokens = 512, kMostWeights = std::int64_t{1} << 27;
  return shape.x != shape.w && device.architecture != 0 && extras.tiling == LinearTiling{} && !extras.batch_invariant &&
         shape.tokens >= kFewestTokens && shape.features * shape.halves() * shape.depth <= kMostWeights;
}

LinearTiling linear_tiling(const Call& call, const DeviceProperties& device, const LinearShape& shape,
                           const LinearExtras& extras) {
  const bool is_asked = extras.tiling != LinearTiling{};
  if (is_asked) require_sound(call, shape, extras.tiling, extras.batch_invariant);
  LinearTiling tiling = is_asked ? extras.tiling : chosen_tiling(device, shape, extras.batch_invariant);
  if (tiling == LinearTiling{}) return tiling;
  while (tiling.stages == 0 && tiling.features > shape.features) tiling.features /= 2;
  tiling.splits = std::max(1, tiling.splits);
  return tiling;
}

}  // namespace tegula::detail::untyped
