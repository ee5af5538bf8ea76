// Histogram, select, merge and the sorts.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iterator>
#include <numeric>
#include <tegula/kernels/sorting.hpp>

#include "bench/cases/tiled.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;
using Key = std::uint32_t;

/// The same for the same keys in any order.
std::uint64_t fingerprint(std::span<const Key> keys) {
  std::atomic<std::uint64_t> total = 0;
  parallel_for(std::ssize(keys), [&](int64_t begin, int64_t end) {
    std::uint64_t part = 0;
    for (int64_t i = begin; i < end; ++i) part += Random(0, keys[i]).bits();
    total += part;
  });
  return total;
}

void check_sorted(std::span<const Key> sorted, std::uint64_t of_input) {
  check_elements(sorted, [&](int64_t i) { return std::max(sorted[i], sorted[i > 0 ? i - 1 : 0]); });
  if (fingerprint(sorted) != of_input) throw WrongResult("the keys are in order, but are not those of the input");
}

Array<Key>& uniform_keys(Bench& bench, int64_t n) {
  return bench.random<Key>(n, [](Random& source) { return source.bits(); });
}

/// The gaps between sorted uniform keys are exponential, so they can be drawn in order.
Array<Key>& sorted_uniform_keys(Bench& bench, int64_t n, std::uint64_t seed) {
  return bench.input<Key>(n, [=](std::span<Key> keys) {
    Random source(seed, 0);
    double key = 0;
    for (Key& slot : keys) {
      key -= std::log(1 - source.uniform()) * 0x1p32 / double(n + 1);
      slot = Key(std::min(key, 0x1p32 - 1));
    }
  });
}

Tiling shape(int block, int warps, int programs_per_multiprocessor = 0, int width = 0, unsigned loads = 0) {
  return {.block = block,
          .warps = warps,
          .loads = loads,
          .programs_per_multiprocessor = programs_per_multiprocessor,
          .width = width};
}

Tiling ahead(int tiles, Tiling tiling) {
  tiling.ahead = tiles;
  return tiling;
}

/// Sorts into an array of keys, and one of values if there are any.
using Sorter = std::function<void(const Span<Key>& keys, const Span<Key>& values, const SortTiling&)>;

/// Times `sort` with the library's own choice, and sweeps each of its two tilings.
void measure_sort(Bench& bench, const Sorter& sort, const Span<Key>& keys, const Span<Key>& values,
                  std::function<void()> check, const std::vector<Tiling>& first, const std::vector<Tiling>& rest) {
  Workload workload{.run = [&] { sort(keys, values, {}); }, .check = std::move(check), .sweep_in_parallel = true};
  const auto add = [&](const std::string& label, const SortTiling& tiling) {
    // A sort reads its outputs back, so sorts that run at once cannot share them.
    const auto rehearse = [&, tiling] {
      sort(bench.stream.alloc<Key>(keys.size()), bench.stream.alloc<Key>(values.size()), tiling);
    };
    workload.sweep.push_back({label, [&, tiling] { sort(keys, values, tiling); }, rehearse});
  };
  for (const Tiling& tiling : first) add("first " + label_of(tiling), {tiling, {}});
  for (const Tiling& tiling : rest) add("rest " + label_of(tiling), {{}, tiling});
  bench.measure(workload);
}

void histogram_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("histogram/u8/{}", n), bytes(1.0 * n), [n](Bench& bench) {
    auto& samples = bench.random<std::uint8_t>(n, [](Random& source) { return source.below(256); });
    auto& counts = bench.output<int>(256);
    std::vector<int> expected(256);
    for (const std::uint8_t sample : samples.host) ++expected[sample];
    measure_tiled(
        bench, [&](const Tiling& tiling) { histogram(bench.stream, samples.device, counts.device, n, 256, tiling); },
        [&] { check_elements(counts.host, [&](int64_t bin) { return expected[bin]; }); },
        {shape(65536, 16, 2), shape(32768, 8, 0, 0, evict_first), shape(65536, 32, 0, 0, evict_first)});
  });
}

void select_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("select/i32/{}", n), bytes(6.0 * n), [n](Bench& bench) {
    auto &in = bench.random<int>(n, [](Random&source) { return source.bits(); }), &out = bench.output<int>(n);
    auto& kept = bench.output<int64_t>(1);
    std::vector<int> expected;
    std::ranges::copy_if(in.host, std::back_inserter(expected), [](int x) { return x < 0; });
    measure_tiled(
        bench,
        [&](const Tiling& tiling) {
          select_if(bench.stream, in.device, Comparison::Less, 0, out.device, kept.device, n, tiling);
        },
        [&] {
          check_elements(kept.host, [&](int64_t) { return expected.size(); });
          check_elements(out.host.first(expected.size()), [&](int64_t i) { return expected[i]; });
        },
        {shape(8192, 8, 4, 256), shape(8192, 4, 6, 128), shape(16384, 16, 2, 512),
         shape(16384, 8, 3, 256, evict_first)});
  });
}

void merge_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("merge/u32/{}", n), bytes(8.0 * n), [n](Bench& bench) {
    auto &a = sorted_uniform_keys(bench, n / 2, 1), &b = sorted_uniform_keys(bench, n - n / 2, 2);
    auto& out = bench.output<Key>(n);
    const std::uint64_t given = fingerprint(a.host) + fingerprint(b.host);
    measure_tiled(
        bench,
        [&](const Tiling& tiling) { merge(bench.stream, a.device, b.device, out.device, n / 2, n - n / 2, tiling); },
        [&] { check_sorted(out.host, given); },
        {shape(8192, 16, 4, 2), shape(8192, 16, 4, 8), shape(8192, 8, 4), shape(4096, 8, 8)});
  });
}

/// A case for `sort(stream, in, out, n, tiling)`.
template <class Sort>
void sort_case(Cases& cases, const char* family, int64_t n, Sort sort, const std::vector<Tiling>& first = {},
               const std::vector<Tiling>& rest = {}) {
  cases.add(fmt::format("{}/u32/{}", family, n), keys(n), [=](Bench& bench) {
    auto &in = uniform_keys(bench, n), &out = bench.output<Key>(n);
    const std::uint64_t given = fingerprint(in.host);
    measure_sort(
        bench,
        [&](const Span<Key>& to, const Span<Key>&, const SortTiling& tiling) {
          sort(bench.stream, in.device, to, n, tiling);
        },
        out.device, {}, [&] { check_sorted(out.host, given); }, first, rest);
  });
}

void pairs_case(Cases& cases, int64_t n) {
  cases.add(fmt::format("radix_sort_pairs/u32/{}", n), keys(n), [n](Bench& bench) {
    auto &in = uniform_keys(bench, n), &out = bench.output<Key>(n), &origins = bench.output<Key>(n);
    auto& indices = bench.input<Key>(n, [](std::span<Key> host) { std::iota(host.begin(), host.end(), 0); });
    // Each key came from the index beside it, and the pairs rise strictly, so no index is there twice.
    const auto key_if_right = [&](int64_t i) {
      const bool rises =
          i == 0 || std::pair(out.host[i - 1], origins.host[i - 1]) < std::pair(out.host[i], origins.host[i]);
      return rises && origins.host[i] < n ? int64_t{in.host[origins.host[i]]} : -1;
    };
    measure_sort(
        bench,
        [&](const Span<Key>& to, const Span<Key>& values, const SortTiling& tiling) {
          radix_sort_pairs(bench.stream, in.device, indices.device, to, values, n, tiling);
        },
        out.device, origins.device, [&] { check_elements(out.host, key_if_right); }, {},
        {shape(8192, 8, 2, 4), shape(16384, 16, 1, 4), ahead(12, shape(16384, 16, 1, 4)),
         ahead(48, shape(16384, 16, 1, 4)), ahead(24, shape(16384, 16, 1, 2))});
  });
}

const Registration kSortingCases([](Cases& cases) {
  const int64_t large = cases.small() ? 20011 : 1 << 26, medium = cases.small() ? 20011 : 1 << 24;
  const auto by_radix = [](auto&&... arguments) { radix_sort(arguments...); };
  const auto by_merges = [](auto&&... arguments) { merge_sort(arguments...); };
  const auto by_sample = [](auto&&... arguments) { sample_sort(arguments...); };
  histogram_case(cases, large);
  select_case(cases, large);
  merge_case(cases, large);
  if (!cases.small()) sort_case(cases, "radix_sort", medium, by_radix);
  sort_case(cases, "radix_sort", large, by_radix, {shape(16384, 8)},
            {shape(8192, 8, 3, 4), shape(8192, 8, 2, 8), ahead(48, shape(8192, 8, 3, 8)), shape(16384, 16, 2, 4)});
  pairs_case(cases, large);
  sort_case(cases, "merge_sort", medium, by_merges, {shape(32768, 32, 1), shape(8192, 8, 4)},
            {shape(8192, 16, 4, 4, evict_first), shape(4096, 8, 8, 4, evict_first)});
  sort_case(cases, "sample_sort", medium, by_sample, {shape(8192, 16, 2, 2048), shape(16384, 32, 1, 1024)},
            {shape(32768, 32, 1)});
});

}  // namespace
}  // namespace tegula::bench
