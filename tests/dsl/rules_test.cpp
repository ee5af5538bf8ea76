// The rules of docs/language.md, and the faults that kernels of this kind are known for.
#include "rules.tg.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <numeric>
#include <tegula/tegula.hpp>

#include "runtime/errors.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

namespace tegula::test {
namespace {

using namespace rules;
using std::vector;

template <class T>
vector<T> counting(std::size_t count, T first = 0) {
  vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class T>
vector<T> part(const vector<T>& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

template <class T>
vector<T> sorted(vector<T> values) {
  std::sort(values.begin(), values.end());
  return values;
}

void on_every_device(void (*test)(const Stream&)) {
  for (const Device device : every_device()) {
    CAPTURE(device);
    test(Stream(device));
  }
}

#define RULE(title, name)                     \
  void name(const Stream& stream);            \
  TEST_CASE(title) { on_every_device(name); } \
  void name(const Stream& stream)

RULE("a masked-off lane touches no memory and loads as its fill", masked_lanes) {
  vector<float> x = counting<float>(100, 1);
  std::fill(x.begin() + 37, x.end(), NAN);
  const auto out = stream.alloc<float>(401);
  Masks<>()(stream, 1, stream.upload(x), nullptr, out, 37);
  const auto found = stream.download(out);
  for (int i = 0; i < 100; ++i) {
    CHECK(found[i] == (i < 37 ? i + 1 : 0));
    CHECK(found[100 + i] == (i < 37 ? i + 1 : -1));
    CHECK(found[200 + i] == i + 2);
    CHECK(found[300 + i] == 0);
  }
  CHECK(found[400] == 703);
}

RULE("integers follow C++, and division never traps", integer_division) {
  const vector<int> a = {-7, 7, -7, 7, INT_MAX, INT_MIN, 256, 0, INT_MIN, 5}, b = {4, -4, -4, 4, 2, 2, 1, 3, -1, 0};
  const auto out = stream.alloc<int>(96);
  Integers<>()(stream, 1, stream.upload(a), stream.upload(b), out, a.size());
  const auto found = stream.download(out);
  CHECK(part(found, 0, 8) == vector{-1, -1, 1, 1, INT_MAX / 2, INT_MIN / 2, 256, 0});
  CHECK(part(found, 16, 8) == vector{-3, 3, -3, 3, 1, 0, 0, 0});
  CHECK(part(found, 32, 8) == vector{-1, -1, 2, 2, 1 << 30, INT_MIN / 2, 256, 0});
  CHECK(part(found, 48, 8) == vector{1, 1, 1, 1, 1, 1, 1, 0});
  CHECK(part(found, 80, 4) == vector{4, -4, 0, 0});
  static_assert(cdiv(INT64_MAX, 2) == INT64_MAX / 2 + 1 && cdiv(-7, 2U) == -3 && cdiv(UINT_MAX, 2) == 1U << 31);
}

RULE("offsets from program_id are right past 2^31 elements", far_offsets) {
  constexpr std::int64_t kRow = 16744, kStride = 128256;
  const auto rows = random_values<std::int8_t>(kStride + 32, 1, 0, 60);
  const auto memory = stream.upload(rows);
  const auto out = stream.alloc<std::int8_t>(64);
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data()) - kRow * kStride;
  FarRow<>({}, {.warps = 1})(stream, kRow + 1, reinterpret_cast<const std::int8_t*>(start), out, kStride);
  const auto found = stream.download(out);
  CHECK(part(found, 0, 32) == part(rows, 0, 32));
  for (int j = 0; j < 32; ++j) CHECK(found[32 + j] == rows[j] + rows[kStride + j]);
}

RULE("narrow types are promoted", promotion) {
  const auto out = stream.alloc<double>(5);
  Promotions<>()(stream, 1, stream.upload(vector<std::uint8_t>(256, 255)), stream.upload(vector<f16>(256, 2047)), out);
  CHECK(stream.download(out) == vector<double>{255 * 256, 2047 * 256, 2047 * 256, 255 * 255, 1024});
}

RULE("division and roots round correctly, and subnormals are kept", correct_rounding) {
  Random random(2);
  vector<float> a(8192), b(8192);
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] = std::bit_cast<float>(static_cast<int>(random.integer(1, i % 2 == 0 ? 1 << 24 : 0x7f000000)));
    b[i] = static_cast<float>(random.real(0.1, 3));
  }
  const auto out = stream.alloc<float>(3 * a.size());
  Rounding<>()(stream, 8, stream.upload(a), stream.upload(b), out);
  vector<float> expected;
  for (std::size_t i = 0; i < a.size(); ++i)
    expected.insert(expected.end(), {a[i] / b[i], std::sqrt(a[i]), a[i] * b[i]});
  CHECK(stream.download(out) == expected);
}

RULE("min and max propagate NaN, and an index is the lowest among equals", nan_and_ties) {
  vector<float> rows(1200, -INFINITY);
  std::fill_n(rows.begin(), 300, NAN);
  rows[300 + 100] = INFINITY;
  rows[300 + 299] = rows[300 + 170] = NAN;
  std::fill_n(rows.begin() + 900, 300, 2);
  rows[900 + 131] = rows[900 + 5] = 3;
  rows[900 + 290] = rows[900 + 257] = 1;
  const auto values = stream.alloc<float>(9);
  const auto places = stream.alloc<int>(8);
  Extremes<>()(stream, 1, stream.upload(rows), values, places);
  const auto found = stream.download(values);
  for (const int i : {0, 1, 4, 5, 8}) CHECK(std::isnan(found[i]));
  CHECK(vector{found[2], found[3], found[6], found[7]} == vector<float>{-INFINITY, 3, -INFINITY, 1});
  CHECK(stream.download(places) == vector{0, 170, 0, 5, 0, 170, 0, 257});
}

RULE("repeating a launch repeats the bits of its reductions", repeatable) {
  const auto x = stream.upload(random_values<float>(20 * 3000, 3));
  const auto sums = [&] {
    const auto out = stream.alloc<float>(20);
    RowSums<>()(stream, 20, x, out);
    return stream.download(out);
  };
  const auto first = sums();
  for (int again = 0; again < 3; ++again) CHECK(sums() == first);
}

RULE("a program sees its own accesses in order, whichever lanes make them", own_accesses) {
  const auto cells = stream.upload(vector<int>(513)), out = stream.alloc<int>(1);
  ProgramOrder<>()(stream, 1, cells, out, 5);
  vector<int> expected(513);
  for (int i = 0; i < 512; ++i) expected[i] = (i + 5 * 37) % 512 + 5;
  for (int k = 1; k <= 5; ++k) expected[512] += (511 + k * 37) % 512 + k;
  CHECK(stream.download(cells) == expected);
  const int winner = stream.download(out)[0];
  CHECK((winner >= 1000 && winner < 1512));
}

RULE("a pointer to const may alias an output lane for lane", aliasing) {
  const auto x = stream.upload(counting<int>(400));
  InPlace<>()(stream, 100, x, x);
  const auto found = stream.download(x);
  for (int i = 0; i < 400; ++i) CHECK(found[i] == i + i / 4 * 16 + 6);
}

RULE("a plain pointer is accessed once a program, and lanes get their own old values", once_a_program) {
  const auto counters = stream.upload(vector<int>(3 + 9));
  const auto tickets = stream.alloc<int>(1800), olds = stream.alloc<int>(1800);
  OnceEach<>()(stream, 9, counters, tickets, olds);
  CHECK(stream.download(counters) == vector{9, 900, 900, 100, 100, 100, 100, 100, 100, 100, 100, 100});
  const auto given = stream.download(tickets), in_order = sorted(given), old = sorted(stream.download(olds));
  for (int i = 0; i < 1800; ++i) {
    CHECK(given[i] == given[i / 200 * 200]);
    CHECK(in_order[i] == i / 200);
    CHECK(old[i] == i / 2);
  }
}

RULE("programs wait for each other through atomics", waiting) {
  const auto totals = stream.upload(vector<int>(600));
  TakeTurns<>()(stream, 50, stream.upload(vector<int>(3)), totals);
  const auto found = stream.download(totals);
  CHECK(part(found, 0, 300) == vector<int>(300, 50 * 49 / 2));
  CHECK(part(found, 300, 300) == vector<int>(300, 50));
}

RULE("any grid runs, and an empty one does nothing", grids) {
  const Visit<> visit({}, {.warps = 1});
  for (const Grid grid : {Grid{3, 4, 5}, Grid{1, 70000}, Grid{1, 1, 66000}}) {
    const auto visits = stream.upload(vector<int>(grid.x * grid.y * grid.z));
    visit(stream, grid, visits);
    CHECK(stream.download(visits) == vector<int>(visits.size(), static_cast<int>(grid.z)));
  }
  visit(stream, {5, 0}, nullptr);
  CHECK_ERROR(InvalidArgument, "negative", visit(stream, -1, nullptr));
  CHECK_ERROR(InvalidArgument, "limit", visit(stream, {65536, 32768}, nullptr));
}

RULE("odd strides, unaligned bases and sizes that start at 1 are right", awkward_arguments) {
  const auto values = random_values<f16>(16 * 1185 + 16, 4, 1, 2);
  const auto from = stream.upload(values);
  for (const auto& [rows, columns, stride, offset] :
       {std::array{1, 1, 1184, 8}, {2, 2, 1184, 8}, {16, 128, 1184, 8}, {16, 128, 1184, 1}, {11, 131, 1185, 8}}) {
    const auto to = stream.upload(vector<f16>(values.size(), 0));
    StridedCopy<>()(stream, 3, from.subspan(offset), to.data() + offset, rows, columns, stride);
    vector<float> expected(values.size());
    expected[offset - 1] = values[offset];
    for (int i = 0; i < rows; ++i) std::copy_n(&values[offset + i * stride], columns, &expected[offset + i * stride]);
    const auto found = stream.download(to);
    CHECK(vector<float>(found.begin(), found.end()) == expected);
  }
  CHECK_ERROR(InvalidArgument, "does not fit", StridedCopy<>()(stream, 1, from, from, 1, 1, std::int64_t{1} << 32));
}

RULE("loops hand out each index once, and swizzle2d walks down bands", ranges) {
  const auto visits = stream.upload(vector<int>(2600));
  const auto order = stream.alloc<std::int64_t>(12);
  Loops<>()(stream, {4, 3}, visits, order, 2501);
  vector<int> expected(2501, 1201);
  expected.resize(2600);
  CHECK(stream.download(visits) == expected);
  CHECK(stream.download(order) == vector<std::int64_t>{0, 2, 4, 6, 1, 3, 5, 7, 8, 9, 10, 11});
}

RULE("a struct of pointers, numbers and structs is a parameter", structs) {
  const auto x = stream.upload(counting<float>(8, 1));
  const auto out = stream.alloc<double>(16);
  WithStruct<>()(stream, 1, Job{Mode::kScale, {{x.data(), 3}, {x.data() + 3, 5}}, 1.5F, out.data()});
  CHECK(stream.download(out) == vector<double>{1.5, 3, 4.5, 0, 0, 0, 0, 0, 6, 7.5, 9, 10.5, 12, 0, 0, 0});
}

RULE("variables, helpers and tiles of pointers", variables_and_helpers) {
  const auto x = stream.upload(counting<float>(96)), out = stream.alloc<float>(224);
  const auto table = stream.upload(vector<const float*>{x.data() + 50, x.data() + 20});
  Variables<>()(stream, 1, x, table, out, 3);
  const auto found = stream.download(out);
  for (int cell = 0; cell < 32; ++cell) {
    const int odd = cell / 8 % 2, j = cell % 8;
    vector<int> lanes;
    for (int k = 0; k < 7; ++k) lanes.push_back(static_cast<int>(found[32 * k + cell]));
    CHECK(lanes == vector{3 * cell + 96, cell, 0, odd * 8 + j, 50 - 30 * odd + j, std::min(cell, 31 - cell), 2 * cell});
  }
}

}  // namespace
}  // namespace tegula::test
