// The CUDA driver, opened at first use so that one binary starts on any machine.
#pragma once
#include <cuda.h>

#include <string>
#include <string_view>

#include "device/backend.hpp"

// cuda.h renames some of these by macro, in the members and in the symbols alike, so signatures always match.
// clang-format off
#define TG_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetCount) \
  X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
  X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxGetState) X(cuCtxGetCurrent) X(cuCtxSetCurrent) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuModuleLoadData) X(cuModuleUnload) \
  X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernel) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuTensorMapEncodeTiled) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamQuery) \
  X(cuStreamWaitEvent) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuThreadExchangeStreamCaptureMode) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphDestroy) \
  X(cuGraphExecDestroy) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
  X(cuEventElapsedTime) X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute) X(cuMemPoolTrimTo) \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFree) \
  X(cuMemFreeHost) X(cuMemGetInfo) X(cuMemPrefetchAsync_v2) X(cuMemAdvise_v2) X(cuMemcpyAsync) X(cuMemcpy2DAsync) \
  X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async) X(cuLaunchKernelEx) X(cuDeviceCanAccessPeer) \
  X(cuMemPoolSetAccess)
// clang-format on

/// Calls the driver, and throws if it fails.
#define TG_CUDA(function, ...) ::tegula::detail::check_cuda(::tegula::detail::driver.function(__VA_ARGS__), #function)

namespace tegula::detail {

struct Driver {
#define TG_MEMBER(function) decltype(&::function) function;  // NOLINT(bugprone-macro-parentheses)
  TG_DRIVER_FUNCTIONS(TG_MEMBER)
#undef TG_MEMBER
  int version;
};

/// Filled in by `driver_problem`.
extern Driver driver;

/// Opens and starts the driver. Empty if it is ready, else why not and what to do.
std::string driver_problem();
/// Without starting the driver. 0 if there is none.
int installed_driver_version();
/// Whether the last problem is only that there is no GPU to use.
bool driver_means_no_gpu();

[[noreturn]] void fail_cuda(CUresult status, std::string_view call);

inline void check_cuda(CUresult status, std::string_view call) {
  if (status != CUDA_SUCCESS) fail_cuda(status, call);
}

/// For a later fault to name.
void note_launch(const Function& function) noexcept;
/// Before the function is destroyed.
void forget_launches(const Function& function);

/// "13.0" for 13000.
std::string version_text(int version);

inline CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// While it lives, this thread's calls cannot spoil a capture, wherever that is going on.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept : exchanged_(driver.cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS) {}
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (exchanged_) driver.cuThreadExchangeStreamCaptureMode(&mode_);
  }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

}  // namespace tegula::detail
