// Which kernel a forward pass of attention uses, and with which tiles.
#pragma once
#include <array>
#include <cstdint>
#include <tegula/device.hpp>
#include <tegula/kernels/attention.hpp>
#include <vector>

#include "common/tile_choice.hpp"

namespace tegula::detail::untyped {

/// What the host knows of a forward pass. In a ragged batch, `queries` is the mean and `keys` the most.
struct AttentionShape {
  std::int64_t sequences, shared_heads, group, queries, keys;
  int size;  // of a head's tile
  int cache_bytes = 2;
  bool must_pack = false;  // Only the kernel for ragged batches can do it.
  bool aligned = true;
  bool has_variant = false;
  bool has_mask = false, has_table = false;  // The variant has a mask, and that may read a table.
  bool hopper = false, causal = false;

  friend bool operator==(const AttentionShape&, const AttentionShape&) = default;
};

struct AttentionTiles {
  bool packed = false;  // The kernel is the one for ragged batches.
  int queries = 0, keys = 0, warps = 0;
  int stages = 0;  // of the program's own pipeline. With 0, producer warps make the loads.
  bool late = false;
  int programs_per_multiprocessor = 0;  // A limit on registers, or 0.
  int programs = 0;                     // So many fill the device. 0 is one for each tile.
  int band = 0;                         // As in `kernels::TileOrder`.
};

AttentionTiles attention_tiles(const DeviceProperties& device, const AttentionShape& shape,
                               const AttentionOptions& asked);

/// For the tuner: the tiles of one head's queries that fit the card, with the cheapest first.
std::vector<TileChoice> attention_candidates(const DeviceProperties& device, const AttentionShape& shape);
/// The key of a tuned entry: the element's bytes, the head's size, a class of lengths, and whether it is causal.
std::array<std::int64_t, 4> attention_class(const AttentionShape& shape);
inline constexpr std::int64_t kShortPrompt = 1024, kLongPrompt = 4096;

}  // namespace tegula::detail::untyped
