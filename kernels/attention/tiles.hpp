// Which kernel a forward pass of attention uses, and with which tiles.
#pragma once
#include <cstdint>
#include <tegula/device.hpp>
#include <tegula/kernels/attention.hpp>

namespace tegula::detail::untyped {

/// What the host knows of a forward pass. In a ragged batch, `queries` is the mean and `keys` the most.
struct AttentionShape {
  std::int64_t sequences, shared_heads, group, queries, keys;
  int size;  // of a head's tile
  int cache_bytes;
  bool must_pack;  // Only the kernel for ragged batches can do it.
  bool aligned, has_variant, hopper;
};

struct AttentionTiles {
  bool packed = false;  // The kernel is the one for ragged batches.
  int queries = 0, keys = 0, warps = 0;
  int stages = 0;             // 0 leaves them to the compiler.
  bool own_pipeline = false;  // There are no producer warps.
  bool late = false;
  int programs_per_multiprocessor = 0;  // A limit on registers, or 0.
  int programs = 0;                     // So many fill the device. 0 is one for each tile.
};

AttentionTiles attention_tiles(const DeviceProperties& device, const AttentionShape& shape,
                               const AttentionOptions& asked);

}  // namespace tegula::detail::untyped
