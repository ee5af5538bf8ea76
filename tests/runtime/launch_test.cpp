#include "kernels/forms.tg.hpp"  // First: a kernel's header needs nothing before it.

#include <tegula/tegula.hpp>
#include <thread>

#include "errors.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

using namespace tegula::test;
using demo::inner::Activation;

namespace {

// Past the end and before the start lies a guard, which must stay as it is.
void check_add(const tg::Stream& stream, const VectorAdd<float>& add, std::size_t n, std::size_t offset = 0) {
  const auto xs = random_values<float>(n + offset, 1);
  const auto ys = random_values<float>(n + offset, 2);
  std::vector<float> expected(n + offset + 64, -7);
  auto out = stream.upload(expected);
  const auto x = stream.upload(xs);
  const auto y = stream.upload(ys);
  add(stream, tg::cdiv(n, add.constants.BLOCK), x.subspan(offset), y.subspan(offset), out.subspan(offset, n), n);
  for (std::size_t i = offset; i < n + offset; ++i) expected[i] = xs[i] + ys[i];
  CHECK(stream.download(out) == expected);
}

TG_INLINE(inline float doubled(float x) { return 2 * x; })

namespace captured {
using namespace tg;
TG_INLINE(template <int N> void ramp(float* out) { store(out + arange<0, N>(), arange<0, N>() * doubled(1)); })
TG_KERNEL(Ramp, ramp, N = 4);
TG_INLINE(template <int ROWS, int COLUMNS> void area(int* out) { store(out, ROWS * COLUMNS); })
TG_KERNEL(Swapped, area, COLUMNS = 64, ROWS = 4);
}  // namespace captured

}  // namespace

TEST_CASE("launch: add, for awkward sizes and blocks chosen at run time") {
  for (const tg::Device device : every_device()) {
    CAPTURE(device);
    const tg::Stream stream(device);
    const bool simulated = !device.is_cuda() && device.properties().architecture != 0;
    for (const int block : {32, 128, 4096}) {
      const VectorAdd<float> add({.BLOCK = block});
      for (const std::size_t n : {0, 1, 2, 1000, 4096}) check_add(stream, add, n);
      check_add(stream, add, 1000, 1);
      if (!simulated) check_add(stream, add, 1000003);
    }
    if (!simulated) check_add(stream, VectorAdd<float>({.BLOCK = 4096}), 1 << 24);
  }
}

TEST_CASE("launch: the source shows the user's text and the constant as a literal") {
  const std::string source = VectorAdd<float>({.BLOCK = 128}).source();
  CHECK(has(source, "  auto in_range = i < n;\n"));
  CHECK(has(source, "vector_add<float, 128>("));
  if (!has_nvrtc()) return;
  const std::string ptx = VectorAdd<float>().ptx();
  CHECK(has(ptx, ".entry tg_vector_add"));
  CHECK(has(ptx, "// tg.load 16 4"));
  CHECK(!has(ptx, "// tg.unaligned"));
}

TEST_CASE("launch: types, bools and enumerators as template arguments") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const demo::inner::Convert<tg::bf16, int> convert({.NEGATE = true, .ACTIVATION = Activation::kRelu});
    CHECK(convert.constants.ACTIVATION == Activation::kRelu);
    CHECK(convert.name() == "demo::inner::convert<bf16, int, BLOCK=128, NEGATE=true, ACTIVATION=1>");
    auto x = stream.upload(std::vector<tg::bf16>{-3.0F, 2.0F, -1.0F});
    auto out = stream.alloc<int>(3);
    convert(stream, 1, reinterpret_cast<const __nv_bfloat16*>(x.data()), out.data(), 3);
    CHECK(stream.download(out) == std::vector{3, 0, 1});
  }
}

TEST_CASE("launch: structs and numbers of every kind arrive, and those that do not fit throw") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    auto out = stream.alloc<double>(7);
    const auto launch = [&](auto flag, auto small, auto large, auto narrow) {
      demo::inner::Numbers<>()(stream, 1, {out.data(), 1.5F, -9}, flag, small, large, narrow, 0.1, Activation::kRelu);
    };
    CHECK_ERROR(InvalidArgument,
                "`small` of demo::inner::numbers is of type int8_t, and 128 does not fit (-128 to 127)",
                launch(true, 128, 0, 0));
    CHECK_ERROR(InvalidArgument, "-1 does not fit", launch(true, 0, -1, 0));
    CHECK_ERROR(InvalidArgument, "`flag`", launch(2, 0, 0, 0));
    CHECK_ERROR(InvalidArgument, "`narrow`", launch(true, 0, 0, 70000));
    launch(true, -128, std::uint64_t{1} << 63, 0.25);
    CHECK(stream.download(out) == std::vector<double>{-6, 1, -128, 0x1p63, 0.25, 0.1, 1});
    auto x = stream.alloc<float>(1);
    CHECK_ERROR(InvalidArgument, "`n`", VectorAdd<float>({.BLOCK = 128})(stream, 1, x, x, x, std::int64_t{1} << 32));
  }
}

TEST_CASE("launch: a wrong argument type or count does not compile") {
  const auto takes = []<class... Arguments>(Arguments...) {
    return std::is_invocable_v<VectorAdd<float>, tg::Stream&, int, Arguments...>;
  };
  float* floats = nullptr;
  const float* constant = nullptr;
  CHECK(takes(constant, tg::Buffer<float>(), tg::Span<float>(), std::size_t{1}));
  CHECK(!takes(constant, constant, constant, 1));
  CHECK(!takes(constant, constant, tg::Span<const float>(), 1));
  CHECK(!takes(constant, tg::Buffer<int>(), floats, 1));
  CHECK(!takes(constant, constant, floats, 1.0));
  CHECK(!takes(constant, constant, 1, 1));
  CHECK(!takes(constant, constant, floats));
  CHECK(!takes(constant, constant, floats, 1, 1));
}

TEST_CASE("launch: any grid runs, whichever axis is the long one") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    for (const tg::Grid grid : {tg::Grid(5), {3, 4, 5}, {2, 70000}, {2, 3, 70000}, {70000, 1, 2}}) {
      auto out = stream.alloc<int64_t>(grid.x * grid.y * grid.z);
      Coordinates<>()(stream, grid, out);
      std::vector<int64_t> expected(out.size());
      for (int64_t i = 0; i < std::ssize(expected); ++i) {
        expected[i] = (i / grid.x / grid.y << 40) + (i / grid.x % grid.y << 20) + i % grid.x;
      }
      CHECK(stream.download(out) == expected);
    }
    Coordinates<>()(stream, {4, 0}, nullptr);
    CHECK_ERROR(InvalidArgument, "negative", Coordinates<>()(stream, {0, -1}, nullptr));
    CHECK_ERROR(InvalidArgument, "2147483647", Coordinates<>()(stream, {65536, 32768}, nullptr));
    CHECK_ERROR(InvalidArgument, "2147483647", Coordinates<>()(stream, {1LL << 32, 1LL << 32}, nullptr));
  }
}

TEST_CASE("launch: TG_INLINE captures in place, with its namespace and earlier captures") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    auto out = stream.alloc<float>(3);
    captured::Ramp({.N = 3})(stream, 1, out);
    CHECK(stream.download(out) == std::vector<float>{0, 2, 4});
  }
}

TEST_CASE("launch: constants that are out of the template's order are refused at the kernel's line") {
  CHECK_ERROR(InvalidArgument, "`ROWS` where its TG_KERNEL has `COLUMNS`", captured::Swapped<>());
  CHECK_ERROR(InvalidArgument, "launch_test.cpp:", captured::Swapped<>());
}

TEST_CASE("launch: a pointer's subspan keeps its type and its const") {
  const auto allows = []<class From, class To>(From*, To*) {
    return requires(tg::Pointer<From> pointer) { pointer.template subspan<To>(0, 1); };
  };
  float* floats = nullptr;
  const float* constant = nullptr;
  CHECK(allows(floats, constant));
  CHECK(allows(static_cast<void*>(nullptr), floats));
  CHECK(!allows(constant, floats));
  CHECK(!allows(floats, static_cast<int*>(nullptr)));
}

TEST_CASE("launch: eight first launches at once, each from a new thread, share one compile") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const auto made = [] { return tg::compile_counts().compiled + tg::compile_counts().cached; };
    const std::size_t before = made();
    const tg::Stream shared(device);
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; ++i) {
      threads.emplace_back([&, i] {
        const tg::Stream own(device);
        check_add(i % 2 == 0 ? own : shared, VectorAdd<float>({.BLOCK = 96}), 1024);
      });
    }
    threads.clear();
    CHECK(made() == before + 1);
  }
}

TEST_CASE("launch: after warm no launch compiles, and frozen mode names what is missing") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const VectorAdd<float> add({.BLOCK = 160});
    add.warm(device);
    tg::freeze();
    for (const std::size_t n : {1, 7, 1024}) check_add(stream, add, n, n % 2);
    const tg::DynamicKernel fresh(tg::Source::string("void never_compiled(int) {}"), "never_compiled");
    CHECK_ERROR(Frozen, "never_compiled for", fresh.launch(stream, 1, {3}));
    tg::freeze(false);
    check_add(stream, add, 5);
  }
}

TEST_CASE("launch: bad options are refused by name") {
  CHECK_ERROR(InvalidArgument, "warps = 3", VectorAdd<float>({}, {.warps = 3}));
  CHECK_ERROR(InvalidArgument, "warps = 64", VectorAdd<float>({}, {.warps = 64}));
  CHECK_ERROR(InvalidArgument, "vector = -4", VectorAdd<float>({}, {.vector = -4}));
}
