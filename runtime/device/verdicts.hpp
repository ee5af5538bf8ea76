// Faults that work finds after the call that queued it has returned.
#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tegula::detail {

class Verdict {
 public:
  Verdict() = default;
  Verdict(const Verdict&) = delete;
  Verdict& operator=(const Verdict&) = delete;
  virtual ~Verdict() = default;

  /// The message of a fault that has not been taken before, else nothing.
  virtual std::string take_fault() = 0;
};

using VerdictList = std::vector<std::shared_ptr<Verdict>>;

/// Those that a wait for a stream or an event has to hear.
class Verdicts {
 public:
  /// A lasting one is of a graph that the caller replays unseen, so every wait hears it.
  void add(const VerdictList& more, bool lasting = false);
  [[nodiscard]] bool empty() const { return !any_.load(std::memory_order_relaxed); }
  /// Taken before a wait, so as to leave out what is queued during it.
  [[nodiscard]] VerdictList due() const;
  /// Throws the first fault of `heard`, whose work has ended.
  void raise(const VerdictList& heard);
  void drop_pending() { forget(due()); }

 private:
  void forget(const VerdictList& heard);

  mutable std::mutex mutex_;
  std::atomic<bool> any_ = false;
  VerdictList pending_, lasting_;
};

/// Throws the first fault, and drops the rest, which may well follow from it.
void raise_first(const VerdictList& verdicts);

}  // namespace tegula::detail
