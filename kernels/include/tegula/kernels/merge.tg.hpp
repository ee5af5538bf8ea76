// Merging pairs of sorted runs, n keys in all. The pairs are `pitch` apart, a power of two, in `a`, `b` and `out`. A
// pair's first `run` keys are in `a`, and the rest in `b`. `cuts` has one for each tile of the output, and one more.
#pragma once
#include <tegula/dsl.hpp>

#include "merge_path.tg.hpp"

namespace tegula::kernels {

/// Any grid. Finds the cut at which each tile of `block` keys starts.
template <class T, int CUTS, int WAYS>
void cut_runs(const T* a, const T* b, int64_t* cuts, int64_t run, int64_t pitch, int64_t block, int64_t n) {
  for (auto [tile, live] : tiles<CUTS>(cdiv(n, block) + 1)) {
    auto place = min(tile * block, n);
    auto pair = place & -pitch;
    auto count = min(n - pair, pitch), a_count = min(count, run);
    store(cuts + tile,
          cut_of(a + pair, a_count, b + pair, count - a_count, place - pair, column(arange<1, WAYS>()), run), live);
  }
}
TG_KERNEL(CutRuns, cut_runs, CUTS = 32, WAYS = 4);

/// cdiv(n, BLOCK) programs. Going `backwards` starts where the previous pass ended, with keys that are still in L2.
template <class T, int BLOCK, unsigned LOADS, unsigned STORES>
void merge_runs(const T* a, const T* b, T* out, const int64_t* cuts, int64_t run, int64_t pitch, int64_t n,
                bool backwards) {
  const int64_t tile = backwards ? num_programs(Axis::X) - 1 - program_id(Axis::X) : program_id(Axis::X);
  const int64_t place = tile * BLOCK, pair = place & -pitch, from = place - pair;
  const int64_t count = min(n - pair, pitch), a_count = min(count, run);
  merge_piece<BLOCK, LOADS, STORES | unordered>(a + pair, a_count, b + pair, count - a_count, from,
                                                min(from + BLOCK, count), load(cuts + tile), load(cuts + tile + 1),
                                                out + pair);
}
TG_KERNEL(MergeRuns, merge_runs, BLOCK = 8192, LOADS = 0, STORES = 0);

}  // namespace tegula::kernels
