// The GPU code of each library kernel, at a size that it is used for.
#include <cstdlib>
#include <memory>

#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

using On = const Stream&;

template <class T>
Buffer<T> vast(On s) {
  return s.alloc<T>(std::size_t{1} << 40);
}

constexpr std::int64_t kMany = std::int64_t{1} << 26;

TEST_CASE("GPU code of the basics") {
  const auto f = vast<float>;
  const auto h = vast<bf16>;
  check_code(16, 16, [&](On s) { add(s, h(s), h(s), h(s), kMany + 3); });
  check_code(16, 16, [&](On s) { add(s, f(s), f(s), f(s), kMany, {.block = 1024, .programs = 1024}); });
  check_code(16, 16, [&](On s) { add_scalar(s, f(s), 1, f(s), kMany); });
  check_code(16, 16, [&](On s) { swiglu(s, h(s), h(s), h(s), kMany); });
  check_code(16, 4, [&](On s) { sum(s, f(s), f(s), kMany); });
  check_code(16, 8, [&](On s) { sum(s, vast<std::uint8_t>(s), vast<std::int64_t>(s), kMany); });
  check_code(8, 16, [&](On s) { inclusive_sum(s, vast<int>(s), vast<std::int64_t>(s), kMany); });
  check_code(16, 16, [&](On s) { inclusive_sum(s, vast<int>(s), vast<int>(s), kMany); });
  check_code(16, 16, [&](On s) { exclusive_sum(s, vast<double>(s), vast<double>(s), kMany); });
  check_code(16, 16, [&](On s) { transpose(s, f(s), f(s), 8192, 8192); });
  check_code(16, 4, [&](On s) { threshold(s, f(s), 0.5F, vast<std::uint8_t>(s), vast<int>(s), 8192, 8192); });
  check_code(8, 8, [&](On s) { five_point_stencil(s, vast<double>(s), vast<double>(s), 4096, 4096, 0.6, 0.1); });
}

TEST_CASE("GPU code of the row kernels") {
  const auto h = vast<bf16>;
  for (const int columns : {4096, 4093, 50257}) check_code(16, 16, [&](On s) { softmax(s, h(s), h(s), 640, columns); });
  check_code(16, 16, [&](On s) { cross_entropy(s, h(s), vast<int>(s), vast<float>(s), h(s), 640, 128256); });
  check_code(16, 16, [&](On s) { layer_norm(s, h(s), h(s), h(s), h(s), 64, 4096); });
  check_code(16, 16, [&](On s) { rms_norm(s, h(s), h(s), h(s), 640, 32768); });
  check_code(16, 16, [&](On s) {
    const auto x = h(s), y = h(s);
    const Tensor<bf16> in(x, {64, 4096}, {6144, 1}), residual(y, {64, 4096});
    rms_norm(s, in, residual, h(s), residual, in);
  });
  for (const int columns : {4096, 16384}) {
    check_code(16, 16, [&](On s) { layer_norm_backward(s, h(s), h(s), h(s), h(s), h(s), h(s), 64, columns); });
  }
  check_code(16, 16, [&](On s) { linear_recurrence(s, h(s), h(s), h(s), 64, 4096); });
}

TEST_CASE("a few long rows are spread over the card") {
  const auto h = vast<bf16>;
  for (const DryRun& run : check_fits([&](On s) {
         cross_entropy(s, h(s), vast<int>(s), vast<float>(s), h(s), 2, 50257);
         layer_norm(s, h(s), h(s), h(s), h(s), 2, 1 << 20);
       })) {
    REQUIRE(run.launches.size() == 4);
    for (const DryLaunch& launch : run.launches) CHECK(launch.widest("load") == 16);
    CHECK(run.launches[1].widest("store") == 16);
    CHECK(run.launches[3].widest("store") == 16);
  }
}

TEST_CASE("GPU code of the layers") {
  const auto f = vast<float>;
  const auto h = vast<bf16>;
  check_code(16, 16, [&](On s) { dropout(s, h(s), h(s), kMany, 0.1, 7); });
  check_code(8, 8, [&](On s) { rope(s, h(s), f(s), f(s), h(s), 4096, 32, 128); });
  check_code(16, 4, [&](On s) { route_topk(s, h(s), vast<int>(s), f(s), 4096, 256, 8); });
  check_code(4, 2, [&](On s) { gemv_int4(s, vast<std::uint32_t>(s), h(s), h(s), h(s), 4096, 4096, 128); });
  check_code(16, 16, [&](On s) { decode_boxes(s, f(s), f(s), f(s), f(s), 16, 8400); });
}

TEST_CASE("2^32 rows of one element, or one row of 2^32, fit in a grid") {
  if (!has_nvrtc()) return;
  const DryRun run = dry_run(90, [](On s) {
    constexpr std::int64_t kLong = std::int64_t{1} << 32;
    const auto a = vast<bf16>(s), b = vast<bf16>(s);
    softmax(s, a, b, kLong, 1);
    softmax(s, a, b, 1, kLong);
    transpose(s, a, b, 1, kLong);
  });
  CHECK(run.launches.size() == 4);
}

TEST_CASE(
    "a sum's scratch is at most 32 KiB beside the stream's counters, and a prefix sum's about a 2048th of its input") {
  if (!has_nvrtc()) return;
  CHECK(dry_run(90, [](On s) { sum(s, vast<float>(s), vast<float>(s), kMany); }).scratch_bytes <= (32 + 4) << 10);
  CHECK(dry_run(90, [](On s) { inclusive_sum(s, vast<int>(s), vast<int>(s), kMany); }).scratch_bytes <=
        4 * kMany / 2048 + 256);
}

TEST_CASE("a sum on the CPU reaches past 2^31 elements") {
  // Pages that are never written take no memory.
  constexpr std::int64_t kCount = (std::int64_t{1} << 31) + 5;
  const std::unique_ptr<std::uint8_t[], void (*)(void*)> data(static_cast<std::uint8_t*>(std::calloc(kCount, 1)),
                                                              std::free);
  REQUIRE(data != nullptr);
  data[0] = 1;
  data[kCount - 1] = 20;
  std::int64_t total = 0;
  sum(Stream(Device::cpu()), data.get(), &total, kCount);
  CHECK(total == 21);
}

}  // namespace
}  // namespace tegula::test
