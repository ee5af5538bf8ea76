// A tile in shared memory, in the form that the copy engine writes and the tensor cores read.
#pragma once

#include "../axes.hpp"
#include "panel_sizes.hpp"
#if TG_GPU
#include "../machine/shared_gpu.hpp"
#else
#include "../machine/shared_simulated.hpp"
#endif

namespace tegula::detail {

/// The rows are cut into panels of 32, 64 or 128 bytes, which lie one after another. In a panel, each 16 bytes move by
/// an XOR with the row, so that a column lies on different banks. `moved_by` adds the offsets of two indices.
template <class T, class S>
struct Panels {
  TG_CONSTANT(int, kColumnBits, PanelSizes(S::dims(), sizeof(T), TG_TRIMMED).column_bits);
  TG_CONSTANT(int, kWidth, PanelSizes(S::dims(), sizeof(T), TG_TRIMMED).width);
  TG_CONSTANT(int, kStride, PanelSizes(S::dims(), sizeof(T), TG_TRIMMED).stride);
  TG_CONSTANT(int, kBytes, PanelSizes(S::dims(), sizeof(T), TG_TRIMMED).bytes);

  static unsigned unswizzled(unsigned row, unsigned column) {
    const unsigned byte = column * unsigned(sizeof(T));
    return byte / kWidth * kStride + row * kWidth + byte % kWidth;
  }
  static unsigned offset(unsigned row, unsigned column) {
    return unswizzled(row, column) ^ (row * kWidth >> 3 & (kWidth - 16));
  }
  static unsigned offset(int index) { return offset(index >> kColumnBits, index & ((1 << kColumnBits) - 1)); }
};

TG_CONSTANT(unsigned, kSwizzled, 0x70);

/// `address` moved by an offset that shares no index bit with it. Only three bits need the XOR, so that a constant
/// offset is mostly an immediate.
inline unsigned moved_by(unsigned address, unsigned offset) {
  return (address ^ (offset & kSwizzled)) + (offset & ~kSwizzled);
}

/// Writes or reads a thread's registers, by vectors. place(index) is the offset of one of their lanes from `origin`.
template <bool WRITE, class T, class S, Layout L, class Place>
void access_shared(Either<WRITE, const Held<T, S, L>&, Held<T, S, L>&> tile, unsigned address, const Place& place,
                   unsigned origin = 0) {
  constexpr int kRegisters = Held<T, S, L>::kRegisters;
  constexpr int kWidth = lesser(lesser(~kRegisters & (kRegisters + 1), 16 / sizeof(T)), 1 << S::shift(1));
  // Every XOR comes before the sums, so that a tile's parts share eight addresses.
  const unsigned mine = moved_by(address, place(first_index<L>(thread()))) ^ (origin & kSwizzled);
  TG_UNROLL
  for (int r = 0; r < Held<T, S, L>::kCount; r += kWidth) {
    if constexpr (S::kPadded) {
      if (!is_real<S>(first_index<L>(thread()) | deposit<kRegisters>(r))) continue;
    }
    auto* const at = reinterpret_cast<Bytes<kWidth * sizeof(T)>*>(
        shared_pointer<WRITE>(moved_by(mine, place(deposit<kRegisters>(r))) + (origin & ~kSwizzled)));
    using Aligned = Vector<Either<(sizeof *at > 4), unsigned, Bytes<sizeof *at>>, (sizeof *at + 3) / 4>;
    Aligned words;
    if constexpr (WRITE) {
      copy_bytes(&words, tile.reg + r, sizeof words);
      *reinterpret_cast<Aligned*>(at) = words;
    } else {
      words = *reinterpret_cast<const Aligned*>(at);
      copy_bytes(tile.reg + r, &words, sizeof words);
    }
  }
}

template <class T, class S, Layout L>
void write_shared(unsigned address, const Held<T, S, L>& tile) {
  if (is_owner<L>()) access_shared<true, T, S, L>(tile, address, [](int index) { return Panels<T, S>::offset(index); });
}

template <class S>
using Transposed = TG_SHAPE_OF(moved_dims(S::dims(), S::kRank, 0x3201));

/// A ring that the program's own threads refill.
template <class Ring>
concept Refilled = requires(Ring ring) {
  ring.warp;
};

/// A tile that is stored with shape Stored, and seen transposed if asked. Its memory may be a ring's.
template <class T, class Stored, bool TRANSPOSED = false, class Ring = Absent>
struct Shared {
  using Element = T;
  using Extents = Either<TRANSPOSED, Transposed<Stored>, Stored>;
  using Storage = Panels<T, Stored>;
  TG_CONSTANT(bool, kTransposed, TRANSPOSED);
  unsigned shared_address;
  Ring* ring = nullptr;

  using Owner = Ring;
  template <class Other>
  using In = Shared<T, Stored, TRANSPOSED, Other>;

  Shared<T, Stored, !TRANSPOSED, Ring> transposed() const { return {shared_address, ring}; }

  /// A ring has worked it out before its loop.
  int warp() const {
    if constexpr (!Refilled<Ring>) {
      return warp_number();
    } else {
      return ring->warp;
    }
  }

  /// Called while the tensor cores multiply this tile, when the threads have nothing else to do.
  TG_INLINED void use_idle_time() const {
    if constexpr (Refilled<Ring>) ring->use_idle_time();
  }

  /// Called when the threads read this tile, as opposed to wgmma.
  TG_INLINED void note_read() const {
    if constexpr (Refilled<Ring>) ring->note_read();
  }

  /// The lanes of a matrix from (row, column) on, both multiples of the part's extents.
  template <class Part, Layout L>
  Held<T, Part, L> part(int row, int column) const {
    if constexpr (TRANSPOSED) {
      return trans(transposed().template part<Transposed<Part>, moved_layout(L, Part::dims(), 2, 0x3201)>(column, row));
    } else {
      Held<T, Part, L> lanes;
      if constexpr (Part::kPadded) lanes = decltype(lanes){};
      const auto place = [](int index) {
        return Storage::offset(coordinate<Part, 1>(index), coordinate<Part, 0>(index));
      };
      note_read();
      access_shared<false, T, Part, L>(lanes, shared_address, place, Storage::offset(row, column));
      return lanes;
    }
  }

  template <class To, Layout L>
  auto view() const {
    if constexpr (!Same<To, Extents>) {
      constexpr Layout kOwn = without(L, repeated_bits(Extents::dims(), To::dims()));
      return view<Extents, kOwn>().template view<To, L>();
    } else if constexpr (TRANSPOSED) {
      return trans(transposed().template view<Stored, moved_layout(L, To::dims(), To::kRank, 0x3201)>());
    } else {
      Held<T, To, L> lanes;
      if constexpr (To::kPadded) lanes = decltype(lanes){};
      note_read();
      access_shared<false, T, To, L>(lanes, shared_address, [](int index) { return Storage::offset(index); });
      return lanes;
    }
  }

  TG_SYMBOLIC_MISUSES(Shared)
};

}  // namespace tegula::detail
