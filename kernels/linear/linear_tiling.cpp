#include "linear/linear_tiling.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <tegula/kernels/linear_parts.tg.hpp>

namespace tegula::detail::untyped {
namespace {

using kernels::kScaleBlock;

constexpr int kMostSplits = 16;
constexpr int kFewTokens = 64;  // Up to here a layer takes the time that its weights take to arrive.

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

/// As many stages as fit, up to `most`, with a depth that is halved until at least 3 do.
void fit_stages(const DeviceProperties& device, const LinearShape& shape, int most, LinearTiling& tiling) {
  const auto x_bytes = static_cast<std::int64_t>(size_of(shape.x));
  const bool hopper = device.architecture == 90;
  // Other cards pass 8-bit operands through shared memory as 16-bit ones, or lack the registers for long steps.
  if (!hopper) tiling.depth = std::min(tiling.depth, x_bytes == 1 ? 64 : 128);
  // The threads copy unaligned rows themselves, which takes registers, and shared memory to change layouts in.
  if (!shape.aligned) tiling.depth = std::min(tiling.depth, x_bytes == 1 ? 128 : 64);
  const int reserved_kib = !shape.aligned ? 42 : tiling.tokens > kFewTokens || x_bytes != 2 ? 34 : 20;
  const std::int64_t room = static_cast<std::int64_t>(device.shared_bytes_per_program) - (reserved_kib << 10);
  const auto stages = [&] {
    return room / (tiling.tokens * x_bytes * tiling.depth +
                   shape.halves() * tiling.features * shape.weight_bytes(tiling.depth));
  };
  while (stages() < 3 && tiling.depth > 32) tiling.depth /= 2;
  tiling.stages = static_cast<int>(std::clamp<std::int64_t>(stages(), 2, most));
}

/// Each step costs hundreds of cycles whatever its depth, so steps are long. The depth is split to fill the card once.
LinearTiling for_few_tokens(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant) {
  LinearTiling tiling{.tokens = power_of_two_for(shape.tokens, 16, kFewTokens), .features = 64, .warps = 4};
  const bool has_fixed_steps = shape.has_blocks() || (size_of(shape.x) == 1 && batch_invariant);
  const bool has_long_steps =
      shape.is_int4() && tiling.tokens == 16 && shape.w_group % 128 == 0 && device.architecture == 90;
  tiling.depth = size_of(shape.x) == 4 ? 32
                 : has_fixed_steps     ? kScaleBlock
                                       : (has_long_steps ? 512 : 256) / shape.halves();
  if (shape.is_int4())
    tiling.depth = std::min<int>(tiling.depth, std::max<std::int64_t>(32, 4 * (shape.w_group & -shape.w_group)));
  const bool needs_registers = shape.gated && (tiling.tokens == kFewTokens || size_of(shape.x) == 1);
  if (size_of(shape.x) == 4 || (device.architecture != 90 && needs_registers)) tiling.warps = 8;
  fit_stages(device, shape, has_long_steps ? 3 : has_fixed_steps ? 6 : 4, tiling);
  if (batch_invariant) return tiling;
  const std::int64_t steps = cdiv(shape.depth, tiling.depth);
  const auto parts = std::min<std::int64_t>({device.multiprocessors / tiles_of(shape, tiling), steps / 2, 8});
  // Clusters sum sooner than scratch memory does, but only pairs can fill every multiprocessor.
  tiling.cluster = device.architecture == 90 && parts >= 2 ? 2 : 0;
  tiling.splits = static_cast<int>(parts / std::max(1, tiling.cluster));
  return tiling;
}

LinearTiling for_many_tokens(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant) {
  const bool hopper = device.architecture == 90, eight_bit = size_of(shape.x) == 1, converted = shape.x != shape.w;
  LinearTiling tiling{.tokens = 128, .features = 128 / shape.halves(), .depth = eight_bit ? 128 : 64, .warps = 8};
  // Twice the features fit the registers unless a second accumulator or the weights' conversion needs them.
  if (hopper && shape.aligned && !eight_bit && !shape.has_blocks() && (shape.gated || !converted) &&
      2 * tiles_of(shape, tiling) >= 3 * device.multiprocessors) {
    tiling.features *= 2;
  }
  if (hopper && eight_bit && !shape.gated && !batch_invariant) tiling.depth = 256;
  fit_stages(device, shape, 6, tiling);
  const std::int64_t tiles = tiles_of(shape, tiling);
  tiling.programs = static_cast<int>(cdiv(tiles, cdiv(tiles, device.multiprocessors)));
  return tiling;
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
  if (shape.tokens > kFewTokens && size_of(shape.x) < 4) {
    const LinearTiling large = for_many_tokens(device, shape, batch_invariant);
    if (2 * tiles_of(shape, large) > device.multiprocessors) return large;
  }
  return for_few_tokens(device, shape, batch_invariant);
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
