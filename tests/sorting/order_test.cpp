#include "order.tg.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tegula/tegula.hpp>
#include <vector>

#include "keys.hpp"
#include "support/devices.hpp"

using namespace tegula::test;

namespace {

template <class F>
void on_every_device(const F& check) {
  for (const tg::Device device : every_device()) {
    CAPTURE(device);
    check(tg::Stream(device));
  }
}

template <class T>
std::vector<T> part_of(const std::vector<T>& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

/// 0 to count - 1, in the stable order of `before`.
template <class F>
std::vector<int> order_by(int count, const F& before) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  return order;
}

template <class T>
void check_sort_and_top(int planes, int rows, int columns, int k, int warps) {
  const ordering::SortAndTop<T> kernel({planes, rows, columns, k}, {.warps = warps});
  CAPTURE(kernel.name());
  const int lines = planes * rows;
  on_every_device([&](const tg::Stream& stream) {
    for (const int seed : {0, 1, 2}) {
      auto keys = awkward_keys<T>(lines * columns, seed);
      if (seed == 0) std::fill(keys.begin(), keys.end(), stably_sorted(awkward_keys<T>(300, 0)).back());  // NaN
      auto sorted = stream.alloc<T>(keys.size()), greatest = stream.alloc<T>(lines * k);
      auto indices = stream.alloc<int>(lines * k);
      kernel(stream, 1, stream.upload(keys), sorted, greatest, indices);
      const auto got_sorted = stream.download(sorted), got_greatest = stream.download(greatest);
      const auto got_indices = stream.download(indices);
      for (int line = 0; line < lines; ++line) {
        const auto row = part_of(keys, line * columns, columns);
        REQUIRE(is_sorted_copy(part_of(got_sorted, line * columns, columns), row));
        const auto best = part_of(order_by(columns, [&](int a, int b) { return Before{}(row[b], row[a]); }), 0, k);
        REQUIRE(part_of(got_indices, line * k, k) == best);
        for (int i = 0; i < k; ++i) {
          const std::vector<T> got{got_greatest[line * k + i]}, wanted{row[best[i]]};
          REQUIRE((std::isnan(double(wanted[0])) ? equivalent(got, wanted) : bits_of(got) == bits_of(wanted)));
        }
      }
    }
  });
}

void check_sort_by_tens(int rows, int columns, int warps) {
  const ordering::SortByTens<> kernel({rows, columns}, {.warps = warps});
  CAPTURE(kernel.name());
  on_every_device([&](const tg::Stream& stream) {
    Random random(columns);
    for (int round = 0; round < 6; ++round) {
      const int count = round == 0 ? 0 : round < 3 ? columns : int(random.integer(1, columns));
      const int seam = round == 1 ? 0 : round == 3 ? count : int(random.integer(0, count));
      CAPTURE(count);
      CAPTURE(seam);
      const auto in = random_values<int>(rows * columns, round, 0, 300);
      auto runs = in;
      for (auto row = runs.begin(); row != runs.end(); row += columns) {
        std::stable_sort(row, row + seam, ordering::has_fewer_tens);
        std::stable_sort(row + seam, row + count, ordering::has_fewer_tens);
      }
      auto keys = stream.upload(in), origins = stream.upload(in), merged = stream.upload(in);
      kernel(stream, 1, stream.upload(in), keys, origins, merged, stream.upload(runs), seam, count);
      auto sorted = in, from = in;
      for (int first = 0; first < rows * columns; first += columns) {
        const int* const row = &in[first];
        const auto order = order_by(count, [row](int a, int b) { return row[a] / 10 < row[b] / 10; });
        for (int i = 0; i < count; ++i) sorted[first + i] = row[from[first + i] = order[i]];
      }
      CHECK(stream.download(keys) == sorted);
      CHECK(stream.download(origins) == from);
      CHECK(stream.download(merged) == sorted);
    }
  });
}

template <class T>
void check_histogram(int rows, int columns, int bins, int warps) {
  const ordering::CountValues<T> kernel({rows, columns, bins}, {.warps = warps});
  CAPTURE(kernel.name());
  auto values = random_values<T>(rows * columns, bins, -3, bins + 3);
  values[0] = T(tg::lowest<T> + 1);  // in range, were it cut to 32 bits
  const int count = columns * 2 / 3;
  std::vector<int> of_all(bins), of_first(bins);
  for (int i = 0; i < rows * columns; ++i) {
    const auto value = std::int64_t{values[i]};
    if (value < 0 || value >= bins) continue;
    ++of_all[value];
    of_first[value] += int(i % columns < count);
  }
  on_every_device([&](const tg::Stream& stream) {
    auto all = stream.alloc<int>(bins), first = stream.alloc<int>(bins);
    kernel(stream, 1, stream.upload(values), all, first, count);
    CHECK(stream.download(all) == of_all);
    CHECK(stream.download(first) == of_first);
  });
}

void check_ranks(const std::vector<int>& x, int bins, int count, const std::vector<int>& out) {
  const int n = int(x.size()), pitch = n + bins;
  const auto by_bin = [&](int a, int b) { return x[a] < x[b]; };
  CHECK(part_of(out, 0, n) == order_by(n, by_bin));
  std::vector<int> counts(bins), starts(bins), place(n, -1), odd;
  for (const int bin : x) ++counts[bin];
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  CHECK(part_of(out, pitch, bins) == counts);
  CHECK(part_of(out, 2 * pitch, bins) == starts);

  const auto order = order_by(count, by_bin);
  for (int i = 0; i < count; ++i) place[order[i]] = i;
  CHECK(part_of(out, 3 * pitch, n) == place);
  auto any_order = part_of(out, 4 * pitch, count);
  REQUIRE(std::is_permutation(any_order.begin(), any_order.end(), order.begin()));
  CHECK(std::is_sorted(any_order.begin(), any_order.end(), by_bin));

  for (int i = 0; i < n; ++i) {
    if (x[i] % 2 == 1) odd.push_back(i + 1);
  }
  CHECK(out[6 * pitch] == int(odd.size()));
  odd.resize(n);
  CHECK(part_of(out, 5 * pitch, n) == odd);
}

void check_rank_and_move(int n, int bins, int warps) {
  const ordering::RankAndMove<> kernel({n, bins}, {.warps = warps});
  CAPTURE(kernel.name());
  on_every_device([&](const tg::Stream& stream) {
    for (const int least : {0, bins - 1}) {
      const auto x = random_values<int>(n, n, least, bins - 1);
      auto out = stream.upload(std::vector<int>(7 * (n + bins)));
      kernel(stream, 1, stream.upload(x), out, n * 3 / 4);
      check_ranks(x, bins, n * 3 / 4, stream.download(out));
    }
  });
}

template <class T>
void check_search(int n, int rows, int columns, int warps) {
  const ordering::Search<T> kernel({n, rows, columns}, {.warps = warps});
  CAPTURE(kernel.name());
  // One seed, so that many of the wanted keys are there.
  const auto sorted = stably_sorted(awkward_keys<T>(n, 5)), wanted = awkward_keys<T>(rows * columns, 5);
  std::vector<int> lower, upper;
  for (const T key : wanted) {
    lower.push_back(int(std::lower_bound(sorted.begin(), sorted.end(), key, Before{}) - sorted.begin()));
    upper.push_back(int(std::upper_bound(sorted.begin(), sorted.end(), key, Before{}) - sorted.begin()));
  }
  on_every_device([&](const tg::Stream& stream) {
    auto below = stream.alloc<int>(wanted.size()), up_to = stream.alloc<int>(wanted.size()), one = stream.alloc<int>(1);
    kernel(stream, 1, stream.upload(sorted), stream.upload(wanted), below, up_to, one);
    CHECK(stream.download(below) == lower);
    CHECK(stream.download(up_to) == upper);
    CHECK(stream.download(one)[0] == lower[0]);
  });
}

}  // namespace

TEST_CASE("order: sort and topk, with ties, NaN and both zeros") {
  check_sort_and_top<float>(1, 1, 1000, 5, 2);
  check_sort_and_top<float>(3, 5, 60, 20, 4);
  check_sort_and_top<int32_t>(1, 1, 4096, 8, 2);
  check_sort_and_top<int32_t>(1, 150, 6, 6, 1);
  check_sort_and_top<tg::bf16>(1, 16, 64, 2, 8);
  check_sort_and_top<tg::f8e4m3>(1, 1, 100, 16, 4);
  check_sort_and_top<double>(1, 3, 129, 3, 1);
  check_sort_and_top<int8_t>(1, 1, 1, 1, 4);
}

TEST_CASE("order: seeded shapes and warp counts") {
  Random random(2024);
  const auto extent = [&](int most) { return int(random.integer(1, most)); };
  const auto warps = [&] { return 1 << random.integer(0, 5); };
  for (int round = 0; round < 2; ++round) {
    const std::array shape{extent(3), extent(9), extent(200)};
    const int k = extent(shape[2]), bins = extent(600), lanes = extent(3000);
    check_sort_and_top<tg::f16>(shape[0], shape[1], shape[2], k, warps());
    check_sort_by_tens(shape[1], shape[2], warps());
    check_histogram<uint32_t>(shape[1], shape[2], bins, warps());
    check_rank_and_move(lanes, bins, warps());
    check_search<int16_t>(bins, shape[1], shape[2], warps());
  }
}

TEST_CASE("order: sort and merge by a comparator keep equals in order, and carry values") {
  check_sort_by_tens(1, 2500, 2);
  check_sort_by_tens(7, 37, 4);
}

TEST_CASE("order: histogram leaves out masked lanes and values out of range") {
  check_histogram<uint8_t>(1, 16384, 200, 8);
  check_histogram<int64_t>(5, 21, 7, 4);
  check_histogram<int16_t>(1, 40, 1000, 2);
}

TEST_CASE("order: counting_rank, scatter and compact") {
  check_rank_and_move(1024, 256, 4);
  check_rank_and_move(700, 5, 8);
  check_rank_and_move(20, 1000, 2);
}

TEST_CASE("order: lower_bound and upper_bound") {
  check_search<float>(100, 3, 70, 4);
  check_search<int8_t>(256, 1, 500, 2);
  check_search<uint64_t>(1, 1, 9, 1);
}
