// Offsets past 2^31, and the types that plain numbers and indices take among tiles.
#include <doctest/doctest.h>

#include <tegula/tegula.hpp>

#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

/// The values of some expressions of four lanes, as T, on a device. `index` holds 2^25 + 1, 2, 3 and 4.
template <class T>
std::vector<T> values_on(Device device, const std::vector<std::string>& statements, const Options& options = {}) {
  std::string body;
  for (std::size_t k = 0; k < statements.size(); ++k)
    body += text("  { ", statements[k], "; store(out + ", 4 * k, " + i, value); }\n");
  const DynamicKernel kernel(
      Source::string(text(kKernelHeading, "void k(const int* index, const char* base, ", element_type_of<T>,
                          "* out, int stride) {\n  auto i = arange<0, 4>();\n  auto rows = load(index + i);\n", body,
                          "}\n")),
      "k", {}, options);
  const Stream stream(device);
  const auto index = stream.upload(std::vector{(1 << 25) + 1, 2, 3, 4});
  const auto base = stream.alloc<char>(16);
  const auto out = stream.alloc<T>(4 * statements.size());
  kernel.launch(stream, 1, {index, base, out, 128});
  return stream.download(out);
}

TEST_CASE("a loaded index times a stride does not overflow on its way to an address") {
  std::vector<std::string> statements;
  for (const char* addresses :
       {"auto p = base + rows * stride", "auto p = base + 128 * rows", "auto p = base + (rows << 7)",
        "auto p = base + (rows * stride + i - i)", "auto p = base - -(rows * stride)",
        "auto p = base + where(i < 9, rows * stride, 0)", "auto p = base + cast<uint32_t>(rows) * stride",
        "auto p = base + rows * 16 * 8", "auto offset = rows * 64; offset += rows * 64; auto p = base + offset",
        "auto p = at<1, 0>(base + (column(rows * stride) + i))",
        "auto p = at<1, 0>(base + column(rows) * (stride + i))", "auto p = base + load(index) * stride + i",
        "auto p = base + (i + (1 << 25) + 1) * stride", "auto p = base + cast<int64_t>(rows * stride)",
        "auto p = base + (program_id(0) + rows * stride)"}) {
    statements.push_back(text(addresses, "; auto value = bitcast<int64_t>(p) - reinterpret_cast<int64_t>(base)"));
  }
  statements.emplace_back("auto value = rows * stride");
  for (const Device device : every_device()) {
    for (const Options& options : {Options{}, Options{.check_bounds = true}}) {
      const std::vector<std::int64_t> values = values_on<std::int64_t>(device, statements, options);
      for (std::size_t k = 0; k < statements.size(); ++k)
        CHECK_MESSAGE(values[4 * k] == (std::int64_t{1} << 32) + 128, statements[k], " on ", device.name());
    }
  }
}

TEST_CASE("unsigned products still wrap as numbers") {
  for (const Device device : every_device()) {
    CHECK(values_on<std::uint64_t>(device, {"auto value = cast<uint32_t>(rows) * 128U"})[0] == 128);
  }
}

TEST_CASE("each step of a float made of indices is rounded") {
  for (const Device device : every_device()) {
    const auto values = values_on<float>(
        device, {"auto t = column(i) * 0.0F + i * 0.3F; t += 12582912.F; t -= 12582912.F; auto value = at<0, 0>(t)"});
    CHECK(values == std::vector<float>{0, 0, 1, 1});
  }
}

TEST_CASE("doubles made of indices and plain numbers yield to floats, and keep their precision among doubles") {
  for (const Device device : every_device()) {
    const auto values = values_on<double>(
        device, {"auto value = cast<float>(i) + where(i > 0, 0, -1.0e6) + i * 0.1; "
                 "static_assert(sizeof(element_t<decltype(value)>) == 4)",
                 "auto value = rows * 0.1", "auto value = cast<double>(i) + exp(i * 0.0) * rows * 0.1",
                 "auto value = cast<float>(i) + cast<double>(rows)"});
    CHECK(values[0] == -1.0e6);
    CHECK(values[4] == 33554433 * 0.1);
    CHECK(values[8] == 33554433 * 0.1);
    CHECK(values[12] == 33554433);
  }
}

}  // namespace
}  // namespace tegula::test
