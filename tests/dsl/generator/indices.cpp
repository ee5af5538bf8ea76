#include "indices.hpp"

#include <algorithm>

#include "../text.hpp"

namespace tegula::test {
namespace {

using std::int64_t;

constexpr int kTableSize = 64;

IndexText constant(int64_t value) {
  return {text("(", value, ")"), [value](const LanePlace&) { return value; }};
}

template <class F>
IndexText combined(const std::string& before, const IndexText& a, const std::string& between, const IndexText& b, F f) {
  return {text(before, "(", a.text, between, b.text, ")"),
          [=](const LanePlace& place) -> int64_t { return f(a.at(place), b.at(place)); }};
}

#define INDEX_OPERATOR(op)                                                               \
  IndexText operator op(const IndexText& a, const IndexText& b) {                        \
    return combined("", a, " " #op " ", b, [](int64_t x, int64_t y) { return x op y; }); \
  }
INDEX_OPERATOR(+)
INDEX_OPERATOR(-)
INDEX_OPERATOR(*)
INDEX_OPERATOR(/)
INDEX_OPERATOR(%)
INDEX_OPERATOR(&)
INDEX_OPERATOR(|)
INDEX_OPERATOR(^)
INDEX_OPERATOR(>>)
INDEX_OPERATOR(<)
INDEX_OPERATOR(<=)
INDEX_OPERATOR(>)
INDEX_OPERATOR(>=)
INDEX_OPERATOR(!=)
#undef INDEX_OPERATOR

template <class T>
IndexText cast_to(const char* type, const IndexText& a) {
  return {text("cast<", type, ">(", a.text, ")"),
          [=](const LanePlace& place) { return static_cast<int64_t>(static_cast<T>(a.at(place))); }};
}

IndexText as_column(const IndexText& a) { return {text("column(", a.text, ")"), a.at}; }

IndexText coordinate(bool of_rows) {
  return {of_rows ? "i" : "j", [=](const LanePlace& place) { return of_rows ? place.row : place.column; }};
}

}  // namespace

GivenNumbers::GivenNumbers(Random& random) : arguments({1, 16, 48, 64, -32, 24, 7, 100, 1}), members({1, 32, 12, 3}) {
  for (int k = 0; k < 3; ++k)
    arguments.push_back(static_cast<int>(16 * random.integer(1, 8) + (k == 0 ? random.integer(1, 15) : 0)));
  // Its first half is of multiples of 16.
  for (int k = 0; k < kTableSize; ++k)
    table.push_back(static_cast<int>(k < kTableSize / 2 ? 16 * random.integer(-4, 12) : random.integer(-9, 60)));
  table[kTableSize - 1] = 1;
}

IndexText IndexWriter::given(const std::function<bool(int)>& suits) {
  for (;;) {
    const auto source = random_.integer(0, 9);
    const auto k = random_.integer(0, source < 7    ? std::ssize(numbers_.arguments) - 1
                                      : source == 7 ? 3
                                                    : kTableSize - 1);
    const int value = source < 7 ? numbers_.arguments[k] : source == 7 ? numbers_.members.member[k] : numbers_.table[k];
    const std::string name = source < 7    ? text("a", k)
                             : source == 7 ? text("given.member[", k, "]")
                                           : text("load(table + ", k, ")");
    if (suits(value)) return {name, constant(value).at};
  }
}

IndexText IndexWriter::number() {
  const bool aligned = chance(80);
  if (chance(25)) return constant(aligned ? one_of({16, 64, -16, 128}) : one_of({1, -1, 2, 4, 8, 12}));
  const IndexText one = given([&](int value) { return (value % 16 == 0) == aligned; });
  const IndexText round{"round", [](const LanePlace& place) { return place.round; }};
  return chance(20) ? one * round : chance(8) ? one / constant(one_of({2, 4})) : chance(4) ? one + round : one;
}

IndexText IndexWriter::unit() {
  const bool is_one = chance(92);
  return given([&](int value) { return is_one ? value == 1 : value == 3 || value == 7; });
}

IndexText IndexWriter::divisor() {
  if (chance(30)) return constant(one_of({2, 4, 16, 32, 24, 100}));
  const bool aligned = chance(80);
  return given([&](int value) { return value != 0 && (value % 16 == 0) == aligned; });
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
IndexText IndexWriter::run(bool of_rows, int depth) {
  if (depth == 0) return chance(60) ? number() + coordinate(of_rows) : coordinate(of_rows);
  const IndexText inner = run(of_rows, depth - 1);
  switch (random_.integer(0, 15)) {
    case 0:
    case 1:
    case 2:
      return inner % divisor();
    case 3: {
      const IndexText by = divisor();
      return inner / by * number() + inner % by;
    }
    case 4: {
      const IndexText by = divisor();
      return (inner % by + by) % by;
    }
    case 5:
      return inner - number();
    case 6:
      return inner & constant(one_of({15, 31, 63, 7, -2, 62}));
    case 7:
      return chance(50) ? inner ^ number() : inner | number();
    case 8:
      return (inner >> constant(one_of({2, 4}))) * constant(32) + (inner & constant(one_of({3, 15})));
    case 9:
      return combined("min", inner, ", ", number() - constant(1), [](int64_t a, int64_t b) { return std::min(a, b); });
    case 10: {
      const IndexText condition = bound(of_rows);
      const IndexText other = chance(50) ? run(of_rows, 0) : number();
      return {text("where(", condition.text, ", ", inner.text, ", ", other.text, ")"),
              [=](const LanePlace& place) { return (condition.at(place) != 0 ? inner : other).at(place); }};
    }
    case 11:
      return cast_to<int>("int",
                          chance(50) ? cast_to<std::uint8_t>("uint8_t", inner) : cast_to<std::int8_t>("int8_t", inner));
    case 12:
      return cast_to<int>("int", cast_to<std::uint32_t>("uint32_t", inner) % constant(one_of({48, 64, 100})));
    case 13:
      return gathered(of_rows) + inner % constant(16);
    case 14:
      return chance(70) ? cast_to<int64_t>("int64_t", inner) : number() - inner;
    default:
      return inner * unit();
  }
}

IndexText IndexWriter::gathered(bool of_rows) {
  const IndexText place = (chance(50) ? coordinate(of_rows) / constant(one_of({4, 16})) : coordinate(of_rows)) %
                          constant(one_of({kTableSize / 2, kTableSize}));
  return {text("load(table + ", place.text, ")"),
          [place, table = numbers_.table](const LanePlace& lane) { return int64_t{table[place.at(lane)]}; }};
}

IndexText IndexWriter::offset(bool has_rows) {
  const bool counts_rows = has_rows && chance(35);
  IndexText along = run(counts_rows, one_of({0, 0, 1, 1, 1, 2}));
  if (chance(50)) along = along * unit();
  if (!has_rows) return along;
  const IndexText across = (chance(30) ? gathered(!counts_rows) : run(!counts_rows, one_of({0, 0, 1}))) * number();
  const IndexText sum = counts_rows ? as_column(along) + across : as_column(across) + along;
  return chance(40) ? sum + number() * number() : sum;
}

IndexText IndexWriter::bound(bool of_rows) {
  const IndexText index = run(of_rows, static_cast<int>(chance(25)));
  const IndexText limit = chance(25) ? number() - constant(1) : number();
  switch (random_.integer(0, 7)) {
    case 0:
      return index <= limit;
    case 1:
      return index > limit;
    case 2:
      return index >= limit;
    case 3:
      return limit - index > constant(0);
    case 4:
      return cast_to<std::uint32_t>("uint32_t", index) < cast_to<std::uint32_t>("uint32_t", limit);
    case 5:
      return chance(50) ? index != limit : limit >= index;
    default:
      return index < limit;
  }
}

IndexText IndexWriter::mask(bool has_rows) {
  IndexText live = chance(65) ? bound(false) : IndexText{"true", constant(1).at};
  if (has_rows && chance(50)) live = chance(85) ? as_column(bound(true)) & live : as_column(bound(true)) | live;
  return live;
}

}  // namespace tegula::test
