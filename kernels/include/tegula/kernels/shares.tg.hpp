// How the programs of a product share its tiles, and the steps of the tiles that are left over for the last wave.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The flags of a product's constant SPLIT.
enum : unsigned {
  kSplitsTiles = 1,    ///< Some tiles are summed in parts.
  kStreamsRight = 2,   ///< The programs that need a tile of b read it at about the same time, so L2 need not keep it.
  kSwapsOperands = 4,  ///< The sums are held transposed, since wgmma takes any multiple of 8 columns but only 64 rows.
};

/// With kSplitsTiles, each of the last `tiles` tiles, which are fewer than the programs, is summed in `parts` parts.
/// One program sums a tile's first `head` steps. The programs that have no head take turns at the other parts, of
/// `tail` steps. Programs that run together are thus at the same depths, and share their operands in L2.
template <unsigned SPLIT>
struct Split {
  int64_t sums;  // the address of room for every part's accumulator, a multiple of 16
  int* arrived;  // for each tile, 0 before and after
  int tiles, parts, head, tail;
};

/// `steps` steps of tile (batch, i, j), from step `start`. If it is a part, `slot` is its number among all parts.
struct Share {
  unsigned batch, i, j;
  int slot, start, steps;
};

/// This program's shares of c, whose tiles take `steps` steps each: for (auto share : Shares(c, steps, split)).
template <int BM, int BN, unsigned SPLIT>
class Shares {
  static constexpr bool kSplits = (SPLIT & kSplitsTiles) != 0;

 public:
  struct End {};

  template <class Out>
  Shares(const Tiled<Out, 1, BM, BN>& c, int steps, const Split<SPLIT>& split)
      : split_(kSplits ? split : Split<SPLIT>{}),
        rows_(unsigned(tile_count<1>(c))),
        columns_(unsigned(tile_count<2>(c))),
        whole_(unsigned(tile_count<0>(c)) * rows_ * columns_ - split_.tiles),
        steps_(steps),
        slot_(int64_t{unsigned(program_id(0) + num_programs(0) * (program_id(1) + num_programs(1) * program_id(2)))} -
              whole_) {}

  Shares begin() const { return *this; }
  End end() const { return {}; }
  bool operator!=(End /*end*/) const { return slot_ < split_.tiles * split_.parts; }

  void operator++() {
    const auto programs = int(num_programs(0) * num_programs(1) * num_programs(2));
    slot_ += !kSplits || slot_ < 0 ? programs : int(slot_) < split_.tiles ? highest<int> : programs - split_.tiles;
  }

  /// Tiles are numbered down bands of rows, so that neighbours share operands.
  Share operator*() const {
    const int slot = kSplits && slot_ >= 0 ? int(slot_) : -1, part = slot < split_.tiles ? 0 : slot / split_.tiles;
    const unsigned tile = whole_ + unsigned(slot_) - part * split_.tiles, band = min(rows_, max(1U, 2048U / BM));
    const unsigned batch = quotient(tile, rows_ * columns_), cell = tile - batch * rows_ * columns_;
    const unsigned top = quotient(cell, band * columns_) * band, height = min(rows_ - top, band);
    const unsigned within = cell - top * columns_;
    const int start = part == 0 ? 0 : split_.head + (part - 1) * split_.tail;
    const int steps = slot < 0 ? steps_ : part == 0 ? split_.head : min(split_.tail, steps_ - start);
    return {batch, top + within % height, within / height, slot, start, steps};
  }

  /// Whether this program finishes the share's tile, in which case `acc` becomes the sum of all its parts, in order.
  /// That falls to the last to arrive, so no program waits for another.
  bool completes(const Share& share, auto& acc) const {
    if constexpr (kSplits) {
      if (share.slot < 0) return true;
      const auto sums = [&](int64_t slot) {
        const auto all = reinterpret_cast<element_t<decltype(acc)>*>(multiple_of<16>(split_.sums));
        constexpr int kRows = (SPLIT & kSwapsOperands) != 0 ? BN : BM, kColumns = BM * BN / kRows;
        return all + slot * (BM * BN) + column(arange<0, kRows>()) * kColumns + arange<0, kColumns>();
      };
      const int tile = share.slot % split_.tiles, others = split_.parts - 1;
      int next = share.slot == tile ? 1 : 0;  // A head that comes last need not leave its registers.
      if (next == 0 || atomic_load(split_.arrived + tile) != others) {
        store<unordered>(sums(share.slot), acc);
        if (atomic_add(split_.arrived + tile, 1) != others) return false;
      }
      if (next == 0) acc = 0;
      for (; next < split_.parts; ++next) acc += load<unordered>(sums(next * split_.tiles + tile));
      store<unordered>(split_.arrived + tile, 0);
    }
    return true;
  }

 private:
  // A GPU divides slowly, and a program's first load waits for its tile's place.
  static unsigned quotient(unsigned count, unsigned each) { return count < each ? 0 : count / each; }

  Split<SPLIT> split_;
  unsigned rows_, columns_, whole_;
  int steps_;
  int64_t slot_;  // The whole tiles come before 0.
};

}  // namespace tegula::kernels
