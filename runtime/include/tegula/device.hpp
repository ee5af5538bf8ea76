// Where kernels run: the CPU, or a GPU within one CUDA context.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <tegula/detail/alias.hpp>
#include <vector>

namespace tegula {
namespace detail {
class Backend;
}

/// What does not apply to the CPU is 0 there.
struct DeviceProperties {
  std::string name;
  int architecture = 0;     ///< 90 for sm_90.
  int multiprocessors = 0;  ///< On the CPU, the threads that run programs.
  int threads_per_multiprocessor = 0;
  int programs_per_multiprocessor = 0;
  int registers_per_multiprocessor = 0;
  std::size_t shared_bytes_per_multiprocessor = 0;
  std::size_t shared_bytes_per_program = 0;
  std::size_t memory_bytes = 0;
  std::size_t l2_bytes = 0;
  int clock_khz = 0;
  int memory_clock_khz = 0;
  int memory_bus_bits = 0;
};

/// A handle that is free to copy and valid for the life of the process.
class Device {
 public:
  /// The default device: `TEGULA_DEVICE` if set, else the first usable GPU. It is the CPU only if there is no GPU.
  Device();
  explicit Device(detail::Backend& backend) noexcept : backend_(&backend) {}

  static Device cpu();
  /// In the calling thread's CUDA context if that is on this GPU, else in the GPU's primary context.
  static Device cuda(int index = 0);
  /// "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);
  /// 0 with no driver.
  static int cuda_count();
  /// Every GPU, then the CPU.
  static std::vector<Device> all();

  [[nodiscard]] bool is_cuda() const noexcept;
  [[nodiscard]] int index() const noexcept;
  /// "cpu" or "cuda:N".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const DeviceProperties& properties() const;
  /// Why Tegula cannot run kernels on this device, and what to do. Empty if it can.
  [[nodiscard]] std::string problem() const;
  /// Hands the memory of destroyed buffers back to the driver. Tegula otherwise keeps it for the next allocation.
  void trim() const;

  [[nodiscard]] detail::Backend& backend() const noexcept { return *backend_; }
  friend bool operator==(Device, Device) = default;

 private:
  detail::Backend* backend_;
};

/// The tools that Tegula found. One that is missing has an empty or zero value, and a `problem` that says what to do.
struct Toolchain {
  std::string tegula_version;
  int driver_version = 0;  ///< 13000 for CUDA 13.0.
  std::string driver_problem;
  int nvrtc_version = 0;
  std::string nvrtc_path;
  std::vector<int> nvrtc_architectures;
  std::string nvrtc_problem;
  std::string host_compiler;
  std::string host_compiler_problem;
  std::string nvrtc_reason;  ///< Why that NVRTC was chosen, and why any others will not do.
};

/// Loads the driver and NVRTC to ask them.
Toolchain toolchain();

}  // namespace tegula
