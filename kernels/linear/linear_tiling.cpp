#include "linear/linear_tiling.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <tegula/kernels/linear_parts.tg.hpp>

namespace tegula::detail::untyped {
namespace {

constexpr int kMostSplits = 16;

bool has_blocks(const LinearShape& shape) { return !shape.is_int4() && (shape.x_group | shape.w_group) != 0; }

std::int64_t tiles_of(const LinearShape& shape, const LinearTiling& tiling) {
  return cdiv(shape.tokens, tiling.tokens) * cdiv(shape.features, tiling.features);
}

LinearTiling for_cpu(const LinearShape& shape, bool batch_invariant) {
  if (shape.tokens <= 8 || batch_invariant) {
    return shape.weight_bytes(1) > 1 ? LinearTiling{.tokens = 1, .features = 16, .depth = 1}
                                     : LinearTiling{.tokens = 1, .features = 4, .depth = 256};
  }
  return {.tokens = 32, .features = 64, .depth = has_blocks(shape) ? kernels::kScaleBlock : 64, .stages = 1};
}

LinearTiling in_registers(const LinearShape& shape) {
  const int columns = static_cast<int>(16 * 8 / shape.weight_bytes(8));  // of a thread's load
  return {.tokens = 1, .features = shape.gated ? 2 : 4, .depth = 128 * columns, .warps = 4};
}

LinearTiling on_tensor_cores(const DeviceProperties& device, const LinearShape& shape, bool batch_invariant) {
  const bool hopper = device.architecture == 90, plain = shape.x == shape.w && size_of(shape.x) == 2;
  const int parts = shape.gated ? 2 : 1, x_bytes = static_cast<int>(size_of(shape.x));
  LinearTiling tiling;
  if (shape.tokens <= 64 || x_bytes == 4) {
    tiling = {.tokens = shape.tokens <= 32 ? 32 : 64, .features = 64, .depth = x_bytes == 4 ? 32 : 128, .warps = 4};
    if (shape.tokens <= 16) tiling.tokens = 16;
  } else {
    tiling = {.tokens = 128, .features = (hopper && plain ? 256 : 128) / parts, .depth = 128 / x_bytes, .warps = 8};
    if (tiles_of(shape, tiling) < device.multiprocessors) tiling.features = 128 / parts;
  }
  if (has_blocks(shape) && batch_invariant) tiling.depth = std::min(tiling.depth, 128 / x_bytes);

  // With few tokens, half of the shared memory is left to the next launch.
  const auto most = static_cast<std::int64_t>(device.shared_bytes_per_program);
  const std::int64_t room = tiling.tokens <= 64 && hopper ? most / 2 - (12 << 10) : most - (34 << 10);
  const auto step_bytes = [&] {
    return tiling.tokens * tiling.depth * x_bytes + parts * tiling.features * shape.weight_bytes(tiling.depth);
  };
  if (room / step_bytes() < 3 && x_bytes == 2 && !has_blocks(shape)) tiling.depth /= 2;
  tiling.stages = static_cast<int>(std::clamp<std::int64_t>(room / step_bytes(), 2, 6));

  const std::int64_t tiles = tiles_of(shape, tiling), steps = cdiv(shape.depth, tiling.depth);
  if (!batch_invariant) {
    tiling.splits = static_cast<int>(std::min<std::int64_t>({device.multiprocessors / tiles, steps / 4, 8}));
  }
  if (tiling.tokens > 64 && tiles > device.multiprocessors) {
    tiling.programs = static_cast<int>(cdiv(tiles, cdiv(tiles, device.multiprocessors)));
  }
  return tiling;
}

void require_sound(const Call& call, const LinearShape& shape, const LinearTiling& asked, bool batch_invariant) {
  const auto is_extent = [](int n, int least) { return n >= least && std::has_single_bit(static_cast<unsigned>(n)); };
  if (!is_extent(asked.tokens, 1) || asked.features < 1 || !is_extent(asked.depth, 8) ||
      std::min({asked.stages, asked.warps, asked.splits, asked.programs, asked.ahead}) < 0) {
    call.refuse(
        "a tiling needs powers of two for `tokens`, `features` and `depth`, a depth of at least 8, and no "
        "negative field.");
  }
  if (asked.stages == 0) return;
  if (has_blocks(shape) && std::max(asked.depth, shape.w_group != 0 ? asked.features : 0) > kernels::kScaleBlock) {
    call.refuse("a tile must lie within one block of scales. Give the tiling a depth and features of at most 128.");
  }
  if (asked.splits > 1 && (asked.splits > kMostSplits || batch_invariant || tiles_of(shape, asked) > kKeptCounters)) {
    call.refuse("a tiling with splits may have at most " + std::to_string(kMostSplits) + " of them and " +
                std::to_string(kKeptCounters) + " tiles, and is not `batch_invariant`.");
  }
}

}  // namespace

bool unpacks_first(const DeviceProperties& device, const LinearShape& shape, const LinearExtras& extras) {
  constexpr std::int64_t kFewestTokens = 512, kMostWeights = std::int64_t{1} << 27;
  return shape.is_int4() && device.architecture != 0 && extras.tiling == LinearTiling{} && !extras.batch_invariant &&
         shape.tokens >= kFewestTokens && shape.features * (shape.gated ? 2 : 1) * shape.depth <= kMostWeights;
}

LinearTiling linear_tiling(const Call& call, const DeviceProperties& device, const LinearShape& shape,
                           const LinearExtras& extras) {
  LinearTiling tiling = extras.tiling;
  if (tiling != LinearTiling{}) {
    require_sound(call, shape, tiling, extras.batch_invariant);
  } else if (device.architecture == 0) {
    tiling = for_cpu(shape, extras.batch_invariant);
  } else if (shape.tokens == 1 && !extras.batch_invariant) {
    tiling = in_registers(shape);
  } else if (shape.tokens > 64 && shape.x == shape.w && !has_blocks(shape) && !shape.gated && !extras.batch_invariant) {
    return {};
  } else {
    tiling = on_tensor_cores(device, shape, extras.batch_invariant);
  }
  const std::int64_t steps = std::max<std::int64_t>(1, cdiv(shape.depth, tiling.depth));
  tiling.splits = static_cast<int>(cdiv(steps, cdiv(steps, std::max(1, tiling.splits))));
  return tiling;
}

}  // namespace tegula::detail::untyped
