#include <algorithm>
#include <tegula/timing.hpp>

#include "launch/specialisation.hpp"
#include "timing/probe_kernels.hpp"

namespace tegula {

double measure_bandwidth(const Stream& stream) {
  const Device device = stream.device();
  const std::size_t most_bytes = std::size_t{device.is_cuda() ? 1024U : 128U} << 20;
  const std::size_t memory_bytes = device.properties().memory_bytes;
  const std::size_t programs =
      (memory_bytes > 0 ? std::min(most_bytes, memory_bytes / 16) : most_bytes) / sizeof(float) / detail::kCopyBlock;
  const auto from = stream.alloc<float>(programs * detail::kCopyBlock);
  const auto to = stream.alloc<float>(from.size());
  stream.fill(from, 1);
  const auto copy = [&] {
    if (device.is_cuda()) return stream.copy(to, from);
    detail::copy_kernel().launch(stream, programs, {from, to});  // on all the CPU's cores
  };
  return 2e-3 * static_cast<double>(from.size_bytes()) / measure(stream, copy, {.runs = 7, .warm_ups = 1}).fastest;
}

double measure_arithmetic(const Stream& stream, Arithmetic kind) {
  const Device device = stream.device();
  const DeviceProperties& properties = device.properties();
  const detail::ArithmeticProbe probe = detail::arithmetic_probe(kind, properties.architecture);
  probe.kernel.specialisation().is_chosen_by_card = true;
  const int programs = 48 * properties.multiprocessors;  // whole waves at any occupancy that the probes have
  const int rounds = kind == Arithmetic::Tensor && device.is_cuda() ? 32 : 512;
  const auto out = stream.alloc<double>(programs);
  const auto run = [&] { probe.kernel.launch(stream, programs, {out, rounds}); };
  const Timing timing = measure(stream, run, {.runs = 7, .warm_ups = 1, .flush_l2 = false});
  return 1e-6 * probe.flops_per_round * rounds * programs / timing.fastest;
}

}  // namespace tegula
