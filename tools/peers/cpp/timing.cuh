// The method of timing.py, in C++.
#pragma once

#include <thread>

#include "device_array.cuh"

constexpr std::size_t kFlushBytes = std::size_t{256} << 20;
constexpr long long kSpinCycles = 1 << 20;
constexpr long long kMaxSpinCycles = 1 << 28;
constexpr std::chrono::milliseconds kRest{100};
constexpr float kIdlePerBusy = 2;

static __global__ void spin(long long cycles) {
  const long long began = clock64();
  while (clock64() - began < cycles) {
  }
}

// Median GPU time of `run` from a flushed L2, free of host launch gaps.
template <class Run>
double device_microseconds(Run run) {
  const DeviceArray<char> flush(kFlushBytes);
  cudaEvent_t start{};
  cudaEvent_t stop{};
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaDeviceSynchronize());
  std::this_thread::sleep_for(kRest);
  for (int i = 0; i < kWarmUps; ++i) run();
  std::vector<double> samples;
  long long spin_cycles = kSpinCycles;
  while (spin_cycles <= kMaxSpinCycles && samples.size() < kRuns) {
    // The spin holds the GPU back until the host has queued the whole run.
    spin<<<1, 1>>>(spin_cycles);
    check(cudaGetLastError());
    check(cudaMemsetAsync(flush.get(), 0, flush.bytes()));
    check(cudaEventRecord(start));
    run();
    check(cudaEventRecord(stop));
    const bool host_was_late = cudaEventQuery(start) == cudaSuccess;
    cudaGetLastError();  // "Not ready" is the usual answer, and no fault.
    check(cudaEventSynchronize(stop));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    // Back-to-back matrix work reaches the power limit, and its times drift.
    std::this_thread::sleep_for(std::chrono::duration<float, std::milli>(kIdlePerBusy * milliseconds));
    if (host_was_late) {
      spin_cycles *= 2;
    } else {
      samples.push_back(milliseconds * 1e3);
    }
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  require(samples.size() == kRuns, "the host could not queue the work ahead of the GPU");
  return median(samples);
}
