// Products that are waited for later, and in any order.
#include "dsl/text.hpp"
#include "reference.hpp"

namespace tegula::test {
namespace {

// The second product is off the tensor cores if T is float. Odd steps drop the third.
const std::string kChained = kKernelHeading + R"(
template <class T>
void chained(Tiled<const bf16, 64, 64> a, Tiled<const T, 64, 64> b, Tiled<float, 64, 64> out) {
  auto left = load<for_dot>(a, 0, 0);
  auto sums = zeros<float, 64, 64>(), peaks = zeros<float, 64, 64>();
  for (int k = 0; k < tile_count<0>(b); ++k) {
    auto x = load(a, k, 0);
    auto y = load(b, k, 0);
    auto first = dot<in_flight>(left, x);
    auto second = dot<in_flight>(y, trans(y), sums);
    peaks = max(peaks, first.get());
    auto third = dot<in_flight>(x, trans(x));
    sums = second.get() + first.get();
    if (k % 2 == 0) sums -= third.get();
  }
  store(out, 0, 0, sums + peaks);
})";

template <class T>
void check_chain(const Stream& stream, const char* type) {
  constexpr int kSteps = 9, kSize = 64;
  const std::vector<int> whole = random_values<int>(std::size_t{2} * kSteps * kSize * kSize, 3, -2, 2);
  const auto tile = [&](int number, bool transposed) {
    return [&, number, transposed](auto i, auto j) {
      return whole[number * kSize * kSize + (transposed ? j * kSize + i : i * kSize + j)];
    };
  };
  const auto times = [](const auto& x, const auto& y) { return product(kSize, kSize, kSize, x, y); };
  Doubles sums(std::size_t{kSize} * kSize), peaks = sums;
  for (int k = 0; k < kSteps; ++k) {
    const Doubles first = times(tile(0, false), tile(k, false)), third = times(tile(k, false), tile(k, true));
    const Doubles second = times(tile(kSteps + k, false), tile(kSteps + k, true));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      peaks[i] = std::max(peaks[i], first[i]);
      sums[i] += second[i] + first[i] - (k % 2 == 0 ? third[i] : 0);
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += peaks[i];
  const std::vector<float> values(whole.begin(), whole.end());
  const auto middle = values.begin() + std::ssize(values) / 2;
  const auto a = stream.upload(std::vector<bf16>(values.begin(), middle));
  const auto b = stream.upload(std::vector<T>(middle, values.end()));
  const Guarded<float> out(stream, sums.size());
  DynamicKernel(Source::string(kChained), "chained", {{"T", type}})
      .launch(stream, 1,
              {Tensor(a, {kSteps * kSize, kSize}), Tensor(b, {kSteps * kSize, kSize}), Tensor(out, {kSize, kSize})});
  CHECK(doubles(out.read()) == sums);
}

TEST_CASE("products in flight give their sums, whichever unit makes them") {
  on_every_device([](const Stream& stream) {
    check_chain<f8e4m3>(stream, "f8e4m3");
    if (stream.device().is_cuda()) check_chain<bf16>(stream, "bf16");
    if (stream.device() != Device::cpu()) check_chain<float>(stream, "float");
  });
}

TEST_CASE("products in flight: a wait leaves the later ones running") {
  if (!has_nvrtc()) return;
  const Code code = DynamicKernel(Source::string(kChained), "chained", {{"T", "bf16"}}).compile("sm_90");
  CHECK(code.plan.rings.size() == 2);
  CHECK(code.plan.followers.size() == 2);
  CHECK(has(code.ptx, "wgmma.wait_group.sync.aligned 1;"));
  CHECK_MESSAGE(!has(code.log, "serialized"), code.log);
}

}  // namespace
}  // namespace tegula::test
