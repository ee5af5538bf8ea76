// A product's accumulator and operands as the instructions take them. The right operand is in shared memory. So is the
// left, unless its registers are already the instructions' fragments.
#pragma once

#include "shared_tile.hpp"
#if TG_GPU
#include "../machine/matrix_gpu.hpp"
#else
#include "../machine/matrix_simulated.hpp"
#endif

namespace tegula::detail {

/// An accumulator as bands of 16 rows by blocks of 8 columns. A warp has some of the bands, and adjacent blocks.
template <class S, Layout L>
struct Blocks {
  TG_CONSTANT(int, kRegisters, register_bits(S::kBits, L));
  TG_CONSTANT(int, kPerRow, 1 << count_bits(kRegisters & S::mask(0)));
  TG_CONSTANT(int, kBandBits, kRegisters& S::mask(1) & ~(8 << S::shift(1)));
  TG_CONSTANT(int, kBands, 1 << count_bits(kBandBits));
  // Blocks of padding are skipped, unless warps divide the columns.
  TG_CONSTANT(int, kColumns, lesser(4 * kPerRow, (S::extent(0) + 7) / 8 * 8));

  static int row_of(int band) { return coordinate<S, 1>(deposit<kBandBits>(band)); }
  static int first_row(int warp) { return coordinate<S, 1>(first_index<L>(warp << kWarpBits)); }
  static int first_column(int warp) { return coordinate<S, 0>(first_index<L>(warp << kWarpBits)); }
};

/// Of a left operand in registers, the fragment of a band at depth k.
template <class T, class S, Layout L>
LeftFragment fragment_of(const Held<T, S, L>& a, int band, int k) {
  constexpr int kPerRow = 1 << S::shift(1) >> 2;
  LeftFragment fragment;
  TG_UNROLL
  for (int i = 0; i < 4; ++i) {
    const T* const pair = a.reg + (2 * band + i % 2) * kPerRow + k / 4 + i / 2 * 2;
    copy_bytes(&fragment.word[i], pair, sizeof(unsigned));
  }
  return fragment;
}

/// An operand in shared memory, by its place `across` the product (a row of the left, a column of the right) and its
/// depth. DEPTH_FIRST says that its stored rows run across.
template <class X, bool DEPTH_FIRST>
struct SharedOperand {
  using Storage = typename X::Storage;
  TG_CONSTANT(bool, kDepthFirst, DEPTH_FIRST);

  static unsigned offset(int across, int k) {
    return DEPTH_FIRST ? Storage::offset(k, across) : Storage::offset(across, k);
  }

  /// The offset of the row that this thread names to ldmatrix, for 16 across (or 8 twice) by 32 bytes of depth.
  static unsigned row_for_matrices(int far_half, int deep_half) {
    const int row = thread() & 7, deep = deep_half * int(16 / sizeof(typename X::Element));
    return DEPTH_FIRST ? offset(8 * far_half, deep + row) : offset(8 * far_half + row, deep);
  }

  /// The doubles at depths k and k + 1, counted from a thread's own address.
  static DepthPair pair_at(unsigned mine, int across, int k) {
    const auto at = [&](int depth) { return shared_pointer<false>(moved_by(mine, offset(across, depth))); };
    if constexpr (DEPTH_FIRST) {
      return {*reinterpret_cast<const double*>(at(k)), *reinterpret_cast<const double*>(at(k + 1))};
    } else {
      return *reinterpret_cast<const DepthPair*>(at(k));
    }
  }

  static uint64_t descriptor(const X& x, int first_across, int across, int k) {
    constexpr uint64_t kForm = matrix_descriptor(Storage::kWidth, Storage::kStride);
    // Sums of the low word alone, with the slot's address last: this is on the path from one product to the next.
    const unsigned fixed = unsigned(kForm) + (offset(first_across, 0) >> 4) + (offset(across, k) >> 4);
    // In a cluster, the high bits of an address are the rank of its program.
    return (kForm & ~uint64_t{~0U}) | (fixed + ((TG_CLUSTER > 1 ? x.shared_address & 0x3ffff : x.shared_address) >> 4));
  }
};
template <class X>
using LeftOperand = SharedOperand<X, X::kTransposed>;
template <class X>
using RightOperand = SharedOperand<X, !X::kTransposed>;

/// A left operand whose fragments pass through the threads' registers.
template <class X>
concept InFragments = InRegisters<X> ||(sizeof(typename X::Element) == 4 && bool(X::kTransposed));

/// Of floats that lie transposed in shared memory, the fragment of 16 rows at depth k. No instruction transposes them.
template <class X>
LeftFragment gather_fragment(const X& a, int first_row, int row, int k) {
  using Left = LeftOperand<X>;
  const unsigned mine = moved_by(a.shared_address, Left::offset(first_row + (thread() >> 2 & 7), thread() & 3));
  LeftFragment fragment;
  TG_UNROLL
  for (int i = 0; i < 4; ++i) {
    const unsigned at = moved_by(mine, Left::offset(row + i % 2 * 8, k + i / 2 * 4));
    fragment.word[i] = *reinterpret_cast<const unsigned*>(shared_pointer<false>(at));
  }
  return fragment;
}

}  // namespace tegula::detail
