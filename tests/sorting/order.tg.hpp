// One kernel for each way to put a tile in order.
#pragma once
#include <tegula/dsl.hpp>

namespace ordering {
using namespace tg;

/// Each lane's row-major position.
template <int PLANES, int ROWS, int COLUMNS>
auto positions() {
  if constexpr (PLANES * ROWS == 1) {
    return arange<0, COLUMNS>();
  } else {
    return expand_dims<2>(column(arange<0, PLANES>()) * ROWS + arange<0, ROWS>()) * COLUMNS + arange<0, COLUMNS>();
  }
}

template <class T, int PLANES, int ROWS, int COLUMNS, int K>
void sort_and_top(const T* in, T* sorted, T* greatest, int* indices) {
  auto i = positions<PLANES, ROWS, COLUMNS>();
  auto x = load(in + i);
  store(sorted + i, sort(x));
  auto [values, columns] = topk<K>(x);
  store(greatest + positions<PLANES, ROWS, K>(), values);
  store(indices + positions<PLANES, ROWS, K>(), columns);
}
TG_KERNEL(SortAndTop, sort_and_top, PLANES = 1, ROWS = 1, COLUMNS = 8, K = 1);

/// Keys that differ only in their last digit are equal to this order, so a change of places among equals shows.
inline bool has_fewer_tens(int a, int b) { return a / 10 < b / 10; }

template <int ROWS, int COLUMNS>
void sort_by_tens(const int* in, int* keys, int* origins, int* merged, const int* runs, int seam, int count) {
  auto i = positions<1, ROWS, COLUMNS>();
  auto live = arange<0, COLUMNS>() < count;
  auto by_tens = [](int a, int b) { return has_fewer_tens(a, b); };
  auto [sorted, from] = sort(tuple(load(in + i), arange<0, COLUMNS>()), by_tens, count);
  store(keys + i, sorted, live);
  store(origins + i, from, live);
  store(merged + i, merge(load(runs + i), seam, by_tens, count), live);
}
TG_KERNEL(SortByTens, sort_by_tens, ROWS = 1, COLUMNS = 8);

template <class T, int ROWS, int COLUMNS, int BINS>
void count_values(const T* in, int* of_all, int* of_first, int count) {
  auto x = load(in + positions<1, ROWS, COLUMNS>());
  store(of_all + arange<0, BINS>(), histogram<BINS>(x));
  store(of_first + arange<0, BINS>(), histogram<BINS>(x, arange<0, COLUMNS>() < count));
}
TG_KERNEL(CountValues, count_values, ROWS = 1, COLUMNS = 8, BINS = 4);

/// The outputs are rows of `out`, N + BINS apart.
template <int N, int BINS>
void rank_and_move(const int* bins, int* out, int count) {
  auto i = arange<0, N>();
  auto row = [out](int k) { return out + k * (N + BINS); };
  auto x = load(bins + i);
  auto [place, counts, starts] = counting_rank<BINS>(x);
  store(row(0) + i, scatter(i, place));
  store(row(1) + arange<0, BINS>(), counts);
  store(row(2) + arange<0, BINS>(), starts);
  store(row(3) + i, counting_rank<BINS>(x, i < count).first);
  auto any_place = counting_rank<BINS, unordered>(x, i < count).first;
  store(row(4) + i, scatter(i, any_place), i < count);
  auto [odd, odd_count] = compact(i + 1, x % 2 == 1);
  store(row(5) + i, odd);
  store(row(6), odd_count);
}
TG_KERNEL(RankAndMove, rank_and_move, N = 8, BINS = 4);

template <class T, int N, int ROWS, int COLUMNS>
void search(const T* sorted, const T* wanted, int* lower, int* upper, int* of_first) {
  auto i = positions<1, ROWS, COLUMNS>();
  auto table = load(sorted + arange<0, N>());
  store(lower + i, lower_bound(table, load(wanted + i)));
  store(upper + i, upper_bound(table, load(wanted + i)));
  store(of_first, lower_bound(table, load(wanted)));
}
TG_KERNEL(Search, search, N = 8, ROWS = 1, COLUMNS = 8);

}  // namespace ordering
