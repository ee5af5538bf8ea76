#include "check/captured.hpp"

#include <algorithm>
#include <mutex>

#include "base/format.hpp"
#include "check/report.hpp"

namespace tegula::detail {
namespace {

// Its state is managed memory, which the host can fill during a capture and read after any replay. A fault stays there
// through later replays, until it has been reported.
class CapturedLaunch final : public Verdict {
 public:
  CapturedLaunch(const LaunchToCheck& launch, const Regions& regions)
      : notes_(launch, regions),
        memory_(launch.stream.alloc_managed<std::byte>(sizeof(CheckedLaunch) +
                                                       regions.table.size() * sizeof(CheckedRegion))) {
    *state() = regions.launch;
    std::ranges::copy(regions.table, reinterpret_cast<CheckedRegion*>(state() + 1));
  }

  [[nodiscard]] CheckedLaunch* state() const { return static_cast<CheckedLaunch*>(memory_.region().address); }

  std::string take_fault() override {
    const std::lock_guard lock(mutex_);
    const CheckedLaunch outcome = *state();
    // A later replay may be halfway through its report.
    if (outcome.failed == kNoProgram || outcome.lock != 0 || outcome.report.finding.fault == Fault::kNone) return "";
    state()->report.finding.fault = Fault::kNone;
    state()->failed = kNoProgram;
    return describe_fault(notes_, outcome) + " It ran in a graph.";
  }

 private:
  LaunchNotes notes_;
  Buffer<std::byte> memory_;
  std::mutex mutex_;
};

}  // namespace

void* watch_captured(const LaunchToCheck& launch, const Regions& regions) {
  const auto captured = std::make_shared<CapturedLaunch>(launch, regions);
  launch.stream.queue().keep_verdict(captured);
  return captured->state();
}

}  // namespace tegula::detail
