#include "shortcuts.tg.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <tegula/report.hpp>
#include <tegula/tegula.hpp>

#include "support/devices.hpp"
#include "support/random.hpp"

namespace tegula::test {
namespace {

int count_findings(const Report& report, Finding::Kind kind) {
  int count = 0;
  for (const Finding& finding : report.findings) count += finding.kind == kind ? finding.count : 0;
  return count;
}

bool every_access_has(const Report& report, int bytes) {
  return std::ranges::all_of(report.findings, [&](const Finding& each) {
    return (each.kind != Finding::Kind::Load && each.kind != Finding::Kind::Store) || each.bytes == bytes;
  });
}

TEST_CASE("a tile divided by a number is correctly rounded") {
  constexpr int kRows = 600;
  Random random(11);
  const auto any_float = [&](int lowest_power, int highest_power) {
    const auto fraction = static_cast<std::uint32_t>(random.bits()) >> 9;
    return std::ldexp(std::bit_cast<float>(127U << 23 | fraction), random.integer(lowest_power, highest_power));
  };
  std::vector<float> divisors = {0, -0.0F, -3, INFINITY, NAN, 1e-45F, 3e38F, 0x1.fffffep0F, 0x1p-40F, 0x1p40F, 1, 9};
  while (divisors.size() < kRows) divisors.push_back(any_float(-44, 44) * (divisors.size() % 3 == 0 ? -1.0F : 1.0F));
  std::vector<float> x(std::size_t{kRows} * 1024);
  for (std::size_t i = 0; i < x.size(); ++i) {
    // In most rows every lane is in the quick path's range, or at its ends.
    const int row = static_cast<int>(i / 1024), reach = row % 4 == 3 ? 149 : 74;
    const float odd[] = {0, -0.0F, row % 8 == 1 ? INFINITY : 0x1.fffffcp63F, row % 8 == 2 ? NAN : 0x1.8p-75F};
    x[i] = (i % 61 == 0 ? odd[i / 61 % 4] : any_float(-reach, reach == 74 ? 63 : 127)) * (i % 3 == 0 ? -1.0F : 1.0F);
  }
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.alloc<float>(x.size());
    shortcuts::DivideRows<>()(stream, kRows, stream.upload(x), stream.upload(divisors), out);
    const std::vector<float> found = stream.download(out);
    std::size_t right = 0;
    for (; right < x.size(); ++right) {
      const float wanted = x[right] / divisors[right / 1024], got = found[right];
      if (std::isnan(wanted) ? !std::isnan(got) : std::bit_cast<int>(got) != std::bit_cast<int>(wanted)) break;
    }
    CHECK(right == x.size());
  }
}

TEST_CASE("a stencil is right in tiles inside its array, at its edges, and just clear of them") {
  for (const auto& size : {std::pair(49, 97), {48, 96}, {50, 98}, {1, 1}}) {
    const int height = size.first, width = size.second;
    const auto in = random_values<int>(height * width, 3, -1000, 1000);
    std::vector<int> wanted(in.size());
    for (int at = 0; at < height * width; ++at) {
      for (int k = 0; k < 9; ++k) {
        const int y = at / width + k / 3 - 1, x = at % width + k % 3 - 1;
        if (y >= 0 && y < height && x >= 0 && x < width) wanted[at] += in[y * width + x];
      }
    }
    for (const Device device : every_device()) {
      CAPTURE(device);
      const Stream stream(device);
      const auto out = stream.alloc<int>(in.size());
      shortcuts::BoxSum<>({}, {.vector = 1})(stream, {cdiv(width, 32), cdiv(height, 16)}, stream.upload(in), out,
                                             height, width);
      CHECK(stream.download(out) == wanted);
    }
  }
}

TEST_CASE("a row and a column meet in either layout") {
  constexpr int kCount = 203;
  const auto whole = random_values<int>(kCount, 5, -50, 50);
  const std::vector<float> values(whole.begin(), whole.end());
  for (const auto& shape : {std::pair(64, 64), {5, 100}, {200, 3}}) {
    std::vector<float> wanted(shape.first);
    for (int i = 0; i < shape.first; ++i) {
      for (const float other : values) wanted[i] += std::abs(other - values[i]);
    }
    for (const Device device : every_device(Simulators::HopperAndAmpere)) {
      CAPTURE(device);
      const Stream stream(device);
      const auto data = stream.upload(values), out = stream.alloc<float>(wanted.size());
      shortcuts::Distances<>({shape.first, shape.second})(stream, 1, data, data, out, kCount);
      CHECK(stream.download(out) == wanted);
    }
  }
}

TEST_CASE("a store that is not kept in cache is right at any alignment") {
  constexpr int kColumns = 2048 + 48, kSize = 3 * kColumns;
  const auto in = random_values<int>(kSize, 7, -1000, 1000);
  for (const Device device : every_device()) {
    for (const int shift : {0, 1, 4, 16}) {
      CAPTURE(device);
      CAPTURE(shift);
      const Stream stream(device);
      std::vector<int> wanted(kSize + 32, -7);
      const auto out = stream.upload(wanted);
      shortcuts::CopyRows<int>()(stream, {3, 3}, stream.upload(in), out, kColumns, shift);
      std::ranges::copy(in, wanted.begin() + shift);
      CHECK(stream.download(out) == wanted);
    }
  }
}

TEST_CASE("with no options, the GPU's code suits the kernel") {
  if (!has_nvrtc()) return;
  const Report halves = inspect(shortcuts::CopyRows<bf16>(), "sm_90");
  CHECK(every_access_has(halves, 16));
  CHECK(count_findings(halves, Finding::Kind::Fallback) == 0);
  CHECK(every_access_has(inspect(shortcuts::BoxSum<>(), "sm_90"), 4));
  CHECK(count_findings(inspect(shortcuts::Distances<>(), "sm_90"), Finding::Kind::Conversion) == 0);
  CHECK(inspect(shortcuts::OuterProduct<>(), "sm_90").resources.shared_bytes < 1024);
}

TEST_CASE("a product whose loads stay in their place leaves registers for two programs") {
  if (!has_nvrtc()) return;
  const DynamicKernel product(Source::file("tools/bench/kernels/matmul_ladder.tg.hpp"), "tegula::bench::ladder::tiled",
                              {{"T", "bf16"}, {"Operand", "bf16"}, {"BM", "128"}, {"BN", "128"}, {"BK", "64"}},
                              {.warps = 8, .stages = 1});
  CHECK(product.compile("sm_90").registers <= 128);
}

}  // namespace
}  // namespace tegula::test
