// The GPU code and the scratch memory of the sorts and their kin.
#include <algorithm>
#include <cstdint>
#include <functional>

#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

using On = const Stream&;
using Work = std::function<void(On, std::int64_t n)>;

template <class T = std::uint32_t>
Buffer<T> room(On s) {
  return s.alloc<T>(std::size_t{1} << 36);
}

constexpr std::int64_t kManyKeys = std::int64_t{1} << 26;

void check_compiles(const Work& work, std::int64_t n) {
  check_fits([&](On s) { work(s, n); });
}

/// CUB 3.0 takes at least `copied` bytes for each key, and 8 for each `tile` keys, if that is not 0, and 255 to align.
void check_against_cub(int copied, int tile, const Work& work) {
  check_compiles(work, kManyKeys);
  for (const std::int64_t n : {kManyKeys / 16, kManyKeys, 8 * kManyKeys}) {
    CAPTURE(n);
    const std::int64_t cub = copied * n + (tile != 0 ? 8 * cdiv(n, tile) : 0) + 255;
    CHECK(dry_run(90, [&](On s) { work(s, n); }).scratch_bytes <= 1.1 * cub);
  }
}

TEST_CASE("GPU code and scratch memory of histogram, select and the merges") {
  if (!has_nvrtc()) return;
  check_against_cub(0, 0, [](On s, std::int64_t n) { histogram(s, room<std::uint8_t>(s), room(s), n, 256); });
  check_against_cub(0, 6528, [](On s, std::int64_t n) {
    select_if(s, room<int>(s), Comparison::Less, 0, room<int>(s), room<std::int64_t>(s), n);
  });
  check_compiles(
      [](On s, std::int64_t n) {
        select_flagged(s, room<int>(s), room<std::uint8_t>(s), room<int>(s), room<std::int64_t>(s), n);
      },
      kManyKeys);
  check_against_cub(0, 7680, [](On s, std::int64_t n) { merge(s, room(s), room(s), room(s), n / 2, n / 2); });
  check_against_cub(4, 0, [](On s, std::int64_t n) { merge_lists(s, room(s), room<std::int64_t>(s), room(s), 16, n); });
}

TEST_CASE("GPU code and scratch memory of the sorts") {
  if (!has_nvrtc()) return;
  check_against_cub(4, 0, [](On s, std::int64_t n) { radix_sort(s, room(s), room(s), n); });
  check_against_cub(8, 0, [](On s, std::int64_t n) { radix_sort_pairs(s, room(s), room(s), room(s), room(s), n); });
  check_against_cub(4, 0, [](On s, std::int64_t n) { merge_sort(s, room(s), room(s), n); });
  check_against_cub(4, 0, [](On s, std::int64_t n) { sample_sort(s, room(s), room(s), n); });
}

TEST_CASE("GPU code of sorts of wide keys, of few keys and of over 2^32") {
  if (!has_nvrtc()) return;
  const auto wide = room<double>;
  const Work by_radix = [&](On s, std::int64_t n) { radix_sort_pairs(s, wide(s), room(s), wide(s), room(s), n); };
  check_compiles(by_radix, 1000);
  check_compiles([](On s, std::int64_t n) { radix_sort(s, room<float>(s), room<float>(s), n); }, kManyKeys);
  check_compiles(by_radix, 128 * kManyKeys);
  check_compiles([&](On s, std::int64_t n) { sample_sort(s, wide(s), wide(s), n); }, 128 * kManyKeys);
}

}  // namespace
}  // namespace tegula::test
