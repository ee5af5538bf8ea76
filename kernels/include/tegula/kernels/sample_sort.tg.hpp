// The steps of a sample sort, in order. It only ever compares keys. There are 2 to BUCKETS buckets, with a splitter
// between each two. A Place is unsigned, and holds n.
#pragma once
#include <tegula/dsl.hpp>

#include "merge_path.tg.hpp"

namespace tegula::kernels {

/// Any grid. Takes one key at random from each stretch of `stride`, so that no regular input can bias the sample.
template <class T, int BLOCK>
void take_sample(const T* in, T* sample, int64_t count, int64_t stride) {
  for (auto [i, live] : tiles<BLOCK>(count)) {
    store(sample + i, load(in + i * stride + cast<int64_t>(randint(0, i)) % stride, live), live);
  }
}
TG_KERNEL(TakeSample, take_sample, BLOCK = 256);

/// Any grid. The splitters are every `step`-th key of the sorted sample. Also clears the buckets' sizes.
template <class T, class Place, int BLOCK>
void pick_splitters(const T* sample, T* splitters, Place* sizes, int buckets, int step) {
  for (auto [i, live] : tiles<BLOCK>(buckets)) {
    store(splitters + i, load(sample + (i + 1) * step - 1, live), live);
    store(sizes + i, 0, live);
  }
}
TG_KERNEL(PickSplitters, pick_splitters, BLOCK = 256);

/// Any grid. Notes each key's bucket, and adds to the buckets' sizes.
template <class T, class Place, int BUCKETS, int BLOCK>
void count_buckets(const T* in, const T* splitters, uint16_t* bucket_of, Place* sizes, int buckets, int64_t n) {
  auto own = load(splitters + min(arange<0, BUCKETS - 1>(), buckets - 2));
  auto next = load(splitters + min(arange<1, BUCKETS + 1>(), buckets - 2));
  auto totals = zeros<Place, BUCKETS>();
  for (auto [i, live] : tiles<BLOCK>(n)) {
    auto keys = load(in + i, live);
    auto below = lower_bound(own, keys);
    // A key so common that it is two splitters goes to the bucket between them, which then needs no sorting.
    auto bucket = min(below + !map(Ascending{}, keys, gather(next, below)), buckets - 1);
    store<unordered>(bucket_of + i, bucket, live);
    totals += histogram<BUCKETS>(bucket, live);
  }
  atomic_add<relaxed | unordered | discard>(sizes + arange<0, BUCKETS>(), totals, totals != 0);
}
TG_KERNEL(CountBuckets, count_buckets, BUCKETS = 2048, BLOCK = 8192);

/// One program. Each bucket's size becomes the place where it starts.
template <class Place, int BUCKETS>
void place_buckets(Place* sizes, int buckets) {
  auto i = arange<0, BUCKETS>();
  auto size = load(sizes + i, i < buckets);
  store(sizes + i, cumsum(size) - size, i < buckets);
}
TG_KERNEL(PlaceBuckets, place_buckets, BUCKETS = 2048);

/// cdiv(n, BLOCK) programs. Each claims room for its keys, so the buckets' `places` move from their starts to their
/// ends.
template <class T, class Place, int BUCKETS, int BLOCK>
void fill_buckets(const T* in, const uint16_t* bucket_of, T* out, Place* places, int64_t n) {
  auto lane = arange<0, BLOCK>();
  auto i = program_id(Axis::X) * BLOCK + lane;
  auto bucket = load<by_warp>(bucket_of + i, i < n);
  auto [place, counts, local_starts] = counting_rank<BUCKETS, unordered>(bucket, i < n);
  auto keys = load<by_warp>(in + i, i < n);
  auto starts = atomic_add<relaxed | unordered>(places + arange<0, BUCKETS>(), counts, counts > 0);
  // Sorted by bucket first, neighbouring lanes are stored side by side.
  bucket = scatter(bucket, place);
  keys = scatter(keys, place);
  store<unordered>(out + (gather(starts - local_starts, bucket) + lane), keys, i < n);
}
TG_KERNEL(FillBuckets, fill_buckets, BUCKETS = 2048, BLOCK = 8192);

/// Merges neighbouring runs of `run` keys, in this program alone.
template <int BLOCK, class T>
void merge_runs_alone(T* in, T* out, int64_t run, int64_t n) {
  int64_t cut = 0;
  for (int64_t place = 0; place < n; place += BLOCK) {
    const int64_t pair = place & -(2 * run), count = min(n - pair, 2 * run), a_count = min(count, run);
    const int64_t from = place - pair, to = min(from + BLOCK, count);
    T *a = in + pair, *b = a + a_count;
    const int64_t next_cut = cut_of(a, a_count, b, count - a_count, to, arange<1, 256>(), run);
    merge_piece<BLOCK, 0, 0>(a, a_count, b, count - a_count, from, to, cut, next_cut, out + pair);
    cut = next_cut;
  }
}

/// One program per bucket. Most fit in a tile; a larger one is merged back and forth between `keys` and `spare`.
template <class T, class Place, int BLOCK>
void sort_buckets(T* keys, T* spare, const T* splitters, const Place* ends) {
  const int64_t bucket = program_id(Axis::X);
  const bool inner = bucket > 0 && bucket < num_programs(Axis::X) - 1;
  if (inner && !Ascending{}(load(splitters + bucket - 1), load(splitters + bucket))) return;
  const auto begin = int64_t(load(ends + bucket - 1, bucket > 0)), n = int64_t(load(ends + bucket)) - begin;

  bool in_spare = false;  // so that the last merge ends in `keys`
  for (int64_t run = BLOCK; run < n; run *= 2) in_spare = !in_spare;
  auto side = [=](bool is_spare) { return (is_spare ? spare : keys) + begin; };
  for (int64_t first = 0; first < n; first += BLOCK) {
    auto i = first + arange<0, BLOCK>();
    store(side(in_spare) + i, sort(load(side(false) + i, i < n), Ascending{}, n - first), i < n);
  }
  for (int64_t run = BLOCK; run < n; run *= 2, in_spare = !in_spare) {
    merge_runs_alone<BLOCK>(side(in_spare), side(!in_spare), run, n);
  }
}
TG_KERNEL(SortBuckets, sort_buckets, BLOCK = 16384);

}  // namespace tegula::kernels
