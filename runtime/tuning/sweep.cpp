#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <tegula/sweep.hpp>
#include <thread>

#include "base/format.hpp"
#include "base/process.hpp"
#include "tuning/candidates.hpp"
#include "tuning/outputs.hpp"

namespace tegula {
namespace {

constexpr int kHeatRuns = 7;
constexpr std::size_t kFinalists = 3;
constexpr int kMostCompileThreads = 16;

class Sweeper {
 public:
  Sweeper(const Stream& stream, const std::vector<DynamicKernel>& candidates, const GridOf& grid_of,
          Arguments arguments, const SweepOptions& options)
      : stream_(stream), candidates_(candidates), grid_of_(grid_of), arguments_(arguments), options_(options) {
    for (const DynamicKernel& candidate : candidates) trials_.emplace_back().label = detail::label_of(candidate);
  }

  Sweep run() {
    compile_all();
    const DynamicKernel& first = candidates_[remaining().front()];
    detail::Outputs outputs(stream_, first.parameters(stream_.device(), arguments_), arguments_, options_);
    try {
      const std::size_t winner = race(outputs);
      outputs.restore();
      return {std::move(trials_), winner};
    } catch (...) {
      try {
        outputs.restore();
      } catch (const Error&) {  // The context is lost, which the first error says.
      }
      throw;
    }
  }

 private:
  void compile_all() {
    const Device device = stream_.device();
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::size_t done = 0;
    std::exception_ptr failure;
    const auto compile = [&] {
      try {
        for (std::size_t i = next++; i < candidates_.size(); i = next++) {
          attempt(i, [&] { candidates_[i].prepare(device, arguments_); });
          const std::scoped_lock lock(mutex);
          tell("compiling", ++done, candidates_.size());
        }
      } catch (...) {
        const std::scoped_lock lock(mutex);
        failure = std::current_exception();
        next = candidates_.size();
      }
    };
    const std::size_t threads =
        options_.compile_threads > 0
            ? static_cast<std::size_t>(options_.compile_threads)
            : static_cast<std::size_t>(std::min(detail::processor_count(), kMostCompileThreads));
    tell("compiling", 0, candidates_.size());
    {
      std::vector<std::jthread> pool;
      while (pool.size() + 1 < std::min(threads, candidates_.size())) pool.emplace_back(compile);
      compile();
    }
    if (failure) std::rethrow_exception(failure);
  }

  std::size_t race(detail::Outputs& outputs) {
    TimingOptions full = options_.timing;
    full.reset = [&] { reset(outputs); };
    TimingOptions heat = full;
    if (!options_.exhaustive) {
      heat.runs = std::min(heat.runs, kHeatRuns);
      heat.warm_ups = std::min(heat.warm_ups, 1);
    }
    std::vector<std::size_t> field = remaining();
    std::size_t done = 0;
    for (const std::size_t i : field) {
      tell("timing", done++, field.size());
      attempt(i, [&] {
        if (!options_.verify || agrees(i, outputs)) time(i, heat);
      });
    }
    tell("timing", done, field.size());

    const auto faster = [&](std::size_t a, std::size_t b) {
      return trials_[a].timing.median < trials_[b].timing.median;
    };
    field = remaining();
    std::stable_sort(field.begin(), field.end(), faster);
    if (options_.exhaustive || field.size() == 1) return field.front();
    field.resize(std::min(field.size(), kFinalists));
    for (const std::size_t i : field) time(i, full);
    return *std::min_element(field.begin(), field.end(), faster);
  }

  bool agrees(std::size_t i, detail::Outputs& outputs) {
    reset(outputs);
    candidates_[i].launch(stream_, grid_of_(i), arguments_);
    if (!reference_) reference_ = i;
    const auto approximates = [&](std::size_t k) {
      return candidates_[k].options().fast_math || candidates_[k].options().tf32;
    };
    const std::optional<std::string> difference = outputs.compare(approximates(i) || approximates(*reference_));
    if (difference) {
      trials_[i].outcome = Trial::Outcome::Wrong;
      trials_[i].reason = detail::text_of("{} as with {}", *difference, trials_[*reference_].label);
    }
    return !difference;
  }

  void time(std::size_t i, const TimingOptions& timing) {
    const Grid grid = grid_of_(i);
    trials_[i].timing = measure(
        stream_, [&] { candidates_[i].launch(stream_, grid, arguments_); }, timing);
  }

  void reset(const detail::Outputs& outputs) const {
    outputs.restore();
    if (options_.timing.reset) options_.timing.reset();
  }

  template <class Step>
  void attempt(std::size_t i, Step step) {
    try {
      step();
    } catch (const Error& error) {
      if (!detail::is_one_candidates_fault(error)) throw;
      trials_[i].outcome = Trial::Outcome::Skipped;
      trials_[i].reason = error.what();
      last_kind_ = error.kind();
    }
  }

  // The candidates that are still in the race. Throws if there is none.
  std::vector<std::size_t> remaining() const {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      if (trials_[i].outcome == Trial::Outcome::Timed) indices.push_back(i);
    }
    if (!indices.empty()) return indices;
    std::string message = trials_.front().reason;
    if (trials_.size() > 1) message += detail::text_of("\nNone of the {} candidates can run:", trials_.size());
    constexpr std::size_t kMostListed = 6;
    for (std::size_t i = 0; trials_.size() > 1 && i < std::min(trials_.size(), kMostListed); ++i) {
      const std::string& reason = trials_[i].reason;
      message += detail::text_of("\n  {}: {:.200}", trials_[i].label, reason.substr(0, reason.find('\n')));
    }
    throw Error(last_kind_, message);
  }

  void tell(std::string_view stage, std::size_t done, std::size_t total) const {
    if (options_.progress) options_.progress(stage, done, total);
  }

  const Stream& stream_;
  const std::vector<DynamicKernel>& candidates_;
  const GridOf& grid_of_;
  Arguments arguments_;
  const SweepOptions& options_;
  std::vector<Trial> trials_;
  std::optional<std::size_t> reference_;
  std::atomic<ErrorKind> last_kind_ = ErrorKind::Compile;
};

}  // namespace

Sweep sweep(const Stream& stream, const std::vector<DynamicKernel>& candidates, const GridOf& grid_of,
            Arguments arguments, const SweepOptions& options) {
  if (candidates.empty()) throw Error(ErrorKind::InvalidArgument, "a sweep needs at least one candidate.");
  if (stream.capturing()) {
    throw Error(ErrorKind::InvalidArgument, "nothing can be timed during a graph's capture. Tune before it begins.");
  }
  return Sweeper(stream, candidates, grid_of, arguments, options).run();
}

}  // namespace tegula
