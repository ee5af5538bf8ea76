// The layouts that tiles are given, for a program of some number of threads. The runtime's planner reads this too.
#pragma once

#include "layout.hpp"

namespace tegula::detail {

struct Layouts {
  int thread_bits;
  int vector_bits;  // of the adjacent lanes that a thread holds
  bool whole_rows;  // Warps divide the columns of an accumulator only if it has too few rows for them.

  /// Thread bits [from, to) stand for the index bits [first, end), as far as both last.
  constexpr Layout run(int from, int to, int first, int end) const {
    Layout layout = 0;
    while (from < to && from < thread_bits && first < end) layout |= place(from++, first++);
    return layout;
  }

  /// The thread bits along which a tile is copied.
  constexpr int copies_of(Layout layout) const { return ((1 << thread_bits) - 1) & ~threads_on(layout, -1); }

  /// The default depends on the count of lanes alone, so that element types mix and reshapes cost nothing. A tile of 16
  /// lanes a warp lies as the rows of an accumulator do, so that running row statistics need no conversion.
  constexpr Layout plain(int bits) const {
    const int spare = bits - thread_bits;
    if (spare == -1) return run(2, 5, 0, bits) | run(5, 10, 4, bits);
    return run(0, 10, greater(0, lesser(spare, vector_bits)), bits);
  }

  /// The default, were axis `back` the last.
  constexpr Layout along(Dims dims, int back) const {
    const Layout usual = plain(dims.shift(4));
    const int own = dims.bits(back), below = dims.shift(back);
    if (below == 0) return usual;
    Layout layout = 0;
    for (int t = 0; t < thread_bits; ++t) {
      const int bit = target(usual, t);
      layout |= place(t, bit < 0 ? bit : bit < own ? bit + below : bit < own + below ? bit - own : bit);
    }
    return layout;
  }

  /// A matrix whose rows lie as a column's lanes do. The threads that hold copies of the column divide each row.
  constexpr Layout by_column(Layout column, int column_bits) const {
    Layout layout = with_registers(column, 0, column_bits);
    const int copies = copies_of(column);
    for (int t = 0, bit = greater(0, lesser(2, column_bits - count_bits(copies))); t < thread_bits; ++t) {
      if ((copies >> t & 1) != 0 && bit < column_bits) layout |= place(t, bit++);
    }
    return layout;
  }

  /// Neighbouring lanes in neighbouring threads, and each warp with one unbroken stretch of the tile.
  constexpr Layout by_warp(int bits) const {
    return run(0, 5, 0, bits) | run(5, 10, greater(5, bits - (thread_bits - 5)), bits);
  }

  /// The accumulator of mma.sync and wgmma: 16 rows a warp. Warps that find no rows left divide the columns. Without
  /// wgmma a warp reads all of its columns' operands itself, so there a wide tile gives each warp 64 columns, unless
  /// one product feeds another: a warp then needs whole rows of the first one's result.
  constexpr Layout accumulator(int row_bits, int column_bits) const {
    const int end = row_bits + column_bits, warp_bits = greater(0, thread_bits - 5);
    const int wanted = !whole_rows && column_bits >= 7 && row_bits - warp_bits >= (column_bits == 7 ? 5 : 0)
                           ? lesser(warp_bits, column_bits - 6)
                           : 0;
    const int on_rows = lesser(warp_bits - wanted, greater(0, row_bits - 4));
    const int on_columns = lesser(warp_bits - on_rows, greater(0, column_bits - 3));
    return run(0, 2, 1, column_bits) | run(2, 5, column_bits, end) | run(5, 5 + on_rows, column_bits + 4, end) |
           run(5 + on_rows, 10, column_bits - on_columns, column_bits);
  }

  /// The left operand of a product whose sums lie as `sums`.
  constexpr Layout left_operand(Layout sums, int column_bits, int depth_bits) const {
    return with_registers(without(sums, (1 << column_bits) - 1), 0, depth_bits) | run(0, 2, 1, depth_bits);
  }

  /// The left operand of a product whose warps all divide the rows.
  constexpr Layout left_operand(int row_bits, int depth_bits) const {
    const int end = row_bits + depth_bits;
    return run(0, 2, 1, depth_bits) | run(2, 5, depth_bits, end) | run(5, 10, depth_bits + 4, end);
  }

  /// The layout in which a vector is loaded. The threads that hold copies each read their own, which is cheaper than
  /// passing it round, unless that takes each of them many addresses.
  constexpr Layout loaded_vector(int bits, Layout own, int width) const {
    if (width > 1 || count_bits(register_bits(bits, own)) <= 4) return own;
    for (int t = 0; t < kWarpBits && count_bits(register_bits(bits, own)) > 2; ++t) {
      if (target(own, t) < 0) own |= place(t, log2_ceil(register_bits(bits, own) + 1) - 1);
    }
    return own;
  }

  /// A matrix on its way to shared memory, adjacent along axis `back`. Eight threads take eight vectors of a row, so a
  /// thread's further vectors in that row cost no arithmetic. Warps divide the rows as an accumulator's do, so a vector
  /// of row indices or scales can serve both from a thread's own registers.
  constexpr Layout in_rows(Dims dims, int back) const {
    const int across = back ^ 1;
    const Layout rows = run(3, 5, 1, dims.bits(across)) | run(5, 10, 4, dims.bits(across));
    Layout layout = 0;
    for (int t = 0, next = vector_bits, spare = register_bits(dims.bits(across), rows); t < thread_bits; ++t) {
      if (target(rows, t) >= 0) {
        layout |= place(t, dims.shift(across) + target(rows, t));
      } else if (next < dims.bits(back)) {
        layout |= place(t, dims.shift(back) + next++);
      } else if (spare != 0) {
        layout |= place(t, dims.shift(across) + log2_ceil(spare & -spare));
        spare &= spare - 1;
      }
    }
    return layout;
  }
};

/// The layout in which memory is accessed for a tile that lies as `own`. An accumulator's threads hold only pairs of a
/// row, so neighbours trade lanes until each has 16 bytes, or eight lanes.
constexpr Layout widened_layout(Dims dims, Layout own, int element_bytes, int width) {
  if (width * element_bytes < lesser(16, 8 * element_bytes)) return own;
  if (target(own, 0) != 1 || target(own, 1) != 2 || threads_on(own, 1 | 8) != 0) return own;
  if (element_bytes == 4 && dims.extent[0] % 16 == 0) return with_target(own, 0, 3);
  const bool eights = element_bytes <= 2 && dims.extent[0] % 32 == 0 && threads_on(own, 16) == 0;
  return eights ? with_target(with_target(own, 0, 3), 1, 4) : own;
}

/// The layout in which an access of up to `width` lanes along axis `back` is made, for a tile that lies as `own`. That
/// is kept unless it would scatter a warp's accesses. A vector of up to one lane a thread is not worth a conversion.
constexpr Layout accessed_layout(Layouts layouts, Dims dims, Layout own, int back, int element_bytes, int width) {
  if (back == 0 && dims.shift(4) > dims.bits(0)) {
    const Layout wide = widened_layout(dims, own, element_bytes, width);
    if (wide != own) return wide;
  }
  const bool is_short = dims.shift(4) == dims.bits(back) && dims.shift(4) <= layouts.thread_bits;
  return is_short || is_coalesced(dims, own, back) ? own : layouts.along(dims, back);
}

}  // namespace tegula::detail
