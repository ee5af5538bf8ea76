#include "device/backend.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "base/process.hpp"

namespace tegula::detail {
namespace {

// Unused variants that stay loaded, so that a kernel which is made anew at each call is not loaded anew.
constexpr std::size_t kSpareFunctions = 8;

}  // namespace

Queue& Backend::courier() {
  std::call_once(courier_made_, [this] { courier_ = make_queue(); });
  return *courier_;
}

void Queue::adopt(Allocation& memory) {
  if (!runs_work) return;
  if (!memory.home->runs_work) {
    fail(ErrorKind::InvalidArgument, "a buffer that was made in a rehearsal has no memory. Make it on a real stream.");
  }
  const Backend& owner = memory.home->backend;
  if (&owner != &backend) {
    fail(ErrorKind::InvalidArgument,
         "a buffer of {} was given to a stream of {}{}. Copy it there with a GPU's `stream.copy`.", owner.name(),
         backend.name(), owner.name() == backend.name() ? " in another context" : "");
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

bool Queue::lends_scratch() const { return keeping_ && runs_work && backend.target.kind == TargetKind::Gpu; }

std::shared_ptr<Allocation> Queue::lend_scratch(std::size_t bytes) {
  const std::lock_guard lock(kept_mutex_);
  constexpr long kOwnReferences = 2;  // Here and in `kept_`.
  for (auto each = lent_.lower_bound(bytes); each != lent_.end(); ++each) {
    if (each->second.use_count() == kOwnReferences) return each->second;
  }
  const std::size_t size = std::bit_ceil(bytes);
  return lent_.emplace(size, kept_.emplace_back(backend.courier().allocate(size, MemoryKind::Device)))->second;
}

std::shared_ptr<Recording> Queue::capture(const std::function<void()>& work) {
  if (capturing()) fail(ErrorKind::InvalidArgument, "the stream is already being captured. End that capture first.");
  const auto take_kept = [this] {
    const std::lock_guard lock(kept_mutex_);
    keeping_ = false;
    lent_.clear();
    graph_counters.reset();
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

std::shared_ptr<const Function> Backend::function(const std::string& key, const Instance& instance,
                                                  const std::function<std::shared_ptr<const Code>()>& obtain) {
  std::unique_lock lock(functions_mutex_);
  if (functions_.contains(key)) return lend(functions_.at(key));
  lock.unlock();  // Other kernels may be compiled meanwhile.
  const std::shared_ptr<const Code> code = obtain();
  lock.lock();
  if (functions_.contains(key)) return lend(functions_.at(key));
  unload_beyond(kSpareFunctions);
  Function& function = functions_[key].function;
  try {
    function.name = instance.name;
    function.parameters = code->parameters;
    function.threads = static_cast<unsigned>(code->threads);
    function.dynamic_shared_bytes = static_cast<unsigned>(code->dynamic_shared_bytes);
    function.runs_ahead = !code->plan.rings.empty();
    if (target.kind == TargetKind::Gpu) {
      // By the code's architecture and not the card's, since a bundle may hold older PTX.
      const Target compiled = Target::parse(code->architecture);
      function.uses_tensor_maps = compiled.architecture > 90 || code->architecture == "sm_90a";
      function.starts_early = instance.options.early_start && compiled.architecture >= 90;
      function.cluster = static_cast<unsigned>(instance.cluster_on(compiled));
    }
    load(*code, function);
  } catch (...) {
    functions_.erase(key);
    throw;
  }
  return lend(functions_.at(key));
}

// A GPU's code waits for the next load or trim: a destructor should not call the driver for it, which may wait.
std::shared_ptr<const Function> Backend::lend(Loaded& loaded) {
  ++loaded.users;
  loaded.last_lent = ++loans_;
  return {&loaded.function, [this, &loaded](const Function*) {
            if (--loaded.users != 0 || target.kind == TargetKind::Gpu || forked()) return;
            // Not a wait: this may be within a `dlclose`, which the lock's holder may be waiting for.
            if (const std::unique_lock lock(functions_mutex_, std::try_to_lock); lock) unload_beyond(kSpareFunctions);
          }};
}

void Backend::unload_unused() {
  const std::lock_guard lock(functions_mutex_);
  unload_beyond(0);
}

void Backend::unload_beyond(std::size_t spare) {
  std::vector<decltype(functions_)::iterator> unused;
  for (auto each = functions_.begin(); each != functions_.end(); ++each) {
    if (each->second.users == 0 && !each->second.function.pinned) unused.push_back(each);
  }
  if (unused.size() <= spare || !idle()) return;
  std::ranges::sort(unused, {}, [](auto each) { return each->second.last_lent; });
  unused.resize(unused.size() - spare);
  for (const auto each : unused) {
    unload(each->second.function);
    functions_.erase(each);
  }
}

std::string Backend::name() const { return target.kind == TargetKind::Gpu ? text_of("cuda:{}", index) : target.name(); }

}  // namespace tegula::detail
