// The least Driver API code that runs a kernel.
#pragma once

#include <cuda.h>

#include <array>

#include "common.h"

inline void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "unknown CUDA driver error";
  const char* known = nullptr;
  if (cuGetErrorString(status, &known) == CUDA_SUCCESS) text = known;
  require(false, text);
}

inline CUdevice open_device() {
  CUdevice device{};
  CUcontext context{};
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  return device;
}

// The kernel of add.cu with its operands. The process's exit frees them.
class SmallAdd {
 public:
  explicit SmallAdd(const char* cubin_path) {
    CUmodule module{};
    check(cuModuleLoad(&module, cubin_path));
    check(cuModuleGetFunction(&kernel_, module, "add"));
    for (int i = 0; i < kCount; ++i) input_[i] = static_cast<float>(i + 1);
    for (CUdeviceptr* buffer : {&a_, &b_, &out_}) {
      check(cuMemAlloc(buffer, sizeof input_));
      check(cuMemcpyHtoD(*buffer, input_.data(), sizeof input_));
    }
  }

  void launch() {
    int count = kCount;
    std::array<void*, 4> arguments{&a_, &b_, &out_, &count};
    check(cuLaunchKernel(kernel_, kCount / kThreads, 1, 1, kThreads, 1, 1, 0, nullptr, arguments.data(), nullptr));
  }

  void verify() const {
    std::array<float, kCount> sums{};
    check(cuMemcpyDtoH(sums.data(), out_, sizeof sums));
    for (int i = 0; i < kCount; ++i) require(sums[i] == 2 * input_[i], "wrong sum");
  }

 private:
  static constexpr int kCount = 1024;
  static constexpr int kThreads = 256;
  std::array<float, kCount> input_{};
  CUfunction kernel_{};
  CUdeviceptr a_{}, b_{}, out_{};
};
