#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "base/format.hpp"
#include "base/process.hpp"

namespace tegula::detail {
namespace {

constexpr int kOldestDriver = 12000;
// The oldest headers lack these, which are CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, _CONTAINED and _TENSOR_MEMORY_LEAK.
constexpr auto kNeedsNewerDriver = static_cast<CUresult>(36), kContained = static_cast<CUresult>(226),
               kTensorMemoryLeak = static_cast<CUresult>(721);

std::array<std::atomic<const Function*>, 8> recent_launches;
std::atomic<unsigned> launch_count = 0;
std::mutex reading_launches;
std::atomic<bool> no_gpu = false;

// The kernel's half of the driver. A container may be given this and not the library.
bool has_gpu_node() { return ::access("/dev/nvidiactl", F_OK) == 0; }

template <class... Parameters>
void bind(void* library, const char* name, CUresult (*&function)(Parameters...)) {
  function = reinterpret_cast<CUresult (*)(Parameters...)>(::dlsym(library, name));
  if (function == nullptr) function = [](Parameters...) { return kNeedsNewerDriver; };
}

std::string open_driver() {
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    // A library that was found is named by its whole path, and one that it lacks by its own name.
    const std::string reason = ::dlerror();
    no_gpu = reason.starts_with("libcuda.so.1: ") && !has_gpu_node();
    return text_of("{} ({}).\nInstall one, or use the CPU: TEGULA_DEVICE=cpu.",
                   no_gpu ? "there is no NVIDIA driver" : "no NVIDIA driver can be loaded", reason);
  }
#define TG_QUOTE(symbol) #symbol
#define TG_BIND(function) bind(library, TG_QUOTE(function), driver.function);
  TG_DRIVER_FUNCTIONS(TG_BIND)
#undef TG_BIND
#undef TG_QUOTE
  // Drivers before 12.8 have only the first version, with the same signature.
  if (::dlsym(library, "cuEventElapsedTime_v2") == nullptr)
    bind(library, "cuEventElapsedTime", driver.cuEventElapsedTime);
  return "";
}

std::string status_text(CUresult status) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (driver.cuGetErrorName(status, &name) != CUDA_SUCCESS ||
      driver.cuGetErrorString(status, &meaning) != CUDA_SUCCESS) {
    return text_of("CUDA error {}", static_cast<int>(status));
  }
  return text_of("{} ({})", meaning, name);
}

std::string start_driver() {
  CUresult status = driver.cuInit(0);
  no_gpu = status == CUDA_ERROR_NO_DEVICE || (status == CUDA_ERROR_STUB_LIBRARY && !has_gpu_node());
  if (no_gpu) {
    return "the NVIDIA driver sees no GPU.\nCheck nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU: "
           "TEGULA_DEVICE=cpu.";
  }
  if (status == CUDA_SUCCESS) status = driver.cuDriverGetVersion(&driver.version);
  if (status != CUDA_SUCCESS) {
    return text_of("the NVIDIA driver did not start: {}.\nCheck nvidia-smi, or use the CPU: TEGULA_DEVICE=cpu.",
                   status_text(status));
  }
  if (driver.version >= kOldestDriver) return "";
  return text_of(
      "the NVIDIA driver is for CUDA {}, and Tegula needs {} or later.\nUpdate the driver, or use the CPU: "
      "TEGULA_DEVICE=cpu.",
      version_text(driver.version), version_text(kOldestDriver));
}

// These come from work that ran earlier, and every later call in the context fails with them too.
bool ends_context(CUresult status) {
  static constexpr std::array kFatal = {CUDA_ERROR_ILLEGAL_ADDRESS,
                                        CUDA_ERROR_LAUNCH_TIMEOUT,
                                        CUDA_ERROR_ASSERT,
                                        CUDA_ERROR_HARDWARE_STACK_ERROR,
                                        CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                        CUDA_ERROR_MISALIGNED_ADDRESS,
                                        CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                        CUDA_ERROR_INVALID_PC,
                                        CUDA_ERROR_LAUNCH_FAILED,
                                        CUDA_ERROR_ECC_UNCORRECTABLE,
                                        kContained,
                                        kTensorMemoryLeak};
  return std::ranges::count(kFatal, status) != 0;
}

std::string recent_launch_names() {
  const std::lock_guard lock(reading_launches);
  std::vector<std::string> names;
  const unsigned newest = launch_count - 1;
  for (unsigned age = 0; age < recent_launches.size(); ++age) {
    const Function* const function = recent_launches[(newest - age) % recent_launches.size()];
    if (function != nullptr && std::ranges::count(names, function->name) == 0) names.push_back(function->name);
  }
  return names.empty() ? "none" : joined(names);
}

struct DriverState {
  std::mutex mutex;
  std::string missing = open_driver();
  std::atomic<bool> ready = false;
};

}  // namespace

Driver driver;

std::string driver_problem() {
  claim_process();
  auto& state = immortal<DriverState>();
  if (state.ready || !state.missing.empty()) return state.missing;
  const std::lock_guard lock(state.mutex);
  std::string problem = state.ready ? "" : start_driver();
  state.ready = problem.empty();
  return problem;
}

int installed_driver_version() {
  int version = 0;
  return immortal<DriverState>().missing.empty() && driver.cuDriverGetVersion(&version) == CUDA_SUCCESS ? version : 0;
}

bool driver_means_no_gpu() { return no_gpu; }

void fail_cuda(CUresult status, std::string_view call) {
  const std::string reason = status_text(status);
  if (ends_context(status)) {
    fail(ErrorKind::Fault,
         "earlier work failed on the GPU: {}.\nRecent launches, newest first: {}.\n"
         "The CUDA context is lost, and the process must restart to use this GPU. To find the kernel, run with "
         "TEGULA_SYNC=1; to find the line, with TEGULA_CHECK=1.",
         reason, recent_launch_names());
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(ErrorKind::OutOfMemory, "{} failed: {}. Destroy buffers that are not needed, then call Device::trim().", call,
         reason);
  }
  if (status == kNeedsNewerDriver) {
    fail(ErrorKind::Unavailable, "{} is missing from this driver, which is for CUDA {}. Update the driver to CUDA {}.",
         call, version_text(driver.version), version_text(CUDA_VERSION));
  }
  fail(ErrorKind::Launch, "{} failed: {}.", call, reason);
}

// Not an atomic increment: threads that race here lose a name, which is cheaper than making them wait.
void note_launch(const Function& function) noexcept {
  const unsigned count = launch_count.load(std::memory_order_relaxed);
  recent_launches[count % recent_launches.size()].store(&function, std::memory_order_release);
  launch_count.store(count + 1, std::memory_order_relaxed);
}

void forget_launches(const Function& function) {
  const std::lock_guard lock(reading_launches);
  for (std::atomic<const Function*>& recent : recent_launches) {
    const Function* expected = &function;
    recent.compare_exchange_strong(expected, nullptr);
  }
}

std::string version_text(int version) { return text_of("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace tegula::detail
