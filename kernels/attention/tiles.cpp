#include "attention/tiles.hpp"

#include <algorithm>
#include <bit>
#include <tegula/dsl.hpp>

namespace tegula::detail::untyped {

AttentionTiles attention_tiles(const DeviceProperties& device, const AttentionShape& shape,
                               const AttentionOptions& asked) {
  const bool on_cpu = device.architecture == 0, wide = shape.size > 128;
  const std::int64_t rows = shape.queries * shape.group, heads = shape.sequences * shape.shared_heads * shape.group;
  const bool is_few = shape.queries < 64 || (shape.keys > 1024 && 2 * heads * cdiv(shape.queries, 128) <= device.multiprocessors);
  AttentionTiles tiles{.packed = shape.must_pack || (is_few && asked.queries == 0)};
  const int tallest = shape.hopper && !wide ? 128 : 64;
  tiles.queries = !tiles.packed ? (shape.size > 64 && shape.queries > 64 ? tallest : 64)
                  : on_cpu      ? static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(rows, 4, 64)))
                  : rows <= 16  ? 16
                  : rows <= 64  ? 64
                                : tallest;
  tiles.keys = wide ? (shape.hopper ? 32 : 16) : shape.hopper && (!tiles.packed || tiles.queries == 128) ? 128 : 64;
  if (asked.queries != 0) tiles.queries = asked.queries;
  if (asked.keys != 0) tiles.keys = asked.keys;
  tiles.warps = std::max(4, static_cast<int>(std::bit_ceil<unsigned>(tiles.queries)) / 16);
  tiles.own_pipeline = !shape.has_variant && (!shape.hopper || asked.stages != 0);
  tiles.stages = asked.stages != 0 || !tiles.own_pipeline ? asked.stages : 2;
  tiles.late = shape.hopper && !tiles.own_pipeline && tiles.queries >= 128 && shape.size > 64;
  tiles.programs_per_multiprocessor = asked.programs_per_multiprocessor;
  if (tiles.packed || tiles.late) tiles.programs = device.multiprocessors * (tiles.queries >= 128 ? 1 : 2);
  return tiles;
}

}  // namespace tegula::detail::untyped
