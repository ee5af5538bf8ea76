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
  Sweeper(const Stream& stream, const std::vector<detail::Contestant>& candidates, const SweepOptions& options)
      : stream_(stream), candidates_(candidates), options_(options) {
    if (candidates.empty()) throw Error(ErrorKind::InvalidArgument, "a sweep needs at least one candidate.");
    if (stream.capturing()) {
      throw Error(ErrorKind::InvalidArgument, "nothing can be timed during a graph's capture. Tune before it begins.");
    }
    for (const detail::Contestant& candidate : candidates) trials_.emplace_back().label = candidate.label;
  }

  // `parameters_of` a candidate that compiled tell which of the arguments are written.
  Sweep run(Arguments arguments, const std::function<std::vector<Parameter>(std::size_t)>& parameters_of) {
    compile_all();
    detail::Outputs outputs(stream_, parameters_of(remaining().front()), arguments, options_);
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
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::size_t done = 0;
    std::exception_ptr failure;
    const auto compile = [&] {
      try {
        for (std::size_t i = next++; i < candidates_.size(); i = next++) {
          attempt(i, candidates_[i].prepare);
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
    candidates_[i].queue();
    if (!reference_) reference_ = i;
    const std::optional<std::string> difference =
        outputs.compare(candidates_[i].approximate || candidates_[*reference_].approximate);
    if (difference) {
      trials_[i].outcome = Trial::Outcome::Wrong;
      trials_[i].reason = detail::text_of("{} as with {}", *difference, trials_[*reference_].label);
    }
    return !difference;
  }

  void time(std::size_t i, const TimingOptions& timing) {
    trials_[i].timing = measure(stream_, candidates_[i].queue, timing);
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
  const std::vector<detail::Contestant>& candidates_;
  const SweepOptions& options_;
  std::vector<Trial> trials_;
  std::optional<std::size_t> reference_;
  std::atomic<ErrorKind> last_kind_ = ErrorKind::Compile;
};

}  // namespace

Sweep sweep(const Stream& stream, const std::vector<DynamicKernel>& candidates, const GridOf& grid_of,
            Arguments arguments, const SweepOptions& options) {
  const Device device = stream.device();
  std::vector<detail::Contestant> contestants(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    contestants[i].label = detail::label_of(candidates[i]);
    contestants[i].prepare = [&, i] { candidates[i].prepare(device, arguments); };
    contestants[i].queue = [&, i] { candidates[i].launch(stream, grid_of(i), arguments); };
    contestants[i].approximate = candidates[i].options().fast_math || candidates[i].options().tf32;
  }
  return Sweeper(stream, contestants, options).run(arguments, [&](std::size_t i) {
    return candidates[i].parameters(device, arguments);
  });
}

Sweep detail::race(const Stream& stream, const std::vector<Contestant>& contestants, Arguments outputs,
                   const SweepOptions& options) {
  std::vector<Parameter> parameters(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    parameters[i].name = "output";
    parameters[i].kind = ParameterKind::Pointer;
    parameters[i].element = outputs[i].value().element;
  }
  return Sweeper(stream, contestants, options).run(outputs, [&](std::size_t) { return parameters; });
}

}  // namespace tegula
