// How the programs of attention share out a batch whose lengths are in device memory.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// So few keys take less time than a merge.
enum { kMostUnsplitKeys = 256 };

struct BatchSizes {
  int sequences;
  int queries;   // of each sequence, or of all together if they have starts
  int capacity;  // the most keys that a sequence can have
  int pages;     // in the cache
  int shares;    // the parts that the work on one shared head should come in, to fill the device
  int64_t table_stride;
};

/// One program's work: part of the keys, for one tile of a sequence's queries.
struct KeyShare {
  int sequence = 0, tile = 0, part = 0, parts = 0;  // With no parts there is no work.
  int slot = 0;  // the first of this tile's parts, among those of all the tiles that have several
};

/// A sequence's queries have GROUP rows each, which are packed into tiles of BM rows. Either pointer may be null.
/// Whatever they hold, the results lie within the arrays.
template <int GROUP, int BM, int BN>
struct RaggedBatch {
  const int32_t *starts, *lengths;
  BatchSizes sizes;

  /// These take a sequence's number, or a tile of them.
  auto start(const auto& s) const {
    return clamp(cast<int>(load(starts + s, s <= sizes.sequences && starts != nullptr)), 0, sizes.queries);
  }
  auto rows(const auto& s) const {
    return GROUP * where(s < sizes.sequences, max(start(s + 1) - start(s), starts == nullptr ? sizes.queries : 0), 0);
  }
  auto claimed_keys(const auto& s) const {
    return cast<int>(load(lengths + s, s < sizes.sequences && lengths != nullptr, sizes.capacity));
  }
  auto keys(const auto& s) const { return clamp(claimed_keys(s), 0, sizes.capacity); }

  /// Each part saves reading keys, and adds to the rows that one program must merge. The sum is least at a square root.
  static auto parts_for(const auto& wanted, const auto& keys, const auto& rows) {
    auto best = cast<int>(sqrt(cast<float>(keys) / cast<float>(clamp(rows, 1, BM))) + 0.5F);
    return where(keys > kMostUnsplitKeys, max(1, min(min(wanted, best), (keys + (BN - 1)) / BN)), 1);
  }

  /// The `unit`-th share. Tiles get parts in proportion to their keys, and those with several have `shares` at most.
  /// With UNIFORM, every sequence is like the first.
  template <bool UNIFORM>
  KeyShare share(int unit) const {
    if constexpr (UNIFORM) {
      const int own_rows = rows(0), tiles = cdiv(own_rows, BM), all = tiles * sizes.sequences;
      const int parts = parts_for(sizes.shares / max(all, 1), int(keys(0)), own_rows), tile = unit / parts;
      if (tile >= all) return {};
      return {tile / tiles, tiles - 1 - tile % tiles, unit % parts, parts, tile * parts};
    } else {
      return share_by_length(unit);
    }
  }

  KeyShare share_by_length(int unit) const {
    const auto lane = arange<0, 128>();
    int64_t work = 0;
    for (int s = 0; s < sizes.sequences; s += 128) {
      work += sum(cast<int64_t>((rows(s + lane) + (BM - 1)) / BM) * keys(s + lane));
    }
    const int keys_a_share = int(min(work / sizes.shares + int64_t{work % sizes.shares != 0}, highest<int>));
    // Units are counted in the high half of a word, and slots in the low.
    const int64_t own = int64_t{unit + 1} << 32;
    int64_t before = 0;
    for (int s = 0; s < sizes.sequences; s += 128) {
      const auto its_rows = rows(s + lane);
      const auto its_keys = keys(s + lane);
      const auto parts = parts_for(its_keys / max(keys_a_share, 1), its_keys, its_rows);
      const auto units = cast<int64_t>((its_rows + (BM - 1)) / BM * parts);
      const auto ends =
          before + cumsum(min(units, num_programs(1) + 1) * (int64_t{1} << 32) + where(parts > 1, units, 0));
      before = max(where(ends < own, ends, before));
      const int found = min(where(ends < own, highest<int>, lane << 16 | parts));
      if (found == highest<int>) continue;
      const int sequence = s + (found >> 16), count = found & 0xFFFF, rank = unit - int(before >> 32);
      // Starts that are out of order may ask for more than the grid has. No tile must be left half done.
      if (unit - rank % count + count > num_programs(1)) return {};
      return {sequence, cdiv(int(rows(sequence)), BM) - 1 - rank / count, rank % count, count,
              int(before & 0xFFFFFFFF) + rank / count * count};
    }
    return {};
  }
};

}  // namespace tegula::kernels
