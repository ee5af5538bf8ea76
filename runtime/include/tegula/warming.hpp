// Compiling ahead of the first launch, while the program does something else.
#pragma once
#include <memory>
#include <tegula/device.hpp>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/rehearsal.hpp>
#include <vector>

namespace tegula {

/// Compiles and loads kernels in parallel, on threads of its own. They may be launched meanwhile.
class [[nodiscard]] Warming {
 public:
  /// Calls `warm(device)` on each kernel.
  Warming(Device device, std::vector<DynamicKernel> kernels);
  /// Calls the rehearsal once, before it returns. Then prepares the variant of each launch that was noted, library
  /// calls included, in the order of their first launches.
  Warming(Device device, const Rehearsal& rehearsal);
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
