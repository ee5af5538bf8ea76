#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "input/grid_expression.hpp"
#include "input/input_error.hpp"
#include "input/values.hpp"

namespace tegula::tools {
namespace {

const Names kNames{{"n", 1000}, {"BLOCK", 128}, {"lowest", INT64_MIN}};

std::int64_t value_of(const char* text) { return evaluate_expression("--bytes", text, kNames); }

std::string complaint_about(const std::string& text) {
  try {
    evaluate_grid(text, kNames);
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("expressions follow C++") {
  CHECK(value_of("cdiv(n, BLOCK)") == 8);
  CHECK(value_of("(n + BLOCK - 1) / BLOCK") == 8);
  CHECK(value_of("2+3*4-20/3/2") == 2 + 3 * 4 - 20 / 3 / 2);
  CHECK(value_of("10 - 3 - -2") == 9);
  CHECK(value_of("-7/2") == -3);
  CHECK(value_of("0x10") == 16);
  CHECK(value_of("cdiv(9223372036854775807, 2)") == std::int64_t{1} << 62);
  CHECK(evaluate_grid("cdiv(n,300), 2", kNames) == std::array<std::int64_t, 3>{4, 2, 1});
  for (int a = -7; a <= 7; ++a) {
    for (const int b : {-3, -1, 2, 7})
      CHECK(value_of(fmt::format("cdiv({},{})", a, b).c_str()) == std::ceil(1.0 * a / b));
  }
}

TEST_CASE("a bad expression is refused with its cause") {
  const std::pair<std::string, const char*> cases[] = {{"", "at the end"},
                                                       {"n,", "at the end"},
                                                       {"1,2,3,4", "at most 3 axes"},
                                                       {"m", "those are BLOCK"},
                                                       {"n/0", "divides by zero"},
                                                       {"cdiv(n)", "expected `,`"},
                                                       {"(n", "expected `)`"},
                                                       {"n%2", "at `%2`"},
                                                       {"4x64", "separated by commas"},
                                                       {"max(1,2)", "no function"},
                                                       {"-lowest", "overflows"},
                                                       {"n*n*n*n*n*n*n", "overflows"},
                                                       {"cdiv(lowest,-1)", "overflows"},
                                                       {"99999999999999999999", "overflows"},
                                                       {std::string(100000, '('), "nests"}};
  for (const auto& each : cases) {
    const std::string complaint = complaint_about(each.first);
    CAPTURE(complaint);
    CHECK(complaint.find(each.second) != std::string::npos);
    CHECK(complaint.size() < 300);
  }
}

TEST_CASE("numbers are read as C++ spells them") {
  const auto integer = [](const char* text) { return integer_of(parse_number(text).value()); };
  const auto real = [](const char* text) { return parse_number(text).value().value().real; };
  CHECK(integer("1'000u") == 1000);
  CHECK(integer("-0x1f") == -31);
  CHECK(integer("true") == 1);
  CHECK(integer("-9223372036854775808") == INT64_MIN);
  CHECK(parse_number("18446744073709551615").value().value().integer == UINT64_MAX);
  CHECK_FALSE(integer("18446744073709551615"));
  CHECK_FALSE(integer("2.0"));
  CHECK(real("1e-5") == 1e-5);
  CHECK(real("+.5f") == 0.5);
  CHECK(real("-inf") == -INFINITY);
  for (const char* text : {"", "-", "--1", "1,5", "12abc", "0x", "zeros:4", "1e999", "010", "u"})
    CHECK_FALSE(parse_number(text));
}

}  // namespace
}  // namespace tegula::tools
