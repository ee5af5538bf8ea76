// How long work takes on a device, and how fast that device can be.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <functional>
#include <tegula/stream.hpp>

namespace tegula {

struct TimingOptions {
  int runs = 31;
  int warm_ups = 3;
  double seconds = 5;    ///< Slow work stops after this long, once it has 3 runs.
  bool flush_l2 = true;  ///< Each run starts with none of its data in the GPU's L2.
  bool rest = true;      ///< The GPU idles for 0.1 s first, so that earlier work's power draw does not slow this.
  /// Queued before each run and not timed: for putting back what the work changes.
  std::function<void()> reset = {};
};

/// In microseconds.
struct Timing {
  double median = 0;
  double fastest = 0;
  double slowest = 0;
  double spread = 0;  ///< The range of the middle half of the runs.
  int runs = 0;
  /// The work waits for the stream, as checked mode does, so the GPU's times hold the host's gaps.
  bool includes_host = false;
};

/// Times what `work` queues on `stream`: by events on a GPU, else by the host's clock.
Timing measure(const Stream& stream, const std::function<void()>& work, const TimingOptions& options = {});

/// The GB/s, read and written together, of a copy that is larger than the device's caches.
double measure_bandwidth(const Stream& stream);

enum class Arithmetic {
  Float,
  Double,
  Tensor,  ///< 16-bit matrix instructions; on the CPU and before sm_80, as `Float`.
};

/// The TFLOP/s of a loop of multiply-adds that touches no memory.
double measure_arithmetic(const Stream& stream, Arithmetic kind);

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
