// Complex elements, against std::complex.
#include "complex.tg.hpp"

#include <complex>
#include <numbers>

#include "bench/kernels/simulation.tg.hpp"
#include "simulation/written.hpp"

namespace tegula::test {
namespace {

using Exact = std::complex<double>;

template <class T>
std::vector<std::complex<T>> random_complex(std::size_t count, std::uint64_t seed) {
  const std::vector<T> parts = random_values<T>(2 * count, seed, -2, 2);
  std::vector<std::complex<T>> values;
  for (std::size_t i = 0; i < count; ++i) values.emplace_back(parts[2 * i], parts[2 * i + 1]);
  return values;
}

template <class T>
void check_near(const std::vector<std::complex<T>>& found, const std::vector<Exact>& expected, double scale) {
  REQUIRE(found.size() == expected.size());
  std::size_t i = 0;
  while (i < found.size() && std::abs(Exact(found[i]) - expected[i]) <= kError<T> * (std::abs(expected[i]) + scale))
    ++i;
  CHECK(i == found.size());
}

TEST_CASE_TEMPLATE("complex arithmetic and functions", T, float, double) {
  constexpr std::size_t kCount = 333;
  const auto as = random_complex<T>(kCount, 1), bs = random_complex<T>(kCount, 2);
  const std::complex<T> c(0.5, -3);
  std::vector<Exact> expected(complex_numbers::kFormulas * kCount);
  Doubles reals(2 * kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    const Exact a = as[i], b = bs[i];
    std::size_t row = 0;
    for (const Exact value : {a + b, 1.5 - a, a * b + Exact(c), a / b, conj(a) * real(b), exp(a), log(a), sqrt(a),
                              imag(a) > 0 ? a : -b, std::polar(abs(a), real(b)), a * b + 2.0, Exact(norm(a)), sin(a),
                              cos(a), std::pow(a, static_cast<int>(i % 7) - 3), std::pow(a, b), exp(a) / b})
      expected[row++ * kCount + i] = value;
    reals[i] = abs(a), reals[kCount + i] = arg(a);
  }
  on_every_device([&](const Stream& stream) {
    const auto out = stream.alloc<std::complex<T>>(expected.size());
    const Guarded<T> parts(stream, reals.size());
    complex_numbers::Formulas<T>()(stream, 2, stream.upload(as), stream.upload(bs), c, out, parts, kCount);
    check_near(stream.download(out), expected, 1);
    check_close(parts, reals);
  });
}

TEST_CASE_TEMPLATE("complex products, sums and scans", T, float, double) {
  const auto a = random_complex<T>(20 * 24, 3), b = random_complex<T>(24 * 40, 4);
  std::vector<Exact> expected(841);
  for (int i = 0; i < 20; ++i) {
    for (int j = 0; j < 40; ++j) {
      for (int k = 0; k < 24; ++k) expected[i * 40 + j] += Exact(a[i * 24 + k]) * Exact(b[k * 40 + j]);
      expected[800 + i] += expected[i * 40 + j];
    }
    expected[820 + i] = expected[840] += expected[800 + i];
  }
  on_every_device([&](const Stream& stream) {
    const auto out = stream.alloc<std::complex<T>>(expected.size());
    complex_numbers::Product<T>()(stream, 1, stream.upload(a), stream.upload(b), out);
    check_near(stream.download(out), expected, 100);
  });
}

TEST_CASE("a Fourier transform by halving and joining") {
  for (const auto& [rows, points] : {std::pair(4, 256), std::pair(2, 8), std::pair(1, 1024)}) {
    const int count = rows + 1;
    const auto samples = random_complex<float>(std::size_t{1} * count * points, 5);
    std::vector<Exact> expected(samples.size());
    for (int at = 0; at < count * points; ++at) {
      const int bin = at % points;
      for (int j = 0; j < points; ++j)
        expected[at] += Exact(samples[at - bin + j]) * std::polar(1.0, -2 * std::numbers::pi * j * bin / points);
    }
    const simulation::Fourier<> kernel({.ROWS = rows, .POINTS = points});
    on_every_device([&](const Stream& stream) {
      const auto out = stream.alloc<std::complex<float>>(samples.size());
      kernel(stream, cdiv(count, kernel.constants.ROWS), stream.upload(samples), out, count);
      check_near(stream.download(out), expected, 10);
    });
  }
}

TEST_CASE("what has no meaning for a complex number does not compile") {
  for (const char* statement : {"store(x + i, z);", "store(x + i, z < 1);", "store(x, real(max(z)));",
                                "auto r = load(x + i); r += z;", "store(x + i, real(tan(z)));"}) {
    const DynamicKernel kernel =
        written(text("void k(const complex<float>* p, float* x) { auto i = arange<0, 8>(); auto z = load(p + i);\n",
                     statement, "}"));
    const std::string message = error_of(ErrorKind::Compile, [&] { return kernel.compile(Device::cpu()); });
    CHECK_MESSAGE(has(message, "written.tg.hpp:2"), message);
    CHECK_MESSAGE(has(message, "real(z)"), message);
  }
}

}  // namespace
}  // namespace tegula::test
