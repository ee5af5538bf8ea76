// Loops with a constant counter, scans in reverse, and the scope of atomics.
#include <numeric>
#include <tegula/tegula.hpp>

#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

/// What a kernel leaves of 1, 2, ... in `count` integers.
std::vector<int> left_by(Device device, const std::string& body, int count) {
  const Stream stream(device);
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 1);
  const auto x = stream.upload(values);
  DynamicKernel(Source::string(kKernelHeading + "void k(int* x) {" + body + "}"), "k").launch(stream, 1, {x});
  return stream.download(x);
}

TEST_CASE("static_for counts up, down and by steps, with a constant") {
  for (const Device device : every_device()) {
    CAPTURE(device);
    CHECK(left_by(device, R"(
      auto t = load(x + arange<0, 8>());
      int digits = 0;
      const auto append = [&]<int I>() { digits = 10 * digits + at<0, I>(t); };
      static_for<1, 6, 2>(append);
      static_for<7, 4, -1>(append);
      static_for<3, 3>(append);
      store(x, digits);)",
                  8)[0] == 246876);
  }
}

TEST_CASE("a scan in reverse runs from the last lane, on either axis and with two tiles") {
  constexpr int kRows = 5, kColumns = 70, kCells = kRows * kColumns;
  std::vector<int> expected(3 * kCells);
  for (int k = kCells - 1; k >= 0; --k) {
    const bool ends_row = k % kColumns == kColumns - 1;
    expected[k] = k + 1 + (ends_row ? 0 : expected[k + 1]);
    expected[kCells + k] = k + 1 + (k + kColumns < kCells ? expected[kCells + k + kColumns] : 0);
    expected[2 * kCells + k] = ends_row ? k + 1 : expected[2 * kCells + k + 1];
  }
  for (const Device device : every_device()) {
    CAPTURE(device);
    CHECK(left_by(device, R"(
      auto p = x + column(arange<0, 5>()) * 70 + arange<0, 70>();
      auto t = load(p);
      store(p, cumsum<1, reversed>(t));
      store(p + 350, cumsum<0, reversed>(t));
      auto keep_first = [](auto earlier, auto later) { return tuple(earlier.first, earlier.second + later.second); };
      auto [firsts, counts] = scan<1, reversed>(keep_first, t, column(arange<0, 5>()));
      store(p + 700, firsts);)",
                  3 * kCells) == expected);
  }
}

TEST_CASE("an atomic across the system has that scope") {
  const std::string body =
      "atomic_add<across_system>(x + arange<0, 512>() % 2, 1); atomic_max<across_system | relaxed>(x + 2, 9);";
  for (const Device device : every_device()) CHECK(left_by(device, body, 3) == std::vector<int>({257, 258, 9}));
  if (!has_nvrtc()) return;
  const std::string ptx =
      DynamicKernel(Source::string(kKernelHeading + "void k(int* x) {" + body + "}"), "k").compile("sm_90").ptx;
  CHECK(ptx.find("fence.acq_rel.sys") != std::string::npos);
  CHECK(ptx.find("atom.relaxed.sys.global.max") != std::string::npos);
  CHECK(ptx.find(".gpu") == std::string::npos);
}

}  // namespace
}  // namespace tegula::test
