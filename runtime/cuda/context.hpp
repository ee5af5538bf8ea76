// One GPU within one CUDA context.
#pragma once
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cuda/driver.hpp"
#include "device/backend.hpp"

namespace tegula::detail {

class CudaQueue;
class CudaMemory;

class Context final : public Backend {
 public:
  /// With a null `adopted` it is the primary context, which is started at first use.
  Context(int gpu_index, CUdevice gpu, CUcontext adopted, unsigned long long adopted_id);
  ~Context() override;

  /// The object for a context of the caller's.
  static Context& of(CUcontext handle);

  CUcontext handle() {
    CUcontext known = handle_.load(std::memory_order_acquire);
    return known != nullptr ? known : start_primary();
  }
  /// False once the caller has destroyed or reset the context, or the driver has shut down, and in a forked child.
  [[nodiscard]] bool alive() const noexcept;
  [[nodiscard]] bool started() const { return handle_ != nullptr; }
  [[nodiscard]] int attribute(CUdevice_attribute which) const;

  const DeviceProperties& properties() override;
  std::shared_ptr<Queue> make_queue() override;
  int occupancy(const Function& function) override;
  void trim() override;
  void map_tensor(const Parameter& parameter, TensorArgument& tensor) override;

  const CUdevice device;
  const bool is_primary;
  const std::unique_ptr<CudaMemory> memory;

 private:
  CUcontext start_primary();
  void load(const Code& code, Function& function) override;
  bool idle() override;
  void unload(const Function& function) override;
  std::size_t dynamic_shared_allowance(const Code& code, const std::string& name);

  std::mutex mutex_;
  std::atomic<CUcontext> handle_;
  unsigned long long id_;  // Handles are reused; these are not.
  std::optional<DeviceProperties> properties_;
};

/// Makes a context the thread's current one for a scope, and then puts the caller's back.
class Current {
 public:
  explicit Current(Context& context) {
    CUcontext now = nullptr;
    TG_CUDA(cuCtxGetCurrent, &now);
    if (now != context.handle()) enter(context, now);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    if (pushed_) driver.cuCtxPopCurrent(&popped);
  }

 private:
  void enter(Context& context, CUcontext now);

  bool pushed_ = false;
};

/// Runs clean-up in the context if that still exists. A failure is dropped: a destructor has nobody to tell, and a
/// lost context is reported by the next call.
template <class CleanUp>
void clean_up(Context& context, CleanUp work) noexcept {
  if (!context.alive()) return;
  try {
    const Current current(context);
    const RelaxedCapture relaxed;
    work();
  } catch (const std::exception&) {
  }
}

}  // namespace tegula::detail
