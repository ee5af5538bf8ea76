// The algebra of layouts, against tables of which thread holds which lane.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tegula/dsl/layouts.hpp>
#include <vector>

#include "support/random.hpp"

namespace tegula::detail {
namespace {

using test::Random;

constexpr int kTestedThreadBits = 7;

/// The lanes of a tile of 2^bits that a thread holds, by the definition of a layout.
std::set<int> lanes_held(Layout layout, int bits, int thread) {
  std::set<int> lanes;
  for (int lane = 0; lane < 1 << bits; ++lane) {
    bool held = true;
    for (int t = 0; t < kTestedThreadBits; ++t)
      held = held && (target(layout, t) < 0 || (lane >> target(layout, t) & 1) == (thread >> t & 1));
    if (held) lanes.insert(lane);
  }
  return lanes;
}

Layout random_layout(Random& random, int bits) {
  Layout layout = 0;
  for (int t = 0; t < kTestedThreadBits; ++t) {
    const auto bit = static_cast<int>(random.integer(0, bits - 1));
    if ((spread(layout) >> bit & 1) == 0 && random.integer(0, 5) != 0) layout |= place(t, bit);
  }
  return layout;
}

template <class F>
std::set<int> each_of(const std::set<int>& lanes, const F& f) {
  std::set<int> results;
  for (const int lane : lanes) results.insert(f(lane));
  return results;
}

TEST_CASE("folding, transposing and pairing leave each lane with its thread") {
  Random random(1);
  const Dims dims{2, {32, 16, 1, 1}};
  for (int draw = 0; draw < 200; ++draw) {
    const Layout layout = random_layout(random, 9);
    const auto thread = static_cast<int>(random.integer(0, 127));
    const std::set<int> lanes = lanes_held(layout, 9, thread);
    CHECK(lanes.size() == 1U << count_bits(register_bits(9, layout)));
    CHECK(lanes_held(without(layout, dims.mask(0)), 4, thread) == each_of(lanes, [](int lane) { return lane / 32; }));
    CHECK(lanes_held(without(layout, dims.mask(1)), 5, thread) == each_of(lanes, [](int lane) { return lane % 32; }));
    CHECK(lanes_held(moved_layout(layout, dims, 2, 0x3201), 9, thread) ==
          each_of(lanes, [](int lane) { return lane % 32 * 16 + lane / 32; }));
    const std::set<int> paired = lanes_held(with_registers(layout, 0, 1), 10, thread);
    CHECK((paired.size() == 2 * lanes.size() && each_of(paired, [](int lane) { return lane / 2; }) == lanes));
    int run = 1;
    while (run < 32 && lanes.contains(*lanes.begin() ^ run)) run *= 2;
    CHECK(adjacent_lanes(dims, layout, 0) == run);
  }
}

TEST_CASE("a thread finds the lanes of two layouts in their common one") {
  Random random(2);
  for (int draw = 0; draw < 200; ++draw) {
    const Layout a = random_layout(random, 7);
    const Layout b = random_layout(random, 7);
    const auto thread = static_cast<int>(random.integer(0, 127));
    const std::set<int> common = lanes_held(common_layout(a, b), 7, thread);
    CHECK((std::ranges::includes(common, lanes_held(a, 7, thread)) &&
           std::ranges::includes(common, lanes_held(b, 7, thread))));
    CHECK(moving_threads(common_layout(a, b), a) == 0);
  }
}

TEST_CASE("every layout that tiles are given has each index bit at most once") {
  for (int choice = 0; choice < 6 * 5 * 2 * 8 * 8; ++choice) {
    const Layouts layouts{5 + choice % 6, choice / 6 % 5, choice / 30 % 2 != 0};
    const int row_bits = choice / 60 % 8 + 1;
    const int column_bits = choice / 480 + 1;
    const Dims dims{2, {1 << column_bits, 1 << row_bits, 1, 1}};
    const Layout sums = layouts.accumulator(row_bits, column_bits);
    for (const Layout layout :
         {layouts.along(dims, 0), layouts.along(dims, 1), layouts.in_rows(dims, 0), layouts.in_rows(dims, 1), sums,
          layouts.by_warp(row_bits + column_bits), layouts.by_column(layouts.plain(row_bits), column_bits),
          widened_layout(dims, sums, 2, 8), widened_layout(dims, sums, 4, 4),
          layouts.loaded_vector(row_bits + column_bits, without(sums, 0), 1)}) {
      REQUIRE(count_bits(spread(layout)) == count_bits(threads_on(layout, -1)));
      REQUIRE((spread(layout) >> (row_bits + column_bits)) == 0);
      REQUIRE((threads_on(layout, -1) >> layouts.thread_bits) == 0);
    }
  }
}

TEST_CASE("an accumulator lies as the matrix instructions have it") {
  const Layout sums = Layouts{7, 2, true}.accumulator(6, 4);
  for (int thread = 0; thread < 128; ++thread) {
    const int first = (thread / 32 * 16 + thread % 32 / 4) * 16 + thread % 4 * 2;
    CHECK(lanes_held(sums, 10, thread) ==
          std::set{first, first + 1, first + 8, first + 9, first + 128, first + 129, first + 136, first + 137});
  }
}

TEST_CASE("indices and threads convert both ways") {
  constexpr Layout kLayout = Layouts{7, 2, true}.in_rows({2, {64, 64, 1, 1}}, 0);
  for (int thread = 0; thread < 128; ++thread) {
    std::set<int> lanes;
    for (int r = 0; r < 32; ++r) {
      const int lane = first_index<kLayout>(thread) | deposit<register_bits(12, kLayout)>(r);
      lanes.insert(lane);
      REQUIRE((holder_of<kLayout>(lane) == thread && extract<register_bits(12, kLayout)>(lane) == r));
    }
    REQUIRE(lanes == lanes_held(kLayout, 12, thread));
  }
}

}  // namespace
}  // namespace tegula::detail
