// A pipeline calls its source ahead of the loop, so what the loop changes must not change the source's answer.
#pragma once

#include "values.hpp"

namespace tegula::detail {

/// Asks for each step's fetches twice: before the step that precedes it, and after.
class SourceWatch {
 public:
  /// first_addresses(k) mixes the addresses at which step k's fetches start.
  template <class F>
  void at_step(int step, int steps, const F& first_addresses) {
    Finding finding;
    if (step > 0 && first_addresses(step) != foreseen_) finding.fault = Fault::kChangingSource;
    if (thread() != 0) finding.fault = Fault::kNone;
    finding.left = step;
    settle(finding, Dims{}, this_program.fetch.file != nullptr ? this_program.fetch : Site::here());
    if (step + 1 < steps) foreseen_ = first_addresses(step + 1);
  }

  template <class... P>
  static uint64_t mixed(const P&... addresses) {
    uint64_t all = 0;
    ((all = all * 0x9e3779b97f4a7c15 + reinterpret_cast<uint64_t>(view_of<ShapeOf<P>, layout_of<P>()>(addresses)(0))),
     ...);
    return all;
  }

 private:
  uint64_t foreseen_ = 0;
};

}  // namespace tegula::detail
