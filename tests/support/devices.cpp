#include "support/devices.hpp"

#include <algorithm>
#include <cstdio>

#include "base/files.hpp"
#include "base/format.hpp"
#include "device/backend.hpp"

namespace tegula::test {
namespace {

int gpu_skips = 0;
int nvrtc_skips = 0;

bool allowed(std::string_view name) {
  const std::string list = detail::environment("TEGULA_TEST_DEVICES");
  return list.empty() || std::ranges::count(detail::split_text(list, ','), name) != 0;
}

}  // namespace

Device simulator(int architecture) {
  return Device(detail::host_backend({detail::TargetKind::Simulator, architecture}));
}

std::vector<Device> every_device(Simulators simulators) {
  std::vector<Device> devices;
  if (allowed("cpu")) devices.push_back(Device::cpu());
  if (allowed("sim90") && simulators != Simulators::Absent) devices.push_back(simulator(90));
  if (allowed("sim80") && simulators == Simulators::HopperAndAmpere) devices.push_back(simulator(80));
  for (const Device gpu : gpu_if_any()) devices.push_back(gpu);
  return devices;
}

std::vector<Device> gpu_if_any() {
  if (allowed("cuda") && Device::cuda_count() > 0) return {Device::cuda()};
  // A run that asks for the GPU by name must not pass without one.
  if (detail::environment("TEGULA_TEST_DEVICES").find("cuda") != std::string::npos) return {Device::cuda()};
  ++gpu_skips;
  return {};
}

bool has_nvrtc() {
  static const bool found = toolchain().nvrtc_version != 0;
  if (!found) ++nvrtc_skips;
  return found;
}

void report_skips() {
  if (gpu_skips != 0) std::printf("[tegula] SKIPPED on the GPU: %d checks had none to run on\n", gpu_skips);
  if (nvrtc_skips != 0) std::printf("[tegula] SKIPPED: %d checks need NVRTC, which was not found\n", nvrtc_skips);
}

}  // namespace tegula::test
