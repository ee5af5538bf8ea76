#include "numbers.tg.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <tegula/tegula.hpp>

#include "reference/number.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

namespace tegula::test {
namespace {

using reference::Number;
using std::vector;

/// Every code, every midpoint between two, and the neighbours of each midpoint in every source type.
template <class T>
struct NarrowCases {
  static constexpr ElementType kType = element_type_of<T>;

  NarrowCases() {
    for (unsigned code = 0; code < 1U << 8 * sizeof(T); ++code) {
      codes.push_back(T::from_bits(static_cast<typename T::Bits>(code)));
      const Number x = reference::decoded(code, kType), next = reference::decoded(code + 1, kType);
      const Number middle = std::isfinite(next) ? (x + next) / 2 : x + (x - reference::decoded(code - 1, kType)) / 2;
      add(x, 0);
      for (const int side : {-1, 0, 1}) add(middle, side);
    }
    for (const Number x : {1e38L, -1e38L, 1e-45L, -HUGE_VALL}) add(x, 0);
  }

  void add(Number x, int side) {
    const auto beside = [side]<class U>(U y) { return side == 0 ? y : std::nextafter(y, U(side * HUGE_VAL)); };
    floats.push_back(beside(static_cast<float>(x)));
    doubles.push_back(beside(static_cast<double>(x)));
    integers.push_back((std::abs(x) < 9e18L ? static_cast<std::int64_t>(x) : 0) + side);
  }

  vector<T> codes;
  vector<float> floats;
  vector<double> doubles;
  vector<std::int64_t> integers;
};

TEST_CASE_TEMPLATE("every narrow float converts exactly, and every tie goes to even", T, f16, bf16, f8e4m3, f8e5m2) {
  const NarrowCases<T> cases;
  const auto type = cases.kType;
  vector<Number> sources(cases.floats.begin(), cases.floats.end());
  sources.insert(sources.end(), cases.doubles.begin(), cases.doubles.end());
  sources.insert(sources.end(), cases.integers.begin(), cases.integers.end());
  vector<std::uint64_t> expected;
  for (const Number x : sources)
    expected.push_back(reference::encoded(reference::converted(x, ElementType::F64, type), type));

  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto wide = stream.alloc<float>(cases.codes.size() + 2);
    const auto narrow = stream.alloc<T>(sources.size());
    numbers::Narrow<T>()(stream, 7, stream.upload(cases.codes), wide, cases.codes.size(), stream.upload(cases.floats),
                         stream.upload(cases.doubles), stream.upload(cases.integers), narrow, cases.floats.size());
    const auto decoded = stream.download(wide);
    float largest = 0;
    for (std::size_t code = 0; code < cases.codes.size(); ++code) {
      if (!reference::same(decoded[code], reference::decoded(code, type))) FAIL("code ", code, " is ", decoded[code]);
      if (std::isfinite(decoded[code])) largest = std::max(largest, decoded[code]);
    }
    CHECK(decoded[cases.codes.size()] == -largest);
    CHECK(decoded.back() == largest);
    const auto encoded = stream.download(narrow);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto code = encoded[i].bits;
      if (code == expected[i] || (std::isnan(sources[i]) && std::isnan(reference::decoded(code, type)))) continue;
      FAIL("case ", i, ", ", sources[i], ", has code ", +code, " and should have ", expected[i]);
    }
  }
}

std::array<Number, 14> functions_of(Number x) {
  return {std::exp(x),   std::exp2(x),      std::expm1(x),          std::log(x),      std::log2(x),
          std::log1p(x), std::pow(x, 1.5L), 1 / std::sqrt(x),       std::sin(x),      std::cos(x),
          std::tanh(x),  std::erf(x),       1 / (1 + std::exp(-x)), std::nearbyint(x)};
}

TEST_CASE_TEMPLATE("functions are within a few units in the last place", T, float, double) {
  using Limits = std::numeric_limits<T>;
  vector<T> in = {
      2.5, 0, -1, 1, 1e-10F, -1e-20F, 80, -80, -100, 200, -200, 1e10F, Limits::infinity(), -Limits::infinity(), NAN};
  for (const T x : random_values<T>(256 - in.size(), 5, -10, 10)) in.push_back(x);
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<T>(14 * 257);
    numbers::Functions<T>()(stream, 1, stream.upload(in), out);
    const auto found = stream.download(out);
    for (int at = 0; at < 14 * 257; ++at) {
      const int function = at < 14 * 256 ? at / 256 : at % 256;
      const T x = in[at < 14 * 256 ? at % 256 : 0], wanted = static_cast<T>(functions_of(x)[function]);
      // A GPU's float exp rounds x * log2(e), and sigmoid is made of it.
      const T units = 4 + (function == 0 || function == 12 ? std::min<T>(std::abs(x), 100) : 0);
      const T allowed = units * Limits::epsilon() * std::abs(wanted) + Limits::min();
      if (reference::same(found[at], wanted) || std::abs(found[at] - wanted) <= allowed) continue;
      FAIL_CHECK("function ", function, " of ", x, " is ", found[at], " and should be ", wanted);
    }
  }
}

using Words = std::array<std::uint32_t, 4>;

Words philox(Words counter, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round, key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85}) {
    const std::uint64_t first = 0xD2511F53ULL * counter[0], second = 0xCD9E8D57ULL * counter[2];
    counter = {static_cast<std::uint32_t>(second >> 32 ^ counter[1] ^ key[0]), static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32 ^ counter[3] ^ key[1]), static_cast<std::uint32_t>(first)};
  }
  return counter;
}

TEST_CASE("random numbers are Philox 4x32-10") {
  // The known answers that Random123 publishes.
  REQUIRE(philox({}, {}) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  REQUIRE(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  REQUIRE(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}) ==
          Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  constexpr std::size_t kCount = 4096;
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    for (const std::uint64_t seed : {0UL, 0x299f31d0a4093820UL}) {
      const std::uint64_t first = seed == 0 ? 0 : 0xfffff800;
      const auto words = stream.alloc<std::uint32_t>(5 * kCount);
      const auto uniform = stream.alloc<float>(kCount), normal = stream.alloc<float>(kCount);
      numbers::Draw<>()(stream, kCount / 256, words, uniform, normal, seed, first);
      vector<std::uint32_t> expected_words;
      vector<float> expected_uniform;
      const auto found_normal = stream.download(normal);
      double worst = 0;
      for (std::size_t i = 0; i < kCount; ++i) {
        const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
        const Words w = philox({low(first + i), low((first + i) >> 32), 0, 0}, {low(seed), low(seed >> 32)});
        expected_words.insert(expected_words.end(), {w[0], w[1], w[2], w[3], w[0]});
        const double u = (w[0] >> 8) * 0x1p-24, v = (w[1] >> 8) * 0x1p-24;
        expected_uniform.push_back(static_cast<float>(u));
        const double error = found_normal[i] - std::sqrt(-2 * std::log(1 - u)) * std::cos(2 * M_PI * v);
        if (!(std::abs(error) <= worst)) worst = std::abs(error);
      }
      CHECK(stream.download(words) == expected_words);
      CHECK(stream.download(uniform) == expected_uniform);
      CHECK(worst < 2e-6);
    }
  }
}

template <class Work>
std::string standard_output_of(const Work& work) {
  std::fflush(stdout);
  std::FILE* const file = std::tmpfile();
  const int saved = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  const auto restore = [&] {
    std::fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
  };
  try {
    work();
  } catch (...) {
    restore();
    throw;
  }
  restore();
  std::string written(4096, '\0');
  std::rewind(file);
  written.resize(std::fread(written.data(), 1, written.size(), file));
  std::fclose(file);
  return written;
}

TEST_CASE("print writes one whole line for each program") {
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto x = stream.upload(vector<f16>{1, 2.5, 3, 4, -5, 6});
    const std::string written = standard_output_of([&] {
      numbers::Show<>()(stream, 2, x);
      stream.sync();
    });
    const std::string rest = ": [[1, 3, -5], [2.5, 4, 6]] [true, true, false] 18446744073709551615 100% -0.25\n";
    const std::string first = "program 0" + rest, second = "program 1" + rest;
    CHECK_MESSAGE((written == first + second || written == second + first), written);
  }
}

}  // namespace
}  // namespace tegula::test
