// Prints the microseconds that a warm process needs to compile an empty kernel
// with NVRTC, load it and run it.
#include <nvrtc.h>

#include <array>
#include <string>

#include "driver.h"

namespace {

constexpr int kSpecialisations = 5;

void check_nvrtc(nvrtcResult status) { require(status == NVRTC_SUCCESS, nvrtcGetErrorString(status)); }

std::string architecture_option(CUdevice device) {
  int major = 0;
  int minor = 0;
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  return "-arch=sm_" + std::to_string(major) + std::to_string(minor);
}

std::vector<char> compile_empty(const std::string& name, const std::string& architecture) {
  const std::string source = "extern \"C\" __global__ void " + name + "() {}";
  // Without --no-cache, NVRTC finds an earlier run's kernels in the driver's disk cache.
  const std::array options{architecture.c_str(), "--minimal", "--no-cache"};
  nvrtcProgram program{};
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "empty.cu", 0, nullptr, nullptr));
  check_nvrtc(nvrtcCompileProgram(program, options.size(), options.data()));
  std::size_t size = 0;
  check_nvrtc(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  check_nvrtc(nvrtcGetCUBIN(program, cubin.data()));
  check_nvrtc(nvrtcDestroyProgram(&program));
  return cubin;
}

void load_and_run(const std::vector<char>& cubin, const std::string& name) {
  CUmodule module{};
  CUfunction kernel{};
  check(cuModuleLoadData(&module, cubin.data()));
  check(cuModuleGetFunction(&kernel, module, name.c_str()));
  check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  check(cuCtxSynchronize());
}

}  // namespace

int main() {
  const std::string architecture = architecture_option(open_device());
  std::vector<double> samples;
  for (int i = 0; i <= kSpecialisations; ++i) {
    const std::string name = "empty" + std::to_string(i);
    const double elapsed = host_microseconds([&] { load_and_run(compile_empty(name, architecture), name); });
    if (i > 0) samples.push_back(elapsed);
  }
  std::printf("%f\n", median(samples));
}
