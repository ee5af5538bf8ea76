#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tegula/kernels/radix_sort.tg.hpp>
#include <tegula/kernels/sorting.hpp>
#include <vector>

#include "kernels/arrays.hpp"
#include "keys.hpp"

using namespace tegula::test;
using std::int64_t;

namespace {

/// The sizes, and on a real device a large one too.
std::vector<int64_t> with_large(const tg::Stream& stream, std::vector<int64_t> sizes) {
  if (stream.device().is_cuda()) sizes.push_back(1000003);
  return sizes;
}

/// Inputs that make a sort's parts uneven.
std::vector<std::vector<int>> patterns(int n) {
  std::vector<int> rising(n), equal(n, 7), few = random_values<int>(n, 1, -1, 1), heavy = awkward_keys<int>(n, 2);
  std::iota(rising.begin(), rising.end(), -n / 2);
  for (int i = 0; i < n; i += 2) heavy[i] = 5;
  return {rising, {rising.rbegin(), rising.rend()}, equal, few, heavy};
}

/// Checks sort(in, out, n) for keys off their alignment, and gives the result.
template <class T, class Sort>
std::vector<T> sorted_by(const tg::Stream& stream, const std::vector<T>& keys, const Sort& sort) {
  CAPTURE(keys.size());
  const Guarded<T> in(stream, keys, 1), out(stream, keys.size(), 1);
  sort(in, out, std::ssize(keys));
  CHECK(bits_of(in.read()) == bits_of(keys));
  auto sorted = out.read();
  CHECK(is_sorted_copy(sorted, keys));
  return sorted;
}

template <class T>
void check_radix_sort(const std::vector<int64_t>& sizes, const tg::SortTiling& tiling = {}) {
  on_every_device([&](const tg::Stream& stream) {
    for (const int64_t n : with_large(stream, sizes)) {
      const auto keys = awkward_keys<T>(n, n);
      const auto sort = [&](auto&&... arguments) { tg::radix_sort(stream, arguments..., tiling); };
      CHECK(bits_of(sorted_by(stream, keys, sort)) == bits_of(stably_sorted(keys)));
    }
  });
}

template <class K, class V>
void check_pairs_in_place(const std::vector<int64_t>& sizes, const tg::SortTiling& tiling = {}) {
  on_every_device([&](const tg::Stream& stream) {
    for (const int64_t n : with_large(stream, sizes)) {
      CAPTURE(n);
      const auto given = awkward_keys<K>(n, n);
      std::vector<V> origins(n);
      std::iota(origins.begin(), origins.end(), 0);
      const Guarded<K> keys(stream, given);
      const Guarded<V> values(stream, origins);
      tg::radix_sort_pairs(stream, keys, values, keys, values, n, tiling);
      std::stable_sort(origins.begin(), origins.end(), [&](V a, V b) { return Before{}(given[a], given[b]); });
      CHECK(values.read() == origins);
      CHECK(bits_of(keys.read()) == bits_of(stably_sorted(given)));
    }
  });
}

// Small tiles, so that small inputs take many.
constexpr tg::Tiling kSmall{.block = 256, .warps = 2, .width = 4, .ahead = 3};

}  // namespace

TEST_CASE("sorts: radix sort is stable for signed, unsigned and floating keys") {
  check_radix_sort<std::uint32_t>({0, 1, 4095, 20001});
  check_radix_sort<float>({5001}, {kSmall, kSmall});
  check_radix_sort<int64_t>({4099});
  check_radix_sort<tg::bf16>({4099}, {kSmall, kSmall});
}

TEST_CASE("sorts: radix sort carries values, in place too") {
  check_pairs_in_place<int, std::uint32_t>({0, 301, 9001});
  check_pairs_in_place<double, int64_t>({4099});
  check_pairs_in_place<std::int16_t, int>({5001}, {{}, {.block = 1024, .warps = 16, .width = 4, .ahead = 2}});
}

TEST_CASE("sorts: a radix pass with the 64-bit places that 2^30 keys need") {
  using Place = std::uint64_t;
  constexpr int kKeys = 1501, kBlock = 256, kTiles = tg::cdiv(kKeys, kBlock), kDigits = tg::kernels::kDigits;
  const tg::kernels::CountDigits<std::uint16_t, Place> count({kBlock}, {.warps = 2});
  const tg::kernels::SortByDigit<std::uint16_t, Place, int> pass({.BLOCK = kBlock, .WINDOW = 2}, {.warps = 2});
  const auto keys = random_values<std::uint16_t>(kKeys, 1, 0, kDigits - 1);
  on_every_device([&](const tg::Stream& stream) {
    const auto zeros = [&](int n) { return stream.upload(std::vector<Place>(n)); };
    const Guarded<std::uint16_t> in(stream, keys), out(stream, kKeys);
    const auto counts = zeros(2 * kDigits);
    count(stream, 2, in, counts, kKeys);
    pass(stream, kTiles, in, nullptr, out, nullptr, counts, zeros(1), zeros(kTiles * kDigits),
         tegula::kernels::RadixPass{0}, kKeys);
    CHECK(out.read() == stably_sorted(keys));
  });
}

TEST_CASE("sorts: merge sort, for an odd and an even number of rounds") {
  on_every_device([](const tg::Stream& stream) {
    for (const int64_t n : with_large(stream, {0, 1, 4095, 4097, 12289})) {
      sorted_by(stream, awkward_keys<float>(n, n), [&](auto&&... arguments) { tg::merge_sort(stream, arguments...); });
    }
    for (const auto& keys : patterns(2001)) {
      const Guarded<int> array(stream, keys, 1);
      tg::merge_sort(stream, array, array, std::ssize(keys), {kSmall, {}});
      CHECK(array.read() == stably_sorted(keys));
    }
  });
}

TEST_CASE("sorts: sample sort, of sorted and equal keys and of buckets larger than a tile") {
  on_every_device([](const tg::Stream& stream) {
    for (const int64_t n : with_large(stream, {0, 1, 40001})) {
      sorted_by(stream, awkward_keys<float>(n, n), [&](auto&&... arguments) { tg::sample_sort(stream, arguments...); });
    }
    const auto in_four_buckets = [&](auto&&... arguments) { tg::sample_sort(stream, arguments..., {kSmall, kSmall}); };
    for (const auto& keys : patterns(3001)) sorted_by(stream, keys, in_four_buckets);
    sorted_by(stream, awkward_keys<int>(1801, 3), in_four_buckets);
  });
}

TEST_CASE("sorts: wrong calls are refused") {
  const tg::Stream stream(tg::Device::cpu());
  const auto keys = stream.alloc<int>(100), other = stream.alloc<int>(100);
  CHECK_ERROR(InvalidArgument, "`in` holds 100", tg::radix_sort(stream, keys, other, 101));
  CHECK_ERROR(InvalidArgument, "overlap", tg::radix_sort(stream, keys, keys.subspan(1), 99));
  CHECK_ERROR(InvalidArgument, "overlap", tg::radix_sort_pairs(stream, keys, keys, other, other, 100));
  CHECK_ERROR(InvalidArgument, "Sizes start at 0", tg::merge_sort(stream, keys, other, -1));
  CHECK_ERROR(InvalidArgument, "overlap", tg::sample_sort(stream, keys, keys, 100));
}
