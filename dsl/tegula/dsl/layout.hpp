// Which thread and register hold which lane. The runtime's planner reads this too.
//
// A layout says which bit of a lane's index each bit of the thread number stands for; a thread bit that stands for none
// holds copies. The other bits of the index, in rising order, number the registers. With 128 threads, a tile of 1024
// lanes has index bits 0 and 1 in registers, bits 2 to 8 in threads and bit 9 in registers again, so thread 1 holds
// lanes 4 to 7 and 516 to 519. A layout fits an integer, so equal layouts are equal template arguments.
#pragma once

#include "shape.hpp"

namespace tegula::detail {

/// Six bits for each thread bit: its index bit plus one, or 0 for none. Only this file knows that. Layouts that place
/// different thread bits are joined by `|`.
using Layout = unsigned long long;

TG_CONSTANT(int, kWarpBits, 5);
TG_CONSTANT(int, kMostThreadBits, 10);

/// The index bit that a thread bit stands for, or -1.
constexpr int target(Layout layout, int thread_bit) { return int(layout >> 6 * thread_bit & 63) - 1; }
constexpr Layout place(int thread_bit, int index_bit) { return Layout(index_bit + 1) << 6 * thread_bit; }
constexpr Layout with_target(Layout layout, int thread_bit, int index_bit) {
  return (layout ^ place(thread_bit, target(layout, thread_bit))) | place(thread_bit, index_bit);
}

/// The index bits that threads stand for.
constexpr int spread(Layout layout) { return layout != 0 ? (1 << (layout & 63) >> 1) | spread(layout >> 6) : 0; }

/// The index bits that number the registers.
constexpr int register_bits(int bits, Layout layout) { return ((1 << bits) - 1) & ~spread(layout); }

/// The thread bits that stand for one of `bits`.
constexpr int threads_on(Layout layout, int bits) {
  return layout != 0 ? int((1 << (layout & 63) >> 1 & bits) != 0) | threads_on(layout >> 6, bits) << 1 : 0;
}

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

/// The layout after the axes are added or reordered as `sources` says.
constexpr Layout moved_layout(Layout layout, Dims from, int rank, int sources) {
  if (layout == 0) return 0;
  int bit = target(layout, 0), axis = 0;
  if (bit >= 0) {
    while (bit >= from.shift(axis + 1)) ++axis;
    bit += moved_dims(from, rank, sources).shift(moved_axis(axis, rank, sources)) - from.shift(axis);
  }
  return place(0, bit) | moved_layout(layout >> 6, from, rank, sources) << 6;
}

/// The layout from which the lanes with one value of the index bits `picked` are taken. Threads that stand for those
/// bits first take over the outermost register bits, or they would be left with copies. A row that is taken from many
/// is better off with those: it is small, and is often broadcast back.
constexpr Layout layout_for_picking(int bits, Layout layout, int picked) {
  const int threads = threads_on(layout, picked);
  int spare = register_bits(bits, layout) & ~picked;
  if (count_bits(picked) > 3 || count_bits(spare) < count_bits(threads)) return layout;
  for (int t = kMostThreadBits - 1; t >= 0; --t) {
    if ((threads >> t & 1) == 0) continue;
    layout = with_target(layout, t, log2_ceil(spare + 1) - 1);
    spare ^= 1 << target(layout, t);
  }
  return layout;
}

/// Whether lanes can move along an axis with no shared memory: within each thread or, to be flipped, within each warp.
constexpr bool slides_in_place(Dims dims, Layout layout, int back, bool flips) {
  const int threads = threads_on(layout, dims.mask(back));
  return threads == 0 || (flips && threads >> kWarpBits == 0 && dims.extent[back] == 1 << dims.bits(back));
}

/// The layout after such a move, which may change the axis's extent.
constexpr Layout slid_layout(Layout layout, Dims from, Dims to, int back) {
  if (from.bits(back) == to.bits(back)) return layout;
  return with_registers(without(layout, from.mask(back)), from.shift(back), to.bits(back));
}

/// The thread bits along which lanes change hands in a conversion.
constexpr int moving_threads(Layout from, Layout to) {
  if (from == 0) return 0;
  return int((from & 63) != 0 && (from & 63) != (to & 63)) | moving_threads(from >> 6, to >> 6) << 1;
}

/// What two layouts agree on. A thread finds the lanes that it has in either among its own registers.
constexpr Layout common_layout(Layout a, Layout b) {
  return a != 0 ? ((a & 63) == (b & 63) ? a & 63 : 0) | common_layout(a >> 6, b >> 6) << 6 : 0;
}

/// How many lanes in a row along an axis a thread holds.
constexpr int adjacent_lanes(Dims dims, Layout layout, int back) {
  const int along = (register_bits(dims.shift(4), layout) & dims.mask(back)) >> dims.shift(back);
  return ~along & (along + 1);
}

/// Whether a warp's accesses in this layout fall in few memory sectors, if addresses are adjacent along that axis.
constexpr bool is_coalesced(Dims dims, Layout layout, int back) {
  const int near = threads_on(layout, dims.mask(back) & 31 << dims.shift(back));
  const int nearest = threads_on(layout, dims.mask(back) & 7 << dims.shift(back));
  return nearest >> kWarpBits == 0 && ((near & 31) != 0 || dims.bits(back) <= 2);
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

}  // namespace tegula::detail
