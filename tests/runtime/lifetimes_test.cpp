// How long views and loaded code last.
#include <algorithm>
#include <type_traits>

#include "base/files.hpp"
#include "base/format.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"
#include "kernels/add.tg.hpp"
#include "support/devices.hpp"

using namespace tegula::test;

namespace {

using FloatBuffer = tg::Buffer<float>;

template <class View, class Owner = FloatBuffer, class... More>
constexpr bool kBindsOnlyToNamed =
    std::is_constructible_v<View, Owner&, More...> && !std::is_constructible_v<View, Owner, More...>;

template <class Owner>
constexpr int kViewsGiven = int {
  requires { std::declval<Owner>().data(); }  // namespace
}
+ int {
  requires { std::declval<Owner>().subspan(1); }
}
+ int {
  requires { std::declval<Owner>().subspan(1, 1); }
}
+ int {
  requires { std::declval<Owner>().template as<int>(); }
}
+ int{std::is_assignable_v<tg::Span<float>&, Owner>};

long mapped_modules() {
  const std::string maps = tg::detail::read_file("/proc/self/maps", 1 << 24);
  return std::ranges::count_if(tg::detail::split_text(maps, '\n'),
                               [](std::string_view line) { return has(line, "memfd:tegula") && has(line, "r-xp"); });
}

}  // namespace

TEST_CASE("lifetimes: no view binds to a temporary buffer, but a typed launch and a copy take one") {
  static_assert(kBindsOnlyToNamed<tg::Tensor<float>, FloatBuffer, tg::Dimensions>);
  static_assert(kBindsOnlyToNamed<tg::AnyTensor, tg::Buffer<std::byte>, tg::ElementType, tg::Dimensions>);
  static_assert(kBindsOnlyToNamed<tg::Span<float>> && kBindsOnlyToNamed<tg::Span<const float>>);
  static_assert(kBindsOnlyToNamed<tg::Pointer<const float>> && kBindsOnlyToNamed<tg::Argument>);
  static_assert(kViewsGiven<FloatBuffer&> == 5 && kViewsGiven<FloatBuffer> == 0);
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto out = stream.alloc<float>(1);
    stream.copy(out, stream.upload(std::vector{1.0F}));
    VectorAdd<float>()(stream, 1, stream.upload(std::vector{2.0F}), out, out, 1);
    CHECK(stream.download(out)[0] == 3);
  }
}

TEST_CASE("lifetimes: the code of a kernel that has gone is unloaded, unless a graph may hold it") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto out = stream.alloc<int>(1);
    const tg::DynamicKernel kept = constant_kernel(300);
    CHECK(result_of(kept, device) == 300);
    const auto graph = tg::Graph::capture(stream, [&] { constant_kernel(301).launch(stream, 1, {out}); });
    device.trim();
    const long before = mapped_modules();
    for (int value = 302; value < 313; ++value) CHECK(result_of(constant_kernel(value), device) == value);
    CHECK(mapped_modules() == before + (device.is_cuda() ? 0 : 8));
    device.trim();
    CHECK(mapped_modules() == before);
    graph.replay(stream);
    CHECK(stream.download(out)[0] == 301);
    CHECK(result_of(kept, device) == 300);
    CHECK(result_of(constant_kernel(302), device) == 302);
  }
}
