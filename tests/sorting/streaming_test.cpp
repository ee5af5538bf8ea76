// Histogram, select and the merges.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <tegula/kernels/sorting.hpp>
#include <vector>

#include "kernels/arrays.hpp"
#include "keys.hpp"

using namespace tegula::test;
using std::int64_t;

namespace {

template <class T, class Count>
void check_histogram(int bins, double low, double high, const tg::Tiling& tiling = {}) {
  on_every_device([&](const tg::Stream& stream) {
    for (const int64_t n : {0, 3, 70001}) {
      CAPTURE(n);
      const auto samples = random_values<T>(n, n, low, high);
      std::vector<Count> expected(bins);
      for (const int64_t sample : samples) {
        if (sample >= 0 && sample < bins) ++expected[sample];
      }
      const Guarded<Count> counts(stream, bins);
      tg::histogram(stream, Guarded<T>(stream, samples), counts, n, bins, tiling);
      CHECK(counts.read() == expected);
    }
  });
}

/// Checks select(in, out, kept, n) against those `values` for which stays(index) holds.
template <class T, class Select, class Stays>
void check_selection(const tg::Stream& stream, const std::vector<T>& values, const Select& select, const Stays& stays) {
  CAPTURE(values.size());
  const Guarded<T> out(stream, values.size(), 1);
  const Guarded<int64_t> kept(stream, 1);
  auto expected = out.read();  // what is not overwritten stays
  int64_t count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (stays(i)) expected[count++] = values[i];
  }
  select(Guarded<T>(stream, values, 1), out, kept, std::ssize(values));
  CHECK(kept.read()[0] == count);
  CHECK(bits_of(out.read()) == bits_of(expected));
}

template <class T, class Test>
void check_select_if(const tg::Stream& stream, int64_t n, tg::Comparison how, T bound, Test test,
                     const tg::Tiling& tiling = {}) {
  const auto values = awkward_keys<T>(n, n);
  check_selection(
      stream, values,
      [&](const auto& in, const auto&... rest) { tg::select_if(stream, in, how, bound, rest..., tiling); },
      [&](std::size_t i) { return test(values[i], bound); });
}

constexpr tg::Tiling kSmallTiles{.block = 128, .warps = 1, .width = 4};

}  // namespace

TEST_CASE("streaming: histogram of few and of many bins") {
  check_histogram<std::uint8_t, int>(256, 0, 255, {.block = 16384, .warps = 8});
  check_histogram<int, int64_t>(1000, -50, 1100);
  check_histogram<int64_t, int>(20000, -50, 21000);
}

TEST_CASE("streaming: select keeps the order") {
  on_every_device([](const tg::Stream& stream) {
    for (const int64_t n : {0, 1, 8191, 30001}) check_select_if(stream, n, tg::Comparison::Less, 0, std::less<>{});
    check_select_if(stream, 3001, tg::Comparison::Less, tg::lowest<int>, std::less<>{});
    check_select_if(stream, 3001, tg::Comparison::NotEqual, 0.0, std::not_equal_to<>{}, kSmallTiles);
    const auto flags = random_values<std::uint8_t>(9001, 1, 0, 3);
    check_selection(
        stream, awkward_keys<tg::f16>(flags.size(), 2),
        [&](const auto& in, const auto&... rest) { tg::select_flagged(stream, in, stream.upload(flags), rest...); },
        [&](std::size_t i) { return flags[i] != 0; });
  });
}

TEST_CASE("streaming: each comparison of select_if") {
  const tg::Stream stream(tg::Device::cpu());
  check_select_if(stream, 301, tg::Comparison::LessEqual, 0.0F, std::less_equal<>{}, kSmallTiles);
  check_select_if(stream, 301, tg::Comparison::Equal, 0.0F, std::equal_to<>{}, kSmallTiles);
  check_select_if(stream, 301, tg::Comparison::GreaterEqual, 0.0F, std::greater_equal<>{}, kSmallTiles);
  check_select_if(stream, 301, tg::Comparison::Greater, 0.0F, std::greater<>{}, kSmallTiles);
}

TEST_CASE("streaming: merge of two lists is stable") {
  on_every_device([](const tg::Stream& stream) {
    for (const auto& [a_count, b_count] : {std::pair(0, 0), {0, 9001}, {9001, 0}, {3, 16381}, {20001, 13000}}) {
      const auto a = stably_sorted(awkward_keys<float>(a_count, 1)), b = stably_sorted(awkward_keys<float>(b_count, 2));
      std::vector<float> expected;
      std::merge(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(expected), Before{});
      const Guarded<float> out(stream, expected.size());
      tg::merge(stream, Guarded<float>(stream, a), Guarded<float>(stream, b), out, a_count, b_count);
      CHECK(bits_of(out.read()) == bits_of(expected));
    }
  });
}

TEST_CASE("streaming: merge of many lists is stable, and stays in bounds whatever it is given") {
  on_every_device([](const tg::Stream& stream) {
    constexpr int64_t kKeys = 2001;
    for (const int lists : {1, 2, 3, 8, 37}) {
      CAPTURE(lists);
      auto starts = stably_sorted(random_values<int64_t>(lists, lists, 0, kKeys));
      starts[0] = 0;
      if (lists > 3) starts[3] = starts[2], starts.back() = kKeys;  // two are empty
      auto keys = awkward_keys<double>(kKeys, lists);
      for (int k = 0; k < lists; ++k) {
        std::stable_sort(keys.begin() + starts[k], keys.begin() + (k + 1 < lists ? starts[k + 1] : kKeys), Before{});
      }
      const Guarded<double> out(stream, kKeys);
      tg::merge_lists(stream, Guarded<double>(stream, keys), stream.upload(starts), out, lists, kKeys, kSmallTiles);
      CHECK(bits_of(out.read()) == bits_of(stably_sorted(keys)));
    }
    const Guarded<double> unsorted(stream, random_values<double>(kKeys, 1)), out(stream, kKeys);
    tg::merge_lists(stream, unsorted, stream.upload(random_values<int64_t>(9, 1, -kKeys, 2 * kKeys)), out, 9, kKeys,
                    kSmallTiles);
    CHECK(std::ranges::none_of(out.read(), [](double key) { return std::isnan(key); }));
  });
}

TEST_CASE("streaming: wrong calls are refused") {
  const tg::Stream stream(tg::Device::cpu());
  const auto keys = stream.alloc<int>(100), other = stream.alloc<int>(100);
  const auto kept = stream.alloc<int64_t>(1);
  CHECK_ERROR(InvalidArgument, "`counts` holds 100", tg::histogram(stream, keys, other, 100, 101));
  CHECK_ERROR(InvalidArgument, "overlap", tg::select_if(stream, keys, tg::Comparison::Less, 0, keys, kept, 100));
  CHECK_ERROR(InvalidArgument, "`out` holds 100", tg::merge(stream, keys, keys, other, 60, 60));
  CHECK_ERROR(InvalidArgument, "no lists", tg::merge_lists(stream, keys, kept, other, 0, 100));
}
