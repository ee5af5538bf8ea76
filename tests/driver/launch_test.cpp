#include <thread>

#include "fixture.hpp"
#include "runtime/kernels/add.tg.hpp"
#include "runtime/kernels/tensors.tg.hpp"

using namespace tegula::test;

namespace {

std::uint64_t address_of(const tg::Span<float>& span) {
  return reinterpret_cast<std::uintptr_t>(span.region().address);
}

}  // namespace

TEST_CASE_FIXTURE(FakeGpu, "a launch is one driver call, after a look at the current context") {
  const tg::Stream stream;
  REQUIRE(stream.device().name() == "cuda:0");
  const auto x = stream.alloc<float>(4096);
  VectorAdd<float>()(stream, 4, x, x.subspan(4), x.subspan(8), 4000);
  driver.calls.clear();
  VectorAdd<float>()(stream, {3, 2}, x, x.subspan(16), x.subspan(32), -32);
  CHECK(driver.calls == std::vector<std::string>{"cuCtxGetCurrent", "cuLaunchKernel"});
  const fake::Launch& launch = driver.launches.back();
  CHECK(launch.function == "tg_vector_add");
  CHECK(launch.grid == std::array{3U, 2U, 1U});
  CHECK(launch.threads == 128);
  CHECK(launch.stream == stream.native());
  CHECK(launch.words == std::vector{address_of(x), address_of(x) + 64, address_of(x) + 128, std::uint64_t{0xffffffe0}});
  CHECK(VectorAdd<float>().occupancy(stream.device()) == 16);
}

TEST_CASE("a launch starts early only if it asks to, and its code waits for earlier work") {
  for (const int architecture : {80, 90}) {
    for (const bool asks : {false, true}) {
      const FakeGpu gpu;
      gpu.driver.architecture = architecture;
      const tg::Stream stream;
      const auto x = stream.alloc<float>(64);
      const VectorAdd<float> add({}, {.early_start = asks});
      add(stream, {3, 2}, x, x, x, 64);
      const fake::Launch& launch = gpu.driver.launches.back();
      CHECK(launch.grid == std::array{3U, 2U, 1U});
      CHECK(launch.stream == stream.native());
      CHECK(launch.early == (asks && architecture == 90));
      const std::string ptx = add.dynamic().compile(stream.device()).ptx;
      CHECK(launch.early == (ptx.find("griddepcontrol.wait") < ptx.find("ld.global")));
    }
  }
}

TEST_CASE_FIXTURE(FakeGpu, "each set of facts gets its variant, and after warm none is loaded") {
  const tg::Stream stream;
  const auto x = stream.alloc<float>(64);
  const VectorAdd<float> add;
  for (const int n : {16, 32, 1, 2, 3}) add(stream, 1, x, x, x, n);
  CHECK(count("cuModuleLoadData") == 3);
  add.warm(stream.device());
  CHECK(count("cuModuleLoadData") == 4);
  add(stream, 1, x.subspan(1), x, x, 1);
  add(stream, {2, 3, 70000}, x, x, x, 16);
  CHECK(count("cuModuleLoadData") == 4);
  CHECK(driver.launches.back().grid == std::array{70000U, 3U, 2U});
  CHECK(driver.launches.back().shared_bytes % 16 == 2);

  CHECK(add.dynamic().compile("sm_90", {x, x, x, 3}).vector == 4);
  CHECK(add.dynamic().compile("sm_90", {x.subspan(1), x.subspan(1), x, 3}).vector == 1);
}

TEST_CASE_FIXTURE(FakeGpu, "one kernel object serves several contexts, devices and threads") {
  const VectorAdd<float> add;
  const tg::Stream here;
  const tg::Stream other_gpu(tg::Device::cuda(1));
  CHECK(other_gpu.device().name() == "cuda:1");
  const auto x = here.alloc<float>(16);
  const auto y = other_gpu.alloc<float>(16);
  add(here, 1, x, x, x, 16);
  add(other_gpu, 1, y, y, y, 16);
  CHECK_ERROR(InvalidArgument, "a buffer of cuda:0 was given to a stream of cuda:1", add(other_gpu, 1, x, y, y, 16));
  CHECK_ERROR(InvalidArgument, "there is no cuda:2", tg::Device::cuda(2));

  std::jthread([&] {
    add(here, 1, x, x, x, 16);
    CUcontext left = context;
    cuCtxGetCurrent(&left);
    CHECK(left == nullptr);
    const tg::Stream primary;
    CHECK(primary.device() != here.device());
    CHECK(primary.device() == tg::Device::cuda());
    CHECK_ERROR(InvalidArgument, "in another context", add(primary, 1, x, x, x, 16));
  }).join();
  CHECK(driver.launches.size() == 3);
}

TEST_CASE_FIXTURE(FakeGpu, "a borrowed stream brings its context, and is neither waited for nor destroyed") {
  CUcontext theirs = fake::create_context(1);
  std::array<CUstream, 2> handles{};
  cuCtxPushCurrent(theirs);
  for (CUstream& handle : handles) cuStreamCreate(&handle, 0);
  cuCtxPopCurrent(&theirs);
  for (CUstream handle : handles) {
    const tg::Stream stream = tg::Stream::borrow(handle);
    CHECK(stream.device().index() == 1);
    VectorAdd<float>()(stream, 1, nullptr, nullptr, nullptr, 0);
    CHECK(driver.launches.back().stream == handle);
  }
  CHECK(count("cuStreamSynchronize") == 0);
  CHECK(tg::Stream::borrow(nullptr).device() == tg::Device::cuda());
  cuCtxPushCurrent(theirs);
  for (CUstream handle : handles) cuStreamDestroy(handle);
  cuCtxPopCurrent(&theirs);
}

TEST_CASE_FIXTURE(FakeGpu, "a tensor gets a map only if the copy engine can take it") {
  const tg::Stream stream;
  const auto x = stream.alloc<float>(100 * 48);
  const tg::Tensor whole(x, {100, 40}, {48, 1});
  CopyTiles<float>()(stream, 1, whole, whole);
  REQUIRE(driver.maps.size() == 2);
  CHECK(driver.maps[0].extents == std::array<std::uint64_t, 4>{40, 100, 1, 1});
  CHECK(driver.maps[0].pitches[0] == 48 * sizeof(float));
  CHECK(driver.maps[0].box == std::array{32U, 32U, 1U, 1U});
  CHECK(driver.maps[0].swizzle == CU_TENSOR_MAP_SWIZZLE_128B);
  CHECK(driver.maps[1].box[1] == 16);
  CopyTiles<float>()(stream, 1, {x, {7, 33}}, {x, {0, 32}});
  CHECK(driver.maps.size() == 2);
}

TEST_CASE_FIXTURE(FakeGpu, "a card newer than NVRTC gets PTX, and one too old an error") {
  const auto launch = [] { VectorAdd<float>()(tg::Stream(tg::Device::cuda()), 1, nullptr, nullptr, nullptr, 0); };
  SUBCASE("newer") {
    driver.architecture = 990;
    launch();
    const tg::Code code = VectorAdd<float>().dynamic().compile(tg::Device::cuda());
    CHECK(code.architecture.starts_with("compute_"));
    CHECK(code.binary.empty());
  }
  SUBCASE("older") {
    driver.architecture = 70;
    CHECK_ERROR(Unavailable, "sm_80 or later", launch());
  }
}
