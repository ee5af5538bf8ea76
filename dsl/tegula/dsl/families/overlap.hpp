// names: start_next_launch await_previous_launch
// Overlapping the end of one launch with the start of the next. Neither call does anything before sm_90, or on the CPU.
#pragma once

#include "../machine/launches.hpp"

namespace tegula {

/// Once every program has called this or ended, the stream's next launch may start, if it has the option `early_start`.
inline void start_next_launch() {
  if constexpr (!TG_PRODUCER) detail::release_launch();
}

/// A kernel with the option `early_start` waits here, and not before its first line, for the stream's earlier work.
/// Until then it may read only what that work does not write.
inline void await_previous_launch() {
  TG_MARK("await");
  detail::await_launch();
}

}  // namespace tegula
