// Which thread and register hold which lane.
//
// A layout says which bit of a lane's index each bit of the thread number stands for; a thread bit that stands for none
// holds copies. The other bits of the index, in rising order, number the registers. With 128 threads, a tile of 1024
// lanes has index bits 0 and 1 in registers, bits 2 to 8 in threads and bit 9 in registers again, so thread 1 holds
// lanes 4 to 7 and 516 to 519. A layout fits an integer, so equal layouts are equal template arguments.
#pragma once

#include "machine.hpp"
#include "shape.hpp"

namespace tegula::detail {

/// Six bits for each thread bit: its index bit plus one, or 0 for none.
using Layout = unsigned long long;

constexpr int target(Layout layout, int thread_bit) { return int(layout >> 6 * thread_bit & 63) - 1; }
constexpr Layout place(int thread_bit, int index_bit) { return Layout(index_bit + 1) << 6 * thread_bit; }

/// Thread bits [from, to) stand for the index bits [first, end), as far as both last.
constexpr Layout place_run(int from, int to, int first, int end) {
  Layout layout = 0;
  while (from < to && from < kThreadBits && first < end) layout |= place(from++, first++);
  return layout;
}

/// The index bits that threads stand for.
constexpr int spread(Layout layout) { return layout != 0 ? (1 << (layout & 63) >> 1) | spread(layout >> 6) : 0; }

/// The index bits that number the registers.
constexpr int register_bits(int bits, Layout layout) { return ((1 << bits) - 1) & ~spread(layout); }

/// The thread bits that stand for one of `bits`.
constexpr int threads_on(Layout layout, int bits) {
  return layout != 0 ? int((1 << (layout & 63) >> 1 & bits) != 0) | threads_on(layout >> 6, bits) << 1 : 0;
}

/// The thread bits along which a tile is copied.
constexpr int copies_of(Layout layout) { return (kThreads - 1) & ~threads_on(layout, -1); }

/// The layout that is left when `bits` leave the index: after a reduction, or before a broadcast.
constexpr Layout without(Layout layout, int bits) {
  if (layout == 0 || bits == 0) return layout;
  const int bit = 1 << (layout & 63) >> 1;
  return ((bit & ~bits) != 0 ? (layout & 63) - count_bits(bits & (bit - 1)) : 0) | without(layout >> 6, bits) << 6;
}

/// The layout after the index's bits from `first` up move `count` places up, to make room for register bits.
constexpr Layout with_registers(Layout layout, int first, int count) {
  if (layout == 0) return 0;
  return ((layout & 63) + (target(layout, 0) >= first ? count : 0)) | with_registers(layout >> 6, first, count) << 6;
}

/// The default depends on the count of lanes alone, so that element types mix and reshapes cost nothing. A tile of 16
/// lanes a warp lies as the rows of an accumulator do, so that running row statistics need no conversion.
constexpr Layout default_layout(int bits) {
  const int spare = bits - kThreadBits;
  if (spare == -1) return place_run(2, 5, 0, bits) | place_run(5, 10, 4, bits);
  return place_run(0, 10, greater(0, lesser(spare, log2_ceil(TG_VECTOR))), bits);
}

/// The default, were axis `back` the last.
constexpr Layout layout_along(Dims dims, int back) {
  const Layout plain = default_layout(dims.shift(4));
  const int own = dims.bits(back), below = dims.shift(back);
  if (below == 0) return plain;
  Layout layout = 0;
  for (int t = 0; t < kThreadBits; ++t) {
    const int bit = target(plain, t);
    layout |= place(t, bit < 0 ? bit : bit < own ? bit + below : bit < own + below ? bit - own : bit);
  }
  return layout;
}

/// A matrix whose rows lie as the lanes of a column do. The threads that hold copies of the column divide each row.
constexpr Layout layout_by_column(Layout column, int column_bits) {
  Layout layout = with_registers(column, 0, column_bits);
  const int copies = copies_of(column);
  for (int t = 0, bit = greater(0, lesser(2, column_bits - count_bits(copies))); t < kThreadBits; ++t) {
    if ((copies >> t & 1) != 0 && bit < column_bits) layout |= place(t, bit++);
  }
  return layout;
}

/// Neighbouring lanes in neighbouring threads, and each warp with one unbroken stretch of the tile.
constexpr Layout layout_by_warp(int bits) {
  return place_run(0, 5, 0, bits) | place_run(5, 10, greater(5, bits - (kThreadBits - 5)), bits);
}

/// The accumulator of mma.sync and wgmma: 16 rows a warp. Warps that find no rows left divide the columns. Without
/// wgmma a warp reads all of its columns' operands itself, so there a wide tile gives each warp 64 columns.
constexpr Layout accumulator_layout(int row_bits, int column_bits) {
  const int end = row_bits + column_bits, warp_bits = greater(0, kThreadBits - 5);
  const int wanted = !TG_HOPPER && column_bits >= 7 && row_bits - warp_bits >= (column_bits == 7 ? 5 : 0)
                         ? lesser(warp_bits, column_bits - 6)
                         : 0;
  const int on_rows = lesser(warp_bits - wanted, greater(0, row_bits - 4));
  const int on_columns = lesser(warp_bits - on_rows, greater(0, column_bits - 3));
  return place_run(0, 2, 1, column_bits) | place_run(2, 5, column_bits, end) |
         place_run(5, 5 + on_rows, column_bits + 4, end) |
         place_run(5 + on_rows, 10, column_bits - on_columns, column_bits);
}

/// The left operand of a product whose warps all divide the rows.
constexpr Layout left_operand_layout(int row_bits, int depth_bits) {
  const int end = row_bits + depth_bits;
  return place_run(0, 2, 1, depth_bits) | place_run(2, 5, depth_bits, end) | place_run(5, 10, depth_bits + 4, end);
}

/// Moves x's low bits to the places that MASK has set, or back. One shift for each run of set bits.
template <int MASK>
constexpr int deposit(int x) {
  constexpr int kLow = MASK & -MASK, kRest = MASK & (MASK + kLow), kRun = MASK ^ kRest;
  if constexpr (kRest == 0) {
    return x * kLow & kRun;
  } else {
    return (x * kLow & kRun) | deposit<kRest>(int(unsigned(x) / (kRun / kLow + 1)));
  }
}
template <int MASK>
constexpr int extract(int x) {
  constexpr int kLow = MASK != 0 ? MASK & -MASK : 1, kRest = MASK & (MASK + kLow), kRun = MASK ^ kRest;
  if constexpr (kRest == 0) {
    return int(unsigned(x & kRun) / kLow);
  } else {
    return int(unsigned(x & kRun) / kLow) | extract<kRest>(x) * (kRun / kLow + 1);
  }
}

/// How many thread bits, from the lowest, stand for adjacent index bits.
constexpr int run_length(Layout layout) {
  return (layout & 63) != 0 && target(layout, 1) == target(layout, 0) + 1 ? 1 + run_length(layout >> 6) : 1;
}

/// The index of a thread's register 0.
template <Layout L>
constexpr int first_index(int thread) {
  constexpr int kRun = run_length(L), kUnit = 1 << (L & 63) >> 1;
  if constexpr (L >> 6 * kRun == 0) {
    return (thread & ((1 << kRun) - 1)) * kUnit;
  } else {
    return (thread & ((1 << kRun) - 1)) * kUnit | first_index<(L >> 6 * kRun)>(thread >> kRun);
  }
}

/// The first thread that holds an index.
template <Layout L>
constexpr int holder_of(int index) {
  constexpr int kRun = run_length(L), kBit = target(L, 0);
  if constexpr (L == 0) {
    return 0;
  } else if constexpr (kBit < 0) {
    return holder_of<(L >> 6)>(index) << 1;
  } else {
    return (index >> kBit & ((1 << kRun) - 1)) | holder_of<(L >> 6 * kRun)>(index) << kRun;
  }
}

/// Of the threads that hold copies of a lane, one writes it.
template <Layout L>
bool is_owner() {
  constexpr int kCopies = copies_of(L);
  return (thread() & kCopies) == 0;
}

}  // namespace tegula::detail
