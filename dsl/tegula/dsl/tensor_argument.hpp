// How a `Tiled` parameter travels to a kernel. The host and the language both read this.
#pragma once

#include "traits.hpp"

namespace tegula {

template <class T, int... TILE>
struct Tiled;

namespace detail {

/// Axes count from the last, and there are always four: those past the rank have extent 1. Strides are in elements.
struct alignas(128) TensorArgument {
  unsigned char map[128];  // a CUtensorMap of rank 4, if the copy engine can take the tensor
  void* data;
  int64_t extents[4];
  int64_t strides[4];
};

/// The copy engine's coordinates have 32 bits. This leaves room for a whole tile past the end.
TG_CONSTANT(int, kLongestMappedAxis, 0x7ff00000);

/// What a launch knows of a tensor.
enum TensorFact {
  kAnyTensor,
  /// The last stride is 1; the base, and the other strides of axes longer than 1, are multiples of 16 bytes in
  /// [0, 2^40), and a row's is not 0; and no extent is over kLongestMappedAxis.
  kAlignedRows,
  /// And each row is a multiple of 16 bytes long.
  kWholeRows,
};

/// In shared memory a tile is cut into panels, each this wide, within which rows are swizzled.
constexpr int panel_bytes(int row_bytes) { return row_bytes % 128 == 0 ? 128 : row_bytes % 64 == 0 ? 64 : 32; }

/// The box of a tensor map: `bytes` along the last axis, which is also the swizzle's span, and `rows` along the one
/// before it. A tile is loaded a panel at a time, and stored by each warp 16 rows at a time.
struct TensorBox {
  int bytes = 0, rows = 0;  // both 0 if such tiles do not go through the copy engine

  /// `layers` is the product of the tile's other extents.
  constexpr TensorBox(int element_bytes, int layers, int tile_rows, int tile_columns, bool writable) {
    const int box_rows = writable ? 16 : lesser(tile_rows, 256);
    if (layers != 1 || element_bytes > 8 || tile_columns * element_bytes % 32 != 0 || tile_rows % box_rows != 0) return;
    bytes = panel_bytes(tile_columns * element_bytes);
    rows = box_rows;
  }
};

}  // namespace detail
}  // namespace tegula
