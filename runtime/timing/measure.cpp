#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <tegula/error.hpp>
#include <tegula/timing.hpp>
#include <thread>
#include <vector>

#include "timing/probe_kernels.hpp"

namespace tegula {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kFlushBytes = std::size_t{256} << 20;
constexpr std::int64_t kFirstSpinCycles = 1 << 20;
constexpr std::int64_t kMostSpinCycles = 1 << 28;
constexpr Seconds kRest{0.1};
constexpr double kIdlePerBusy = 2;
constexpr std::size_t kFewestRuns = 3;

Buffer<std::uint8_t> flush_memory(const Stream& stream) {
  try {
    return stream.alloc<std::uint8_t>(kFlushBytes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
    return stream.alloc<std::uint8_t>(2 * stream.device().properties().l2_bytes);
  }
}

class Stopwatch {
 public:
  Stopwatch(const Stream& stream, const TimingOptions& options)
      : stream_(stream), options_(options), on_gpu_(stream.device().is_cuda()) {
    if (on_gpu_) detail::spin_kernel().prepare(stream.device(), {spin_cycles_});
    if (on_gpu_ && options.flush_l2) flush_ = flush_memory(stream);
    stream.sync();
    if (on_gpu_ && options.rest) std::this_thread::sleep_for(kRest);
  }

  // Nothing if the run has to be repeated.
  std::optional<Seconds> time(const std::function<void()>& work) {
    if (options_.reset) options_.reset();
    if (on_gpu_) return time_on_gpu(work);
    const Clock::time_point began = Clock::now();
    work();
    return Clock::now() - began;
  }

  bool host_keeps_ahead() const { return spin_cycles_ <= kMostSpinCycles; }

 private:
  std::optional<Seconds> time_on_gpu(const std::function<void()>& work) {
    // The spin holds the GPU back until the host has queued the whole run.
    if (host_keeps_ahead()) detail::spin_kernel().launch(stream_, 1, {spin_cycles_});
    if (!flush_.empty()) stream_.fill(flush_, 0);
    const Event start = stream_.record();
    work();
    const Event stop = stream_.record();
    const bool host_was_late = start.done();
    const Seconds elapsed(stop.seconds_since(start));
    // Back-to-back matrix work reaches the power limit, and its times drift.
    std::this_thread::sleep_for(kIdlePerBusy * elapsed);
    if (!host_was_late || !host_keeps_ahead()) return elapsed;
    spin_cycles_ *= 2;
    return std::nullopt;
  }

  const Stream& stream_;
  const TimingOptions& options_;
  bool on_gpu_;
  Buffer<std::uint8_t> flush_;
  std::int64_t spin_cycles_ = kFirstSpinCycles;
};

}  // namespace

Timing measure(const Stream& stream, const std::function<void()>& work, const TimingOptions& options) {
  if (options.runs < 1) throw Error(ErrorKind::InvalidArgument, "a timing needs at least 1 run.");
  if (stream.capturing()) {
    throw Error(ErrorKind::InvalidArgument, "nothing runs during a graph's capture. Time the graph's launch instead.");
  }
  if (stream.rehearsing()) throw Error(ErrorKind::InvalidArgument, "a rehearsal runs nothing. Time on a real stream.");
  Stopwatch stopwatch(stream, options);
  for (int i = 0; i < options.warm_ups; ++i) {
    if (options.reset) options.reset();
    work();
  }
  const Clock::time_point began = Clock::now();
  std::vector<double> samples;
  while (std::ssize(samples) < options.runs) {
    if (const std::optional<Seconds> sample = stopwatch.time(work)) samples.push_back(sample->count() * 1e6);
    if (samples.size() >= kFewestRuns && Clock::now() - began > Seconds(options.seconds)) break;
  }
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  return {.median = samples[count / 2],
          .fastest = samples.front(),
          .slowest = samples.back(),
          .spread = samples[3 * count / 4] - samples[count / 4],
          .runs = static_cast<int>(count),
          .includes_host = !stopwatch.host_keeps_ahead()};
}

}  // namespace tegula
