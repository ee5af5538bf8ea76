// Totals and scalars at the ends of their types' ranges.
#include <limits>
#include <numeric>

#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

using std::int64_t, std::uint8_t;

TEST_CASE("24,883,200 bytes of 128 add up to 3,185,049,600") {
  std::vector<Device> devices = gpu_if_any();
  devices.push_back(Device::cpu());
  for (const Device device : devices) {
    constexpr int kCount = 24883200;
    const Stream stream(device);
    const auto bytes = stream.alloc<uint8_t>(kCount);
    const auto total = stream.alloc<int64_t>(1);
    stream.fill(bytes, 128);
    sum(stream, bytes, total, kCount);
    CHECK(stream.download(total)[0] == 3185049600);
    CHECK_ERROR(InvalidArgument, "may add up to 6345216000, and `total` is int32_t",
                sum(stream, bytes, total.as<int>(), kCount));
  }
}

template <class T, class Total>
void check_totals(const Stream& stream, int n) {
  const auto values = random_values<T>(n, 1, 0.5 * lowest<T>, highest<T>);
  std::vector<Total> expected(n);
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), std::plus(), Total{0});
  const Guarded in(stream, values);
  const Guarded<Total> total(stream, 1), sums(stream, n);
  sum(stream, in, total, n);
  CHECK(total.read()[0] == expected.back());
  inclusive_sum(stream, in, sums, n);
  CHECK(sums.read() == expected);
  exclusive_sum(stream, in, sums, n);
  expected.insert(expected.begin(), 0);
  expected.pop_back();
  CHECK(sums.read() == expected);
}

TEST_CASE("sums and prefix sums of integers widen") {
  on_every_device([](const Stream& stream) {
    check_totals<int, int64_t>(stream, 20011);
    check_totals<std::uint16_t, unsigned>(stream, 65537);
  });
}

TEST_CASE("a total that could overflow is refused") {
  const Stream stream(Device::cpu());
  const auto in = stream.alloc<int64_t>(1 << 17), out = stream.alloc<int64_t>(1 << 17);
  CHECK_ERROR(InvalidArgument, "Make it int64_t", sum(stream, in.as<int>(), out.as<int>(), 2));
  CHECK_ERROR(InvalidArgument, "may add up to -256", sum(stream, in.as<std::int8_t>(), out.as<std::uint64_t>(), 2));
  CHECK_ERROR(InvalidArgument, "in parts", sum(stream, in.as<int>().data(), out, (int64_t{1} << 32) + 1));
  CHECK_ERROR(InvalidArgument, "the elements' type", inclusive_sum(stream, in, out.as<int>(), 2));
  CHECK_ERROR(InvalidArgument, "`out` is uint32_t",
              inclusive_sum(stream, in.as<std::uint16_t>(), out.as<unsigned>(), 65538));

  const auto product = [&]<class In, class Out>(In /*operand*/, Out /*result*/, int k) {
    matmul(stream, Tensor(in.as<In>(), {1, k}), Tensor(in.as<In>(), {k, 1}), Tensor(out.as<Out>(), {1, 1}));
  };
  CHECK_ERROR(InvalidArgument, "may not fit in int32_t", product(uint8_t{}, int{}, 33026));
  CHECK_ERROR(InvalidArgument, "may not fit in int32_t", product(int{}, int64_t{}, 1));
  CHECK_ERROR(InvalidArgument, "Make c int32_t", product(std::int8_t{}, std::int8_t{}, 1));
  stream.fill(in.as<uint8_t>(), 255);
  product(uint8_t{}, int{}, 33025);
  CHECK(stream.download(out.as<int>())[0] == 33025 * 255 * 255);
}

bool holds(long double x, Comparison how, long double bound) {
  const bool outcomes[] = {(x < bound), x <= bound, x == bound, x != bound, x >= bound, (x > bound)};
  return outcomes[static_cast<int>(how)];
}

template <class T>
void check_comparisons(const Stream& stream, const std::vector<T>& values, const auto&... bounds) {
  const auto n = std::ssize(values);
  const Guarded in(stream, values);
  const auto check_bound = [&](auto bound) {
    CAPTURE(bound);
    for (int way = 0; way <= static_cast<int>(Comparison::Greater); ++way) {
      CAPTURE(way);
      const auto how = static_cast<Comparison>(way);
      std::vector<uint8_t> met;
      for (const T x : values) met.push_back(holds(+x, how, bound) ? 1 : 0);
      const Guarded<T> out(stream, n);
      const Guarded<int64_t> kept(stream, 1);
      select_if(stream, in, how, bound, out, kept, n);
      CHECK(kept.read()[0] == std::ranges::count(met, 1));
      if (how != Comparison::GreaterEqual) continue;
      const Guarded<uint8_t> mask(stream, n);
      const Guarded<int> counts(stream, 1);
      threshold(stream, in, bound, mask, counts, 1, n);
      CHECK(mask.read() == met);
      CHECK(counts.read()[0] == std::ranges::count(met, 1));
    }
  };
  (check_bound(bounds), ...);
}

TEST_CASE("a level or a bound is compared by its own value") {
  constexpr float kEndless = std::numeric_limits<float>::infinity();
  std::vector<Device> devices = gpu_if_any();
  devices.push_back(Device::cpu());
  for (const Device device : devices) {
    const Stream stream(device);
    check_comparisons<uint8_t>(stream, {0, 1, 127, 128, 255}, 256, 255, -1, 0, 127.5, 255.5, -0.5, NAN, kEndless);
    check_comparisons<int64_t>(stream, {lowest<int64_t>, -1, highest<int64_t> - 1, highest<int64_t>}, highest<int64_t>,
                               highest<std::uint64_t>, 0x1p63, -1e30);
    check_comparisons<bf16>(stream, {-kEndless, 0, 0.69921875F, 256, 258, highest<bf16>, kEndless, NAN}, 257, 0.7, 256,
                            256 + 1e-9, 256 - 1e-9, 1e300, -1e300, 1e-300, kEndless, NAN);
  }
}

TEST_CASE("add_scalar adds the value that it was given, or refuses it") {
  on_every_device([](const Stream& stream) {
    const Guarded halves(stream, std::vector<f16>{-60000, -65504});
    add_scalar(stream, halves, 70001, halves, 2);
    CHECK(doubles(halves.read()) == Doubles{10000, 4496});
    const Guarded bytes(stream, std::vector<uint8_t>{1});
    CHECK_ERROR(InvalidArgument, "`value` is 256, and uint8_t holds whole numbers from 0 to 255",
                add_scalar(stream, bytes, 256, bytes, 1));
    CHECK_ERROR(InvalidArgument, "`value` is -1", add_scalar(stream, bytes, -1, bytes, 1));
    CHECK_ERROR(InvalidArgument, "`value` is 0.5", add_scalar(stream, bytes, 0.5, bytes, 1));
    CHECK_ERROR(InvalidArgument, "and float holds", add_scalar(stream, halves, 1e39, halves, 2));
    add_scalar(stream, bytes, 254.0, bytes, 1);
    CHECK(bytes.read()[0] == 255);
  });
}

}  // namespace
}  // namespace tegula::test
