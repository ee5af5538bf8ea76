// For the cases that time the host.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <tegula/stream.hpp>
#include <vector>

namespace tegula::bench {

/// How often this thread has called `operator new`.
std::size_t allocations_so_far();

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

template <class Work>
double host_microseconds(Work work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count();
}

/// The host's time and allocations for a launch, from batches that start on an idle device.
class LaunchTimer {
 public:
  static constexpr int kBatches = 34;

  template <class Launch>
  void time_batch(const Stream& stream, Launch launch) {
    stream.sync();
    const std::size_t before = allocations_so_far();
    const double elapsed = host_microseconds([&] {
      for (int i = 0; i < kLaunchesPerBatch; ++i) launch();
    });
    if (++batches_ <= kWarmUps) return;
    allocations_ += allocations_so_far() - before;
    samples_.push_back(elapsed / kLaunchesPerBatch);
  }

  double microseconds() const { return median(samples_); }
  double allocations() const {
    return static_cast<double>(allocations_) / static_cast<double>(samples_.size()) / kLaunchesPerBatch;
  }

 private:
  static constexpr int kWarmUps = 3;
  static constexpr int kLaunchesPerBatch = 200;

  int batches_ = 0;
  std::size_t allocations_ = 0;
  std::vector<double> samples_;
};

/// What `tegula bench --first-result` does: a checked add on the default device, and a line to say so.
void produce_first_result();

}  // namespace tegula::bench
