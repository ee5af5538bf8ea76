#include <chrono>
#include <string>
#include <tegula/tegula.hpp>
#include <tegula/timing.hpp>
#include <thread>

#include "support/devices.hpp"
#include "timing/probe_kernels.hpp"

namespace tegula {
namespace {

TEST_CASE("each run follows a reset, and the statistics are in order") {
  for (const Device device : test::every_device(test::Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto buffer = stream.alloc<float>(1 << 16);
    std::string calls;
    const auto work = [&] {
      calls += 'w';
      stream.fill(buffer, 1);
    };
    const Timing timing =
        measure(stream, work, {.runs = 5, .warm_ups = 2, .rest = false, .reset = [&] { calls += 'r'; }});
    CHECK(calls.starts_with("rwrwrwrwrwrwrw"));
    CHECK(timing.runs == 5);
    CHECK(timing.fastest > 0);
    CHECK(timing.fastest <= timing.median);
    CHECK(timing.median <= timing.slowest);
    CHECK(timing.spread <= timing.slowest - timing.fastest);
    CHECK_FALSE(timing.includes_host);
  }
}

TEST_CASE("slow work stops at the limit with three runs, in microseconds") {
  const Stream stream(Device::cpu());
  const auto work = [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
  const Timing timing = measure(stream, work, {.runs = 1000, .seconds = 0.001});
  CHECK(timing.runs == 3);
  CHECK(timing.fastest >= 2000);
  CHECK_THROWS_AS(measure(stream, work, {.runs = 0}), Error);
}

TEST_CASE("work that waits for the GPU is timed, and marked") {
  for (const Device device : test::gpu_if_any()) {
    const Stream stream(device);
    CHECK(measure(stream, [&] { stream.sync(); }, {.runs = 3, .rest = false}).includes_host);
  }
}

TEST_CASE("a GPU's measured ceilings lie under those of its specification") {
  for (const Device device : test::gpu_if_any()) {
    const Stream stream(device);
    const DeviceProperties& card = device.properties();
    const double bandwidth = measure_bandwidth(stream);
    const double floats = measure_arithmetic(stream, Arithmetic::Float);
    const double tensors = measure_arithmetic(stream, Arithmetic::Tensor);
    MESSAGE(bandwidth, " GB/s; TFLOP/s: float ", floats, ", tensor ", tensors);
    // A probe that the compiler had shortened would beat these.
    const double multiprocessor_teracycles = 1e-9 * card.clock_khz * card.multiprocessors;
    CHECK(bandwidth < 1.1 * 2e-6 * card.memory_clock_khz * card.memory_bus_bits / 8);
    CHECK(floats < 1.2 * 256 * multiprocessor_teracycles);
    CHECK(tensors < 1.2 * 4096 * multiprocessor_teracycles);
  }
}

TEST_CASE("the probes compile for each kind of GPU, with nothing that would slow them") {
  if (!test::has_nvrtc()) return;
  CHECK(detail::spin_kernel().compile("sm_90").ptx.find("%clock64") != std::string::npos);
  for (const int architecture : {80, 90}) {
    for (const Arithmetic kind : {Arithmetic::Float, Arithmetic::Tensor}) {
      const Code code =
          detail::arithmetic_probe(kind, architecture).kernel.compile("sm_" + std::to_string(architecture));
      CAPTURE(code.log);
      CHECK(code.stack_bytes == 0);
      CHECK(code.log.find("(C75") == std::string::npos);
    }
  }
}

}  // namespace
}  // namespace tegula
