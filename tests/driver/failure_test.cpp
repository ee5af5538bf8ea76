#include <deque>
#include <optional>

#include "fixture.hpp"
#include "runtime/child.hpp"
#include "runtime/kernels/add.tg.hpp"
#include "runtime/kernels/tensors.tg.hpp"

using namespace tegula::test;

namespace {

// Much of the API. What it makes is kept, so that a failure never falls in a destructor, which could not report it.
struct Workload {
  void run() {
    const tg::Stream& stream = streams.emplace_back(tg::Device::cuda());
    const tg::Stream& other = streams.emplace_back(tg::Device::cuda());
    static_cast<void>(stream.device().properties());
    const auto& x = buffers.emplace_back(stream.alloc<float>(64));
    const auto& pinned = buffers.emplace_back(stream.alloc_pinned<float>(64));
    const auto& managed = buffers.emplace_back(stream.alloc_managed<float>(64));
    stream.upload(x, std::vector<float>(64, 1));
    stream.prefetch(managed, stream.device());
    stream.advise(managed, tg::Advice::ReadMostly);
    VectorAdd<float>()(other, 1, x, x, managed, 64);
    CopyTiles<float>()(other, 1, {x, {2, 32}}, {managed, {2, 32}});
    stream.wait(events.emplace_back(other.record()));
    stream.fill(x, 2.5F);
    graph = tg::Graph::capture(stream, [&] { stream.copy(pinned, x); });
    graph->replay(stream);
    stream.device().trim();
    CHECK(stream.download(x) == std::vector<float>(64, 2.5F));
  }

  std::deque<tg::Stream> streams;
  std::deque<tg::Buffer<float>> buffers;
  std::vector<tg::Event> events;
  std::optional<tg::Graph> graph;
};

}  // namespace

TEST_CASE("whichever driver call fails, it is one error, nothing leaks, and the next call works") {
  int errors = 0;
  for (long call = 0;; ++call) {
    CAPTURE(call);
    const FakeGpu gpu;
    Workload failing;
    gpu.driver.fail_after = call;
    try {
      failing.run();
    } catch (const tg::Error& error) {
      CHECK_MESSAGE(has(error.what(), "a fake failure"), std::string(error.what()));
      ++errors;
    }
    if (std::exchange(gpu.driver.fail_after, -1) >= 0) break;
    Workload().run();
    CHECK(gpu.driver.live.modules == gpu.before.modules + 2);
  }
  CHECK(errors > 60);
}

TEST_CASE_FIXTURE(FakeGpu, "a refused launch and a later fault are told apart") {
  const tg::Stream stream;
  const auto launch = [&] { VectorAdd<float>()(stream, 1, nullptr, nullptr, nullptr, 0); };
  driver.fail_call = "cuLaunchKernel";
  driver.failure = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  CHECK_ERROR(Launch, "the launch of vector_add<float, BLOCK=1024> failed", launch());
  launch();
  driver.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  CHECK_ERROR(Fault, "newest first: vector_add<float, BLOCK=1024>", stream.sync());
  CHECK_ERROR(Fault, "context is lost", launch());
  CHECK_ERROR(Fault, "TEGULA_SYNC=1", launch());
}

TEST_CASE_FIXTURE(FakeGpu, "out of memory gives the need and what is free") {
  const tg::Stream stream;
  driver.memory_left = 1 << 20;
  CHECK_ERROR(OutOfMemory, "4 MiB on cuda:0, which has 1 MiB free of 16 GiB", stream.alloc<float>(1 << 20));
  CHECK(stream.alloc<float>(1 << 10).size() == 1 << 10);
}

TEST_CASE_FIXTURE(FakeGpu, "code that the driver is too old for gives both versions") {
  driver.fail_call = "cuModuleLoadData";
  driver.failure = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  const std::string text = error_of(tg::ErrorKind::Unavailable, [] { VectorAdd<float>().warm(tg::Device::cuda()); });
  const int nvrtc = tg::toolchain().nvrtc_version;
  CHECK(has(text, "is for CUDA 13.0"));
  CHECK(has(text, "NVRTC " + std::to_string(nvrtc / 1000) + "." + std::to_string(nvrtc % 1000 / 10)));
  CHECK(has(text, "Update the driver"));
}

TEST_CASE_FIXTURE(FakeGpu, "a kernel that needs too much shared memory gives need, limit and remedy") {
  const auto source = tg::Source::string("void big(float*) { asm volatile(\"// tg.scratch 262144\"); }");
  CHECK_ERROR(Launch,
              "big needs 256 KiB of shared memory; this NVIDIA H100 80GB HBM3 allows 227 KiB.\nUse a smaller tile",
              tg::DynamicKernel(source, "big").prepare(tg::Device::cuda()));
}

CHILD_CASE("faults") {
  const FakeGpu gpu;
  const tg::Stream stream;
  gpu.driver.fail_call = "cuStreamSynchronize";
  gpu.driver.failure = CUDA_ERROR_ILLEGAL_ADDRESS;
  CHECK_ERROR(Fault, "vector_add<float, BLOCK=1024> failed",
              VectorAdd<float>()(stream, 1, nullptr, nullptr, nullptr, 0));
  tg::Graph::capture(stream, [&] { VectorAdd<float>()(stream, 1, nullptr, nullptr, nullptr, 0); });
}

TEST_CASE("TEGULA_SYNC names the kernel that faulted, and leaves a capture alone") {
  run_child("faults", {"TEGULA_SYNC=1"});
}

CHILD_CASE("has an unusable driver") {
  fake::Control& driver = fake::control();
  driver.fail_call = "cuInit";
  driver.keeps_failing = true;
  driver.failure = CUDA_ERROR_NO_DEVICE;
  CHECK_ERROR(Unavailable, "sees no GPU", tg::Device::cuda());
  CHECK(tg::Device() == tg::Device::cpu());
  driver.failure = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  CHECK_ERROR(Unavailable, "the NVIDIA driver did not start", tg::Stream());
  driver.fail_call.clear();
  driver.version = 11080;
  CHECK_ERROR(Unavailable, "is for CUDA 11.8, and Tegula needs 12.0 or later", tg::Device::cuda());
  CHECK_ERROR(Unavailable, "TEGULA_DEVICE=cpu", tg::Stream());
  driver.version = 13000;
  CHECK(tg::Device().is_cuda());
}

TEST_CASE("a broken or an old driver is an error, and the default device is the CPU only if there is no GPU") {
  run_child("has an unusable driver", {"TEGULA_DEVICE="});
}
