// One round of merging many sorted lists, n keys in all. List k starts at starts[k], and the last ends at n. Each
// `group` lists, a power of two, are one run already, and the round merges neighbouring runs.
#pragma once
#include <tegula/dsl.hpp>

#include "merge_path.tg.hpp"

namespace tegula::kernels {

/// Where the pair of runs that holds key `place` begins, has its seam and ends. `place` may be a tile. Even if the
/// starts are not in order, the pair lies in [0, n) and holds `place`.
auto pair_around(const auto& place, const int64_t* starts, int64_t lists, int64_t group, int64_t n) {
  auto start_of = [=](const auto& list) { return load(starts + list, list < lists, n); };
  auto first = zeros_like(place);
  for (int64_t step = int64_t{1} << (63 - countl_zero(lists)); step > group; step /= 2) {
    first += where(start_of(first + step) <= place, step, 0);
  }
  auto begin = where(first == 0, 0, clamp(start_of(first), 0, place));
  auto end = clamp(start_of(first + 2 * group), place + 1, n);
  return tuple(begin, clamp(start_of(first + group), begin, end), end);
}

/// Any grid. Finds the cut at which each tile of `block` keys starts, and one more.
template <class T, int CUTS, int WAYS>
void cut_lists(const T* in, const int64_t* starts, int64_t* cuts, int64_t lists, int64_t group, int64_t block,
               int64_t n) {
  for (auto [tile, live] : tiles<CUTS>(cdiv(n, block) + 1)) {
    auto place = min(tile * block, n - 1);
    auto [begin, seam, end] = pair_around(place, starts, lists, group, n);
    store(cuts + tile,
          cut_of(in + begin, seam - begin, in + seam, end - seam, place - begin, column(arange<1, WAYS>()), n), live);
  }
}
TG_KERNEL(CutLists, cut_lists, CUTS = 32, WAYS = 4);

/// cdiv(n, BLOCK) programs, each of which makes a piece of every pair that its tile meets.
template <class T, int BLOCK>
void merge_groups(const T* in, const int64_t* starts, T* out, const int64_t* cuts, int64_t lists, int64_t group,
                  int64_t n) {
  const int64_t tile = program_id(Axis::X), tile_end = min((tile + 1) * BLOCK, n);
  const int64_t first_cut = load(cuts + tile), last_cut = load(cuts + tile + 1);
  for (int64_t place = tile * BLOCK; place < tile_end;) {
    const auto [begin, seam, end] = pair_around(place, starts, lists, group, n);
    merge_piece<BLOCK, 0, unordered>(in + begin, seam - begin, in + seam, end - seam, place - begin,
                                     min(end, tile_end) - begin, first_cut, last_cut, out + begin);
    place = end;
  }
}
TG_KERNEL(MergeGroups, merge_groups, BLOCK = 8192);

}  // namespace tegula::kernels
