#include "maths.tg.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <tegula/tegula.hpp>

#include "reference/number.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

double units_in_the_last_place(float found, double wanted) {
  if (reference::same(found, static_cast<float>(wanted))) return 0;
  const double error = std::abs(found - wanted) / std::ldexp(1.0, std::max(std::ilogb(wanted), -126) - 23);
  return std::isnan(error) ? HUGE_VAL : error;
}

TEST_CASE("tanh and exp are accurate over a sweep of every binade") {
  // In order of size, so that whole tiles are small, and then with a large lane among every few.
  std::vector<float> x;
  for (std::uint32_t bits = 0; bits < 0x7f800000; bits += bits >> 23 >= 124 && bits >> 23 < 134 ? 1009 : 100003) {
    x.insert(x.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  x.insert(x.end(), {0.6F, std::nextafter(0.6F, 0.0F), 1e-45F, 88.72F, 88.73F, -103.9F, INFINITY, -INFINITY, NAN});
  const std::size_t sorted = x.size();
  for (std::size_t i = 0; i < 60000; ++i) x.push_back(i % 50 == 0 ? 3 : x[i]);
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto first = stream.alloc<float>(x.size()), second = stream.alloc<float>(x.size());
    maths::TanhAndExp<>()(stream, 4, stream.upload(x), first, second, x.size());
    const auto tangents = stream.download(first), powers = stream.download(second);
    double worst_tangent = 0, worst_power = 0;
    int other_signs = 0, other_bits = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double wide = x[i];
      worst_tangent = std::max(worst_tangent, units_in_the_last_place(tangents[i], std::tanh(wide)));
      // A GPU rounds x * log2(e), which costs up to 1.3 |x| units.
      const double excused = std::isfinite(wide) ? 1.3 * std::min(std::abs(wide), 104.0) : 0;
      worst_power = std::max(worst_power, units_in_the_last_place(powers[i], std::exp(wide)) - excused);
      other_signs += static_cast<int>(!std::isnan(wide) && std::signbit(tangents[i]) != std::signbit(wide));
      other_bits += static_cast<int>(i >= sorted && x[i] != 3 && tangents[i] != tangents[i - sorted]);
    }
    CHECK(worst_tangent <= 3);
    CHECK(worst_power <= 6);
    CHECK(other_signs == 0);
    CHECK(other_bits == 0);
  }
}

template <class From, class To>
void check_integers_round_once() {
  // Around every power of two: the ties of each format, and their neighbours.
  std::vector<From> x = {0, std::numeric_limits<From>::max(), std::numeric_limits<From>::min()};
  for (int top = 0; top < std::numeric_limits<From>::digits; ++top) {
    for (const int below : {0, 3, 4, 8, 11}) {
      const std::uint64_t power = std::uint64_t{1} << top, half = below == 0 ? 0 : power >> below;
      for (const std::uint64_t tie : {power + half, power + 3 * half}) {
        for (const std::uint64_t near : {tie - 1, tie, tie + 1}) x.insert(x.end(), {From(near), From(0 - near)});
      }
    }
  }
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<To>(x.size());
    maths::Convert<From, To>()(stream, 1, stream.upload(x), out, x.size());
    const auto found = stream.download(out);
    std::size_t right = 0;
    for (; right < x.size(); ++right) {
      const auto wanted = reference::converted(x[right], element_type_of<From>, element_type_of<To>);
      if (reference::decoded(found[right].bits, element_type_of<To>) != wanted) break;
    }
    CHECK_MESSAGE(right == x.size(), x[right % x.size()]);
  }
}

TEST_CASE("an integer is rounded once on its way to a narrow float") {
  check_integers_round_once<std::int32_t, bf16>();
  check_integers_round_once<std::uint32_t, bf16>();
  check_integers_round_once<std::int64_t, bf16>();
  check_integers_round_once<std::uint64_t, bf16>();
  check_integers_round_once<std::int32_t, f16>();
  check_integers_round_once<std::uint64_t, f8e5m2>();
}

TEST_CASE("a GPU converts and rounds integers without doubles") {
  if (!has_nvrtc()) return;
  for (const Code& code :
       {maths::Convert<int, bf16>().dynamic().compile("sm_90"), maths::Convert<int, f16>().dynamic().compile("sm_80"),
        maths::Convert<std::uint64_t, bf16>().dynamic().compile("sm_90"),
        maths::Convert<std::int64_t, f8e5m2>().dynamic().compile("sm_90"),
        maths::RoundIntegers<int>().dynamic().compile("sm_90")}) {
    CHECK(code.ptx.find("%fd") == std::string::npos);
  }
  // NVRTC has functions of these names too, and they must not take a plain integer for a float.
  CHECK(maths::RoundIntegers<std::int64_t>().dynamic().compile("sm_90").ptx.find("%f") == std::string::npos);
  CHECK(maths::OfPlainIntegers<>().dynamic().compile("sm_90").ptx.find("sqrt.rn.f64") != std::string::npos);
}

TEST_CASE_TEMPLATE("rounding leaves an integer as it is", T, std::int32_t, std::int64_t) {
  const std::vector<T> x = {16777217, -16777217, std::numeric_limits<T>::max(), std::numeric_limits<T>::min() + 1};
  std::vector<T> wanted(20, x[0]);
  for (int i = 0; i < 16; ++i) wanted[i] = x[i % 4];
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<T>(20);
    maths::RoundIntegers<T>()(stream, 1, stream.upload(x), out);
    CHECK(stream.download(out) == wanted);
  }
}

TEST_CASE("functions see every bit of a plain integer, and pow the parity of an exponent") {
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<double>(5);
    maths::OfPlainIntegers<>()(stream, 1, out, 16777217, std::int64_t{16777217} * 16777217, 3);
    const auto found = stream.download(out);
    CHECK(std::abs(found[0] - std::sin(16777217.0)) < 1e-15);
    CHECK(found[1] == 16777217);
    CHECK(std::abs(found[2] - 3486784401) < 1e-5);
    CHECK(found[3] == -1);
    CHECK(found[4] == 1);
  }
}

TEST_CASE("an infinity stays one in f8e5m2") {
  std::vector<float> wanted(16, INFINITY);
  for (const int negative : {1, 2, 3, 12, 13, 14, 15}) wanted[negative] = -INFINITY;
  wanted[0] = wanted[4] = 57344;
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<float>(16);
    maths::FillWithInfinity<>()(stream, 1, stream.upload(std::vector<f8e5m2>{1e30F}), out);
    CHECK(stream.download(out) == wanted);
  }
}

}  // namespace
}  // namespace tegula::test
