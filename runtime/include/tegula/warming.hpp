// Compiling ahead of the first launch, while the program does something else.
#pragma once
#include <memory>
#include <tegula/device.hpp>
#include <tegula/dynamic_kernel.hpp>
#include <vector>

namespace tegula {

/// Calls `warm(device)` on each kernel, on threads of its own. The kernels may be launched meanwhile.
class [[nodiscard]] Warming {
 public:
  Warming(Device device, std::vector<DynamicKernel> kernels);
  Warming(Warming&& other) noexcept;
  Warming& operator=(Warming&& other) noexcept;
  Warming(const Warming&) = delete;
  Warming& operator=(const Warming&) = delete;
  /// Waits for the kernels that have begun, and drops the rest.
  ~Warming();

  [[nodiscard]] bool done() const;
  /// Waits for all, then throws the first failure, once. One kernel's failure does not stop the others.
  void wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tegula
