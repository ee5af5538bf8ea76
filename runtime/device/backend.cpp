#include "device/backend.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// By the code's architecture and not the card's, since a bundle may hold older PTX.
bool can_await_earlier_work(const Code& code) {
  std::string_view number = std::string_view(code.architecture).substr(code.architecture.find('_') + 1);
  return take_number(number) >= 90;
}

}  // namespace

void Queue::adopt(Allocation& memory) {
  const Backend& owner = memory.home->backend;
  if (&owner != &backend) {
    fail(ErrorKind::InvalidArgument, "a buffer of {} was given to a stream of {}{}. Download it, and upload it there.",
         owner.name(), backend.name(), owner.name() == backend.name() ? " in another context" : "");
  }
  if (memory.home.get() != this) share(memory);
  if (!keeping_ || memory.in_graph) return;
  const std::lock_guard lock(kept_mutex_);
  const auto shared = memory.shared_from_this();
  if (std::ranges::count(kept_, shared) == 0) kept_.push_back(shared);
}

void Queue::keep_verdict(const std::shared_ptr<Verdict>& verdict) {
  if (!keeping_) return verdicts.add({verdict}, true);
  const std::lock_guard lock(kept_mutex_);
  kept_verdicts_.push_back(verdict);
}

std::shared_ptr<Recording> Queue::capture(const std::function<void()>& work) {
  if (capturing()) fail(ErrorKind::InvalidArgument, "the stream is already being captured. End that capture first.");
  const auto take_kept = [this] {
    const std::lock_guard lock(kept_mutex_);
    keeping_ = false;
    return std::pair(std::exchange(kept_, {}), std::exchange(kept_verdicts_, {}));
  };
  begin_capture();
  keeping_ = true;
  try {
    work();
    std::shared_ptr<Recording> recording = end_capture();
    std::tie(recording->buffers, recording->verdicts) = take_kept();
    return recording;
  } catch (...) {
    const auto kept = take_kept();
    try {
      if (capturing()) end_capture();
    } catch (const Error&) {  // The first failure is the one to report.
    }
    throw;
  }
}

const Function& Backend::function(const std::string& key, const std::string& name, bool early_start,
                                  const std::function<std::shared_ptr<const Code>()>& obtain) {
  std::unique_lock lock(functions_mutex_);
  if (!functions_.contains(key)) {
    lock.unlock();  // Other kernels may be compiled meanwhile.
    const std::shared_ptr<const Code> code = obtain();
    lock.lock();
    if (!functions_.contains(key)) {
      void* const handle = load(*code, name);
      functions_[key] = {name,
                         code->parameters,
                         static_cast<unsigned>(code->threads),
                         static_cast<unsigned>(code->dynamic_shared_bytes),
                         handle,
                         code->architecture == "sm_90a",
                         early_start && can_await_earlier_work(*code)};
    }
  }
  return functions_[key];
}

std::string Backend::name() const { return target.kind == TargetKind::Gpu ? text_of("cuda:{}", index) : target.name(); }

}  // namespace tegula::detail
