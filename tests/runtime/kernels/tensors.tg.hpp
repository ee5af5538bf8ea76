#pragma once
#include <tegula/dsl.hpp>

template <class T, int ROWS, int COLUMNS>
void copy_tiles(tg::Tiled<const T, 1, ROWS, COLUMNS> from, const tg::Tiled<T, 1, ROWS, COLUMNS>& to) {
  for (auto [layer, i, j] : tiles(to)) store(to, layer, i, j, load(from, layer, i, j));
}
TG_KERNEL(CopyTiles, copy_tiles, ROWS = 32, COLUMNS = 32);
