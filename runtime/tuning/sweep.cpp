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
#include "tuning/sandbox.hpp"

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
    detail::check_reference(options, candidates.size());
    if (stream.capturing()) {
      throw Error(ErrorKind::InvalidArgument, "nothing can be timed during a graph's capture. Tune before it begins.");
    }
    if (stream.rehearsing())
      throw Error(ErrorKind::InvalidArgument, "a rehearsal runs nothing. Tune on a real stream.");
    for (const detail::Contestant& candidate : candidates) trials_.emplace_back().label = candidate.label;
  }

  /// Gives a candidate that compiled.
  std::size_t compile() {
    compile_all();
    return remaining().front();
  }

  /// Runs each candidate once. With no reference, the others are compared with the first that runs.
  std::vector<Trial> check(detail::Outputs& outputs) {
    std::vector<std::size_t> field = remaining();
    std::stable_partition(field.begin(), field.end(), [&](std::size_t i) { return i == options_.reference; });
    std::size_t done = 0;
    for (const std::size_t i : field) {
      require_reference();
      tell("checking", done++, field.size());
      attempt(i, [&] { compare(i, outputs); });
    }
    tell("checking", done, field.size());
    require_reference();
    if (!options_.reference) require_agreement();
    return trials_;
  }

  Sweep run(detail::Outputs& outputs) {
    if (options_.verify) check(outputs);
    const std::size_t winner = race(outputs);
    return {std::move(trials_), winner};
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
      attempt(i, [&] { time(i, heat); });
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

  void compare(std::size_t i, detail::Outputs& outputs) {
    reset(outputs);
    candidates_[i].queue();
    if (!first_run_) first_run_ = i;
    const std::optional<std::string> difference =
        outputs.compare(candidates_[i].approximate || candidates_[*first_run_].approximate);
    if (!difference) return;
    trials_[i].outcome = Trial::Outcome::Wrong;
    trials_[i].reason = detail::text_of("{} as with {}", *difference, trials_[*first_run_].label);
  }

  void require_reference() const {
    if (!options_.reference || trials_[*options_.reference].outcome == Trial::Outcome::Timed) return;
    const Trial& trial = trials_[*options_.reference];
    detail::fail(last_kind_, "{}\nSo the reference, {}, cannot run. Name another.", trial.reason, trial.label);
  }

  // Neither the first nor the most need be right: every tile that is too small drops the same tail.
  void require_agreement() const {
    const std::vector<std::size_t> agreeing = remaining();
    std::vector<std::string> labels;
    for (const std::size_t i : agreeing) labels.push_back(trials_[i].label);
    std::string differences;
    for (const Trial& trial : trials_) {
      if (trial.outcome == Trial::Outcome::Wrong)
        differences += detail::text_of("\n  {}: {}", trial.label, trial.reason);
    }
    if (!differences.empty()) {
      detail::fail(
          ErrorKind::Check,
          "the candidates disagree on these arguments, so none is trusted. These give one result: {}. These do "
          "not:{}\nRemove those that are wrong, or name one that is always right as the `reference` "
          "(--reference). For rounding alone, raise the tolerance.",
          detail::shortened(detail::joined(labels, "; "), 1000), detail::shortened(differences, 3000));
    }
    if (agreeing.size() > 1 || !met_frozen_) return;
    detail::fail(ErrorKind::Frozen,
                 "{} has to be checked against the other candidates, which would have to be compiled, and Tegula is "
                 "frozen.\nWarm or bundle them too, or launch with these arguments before freeze().",
                 labels.front());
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
      if (error.kind() == ErrorKind::Frozen) met_frozen_ = true;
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
  std::optional<std::size_t> first_run_;
  std::atomic<bool> met_frozen_ = false;
  std::atomic<ErrorKind> last_kind_ = ErrorKind::Compile;
};

// Gives what `step` does with the kernels, once they are compiled and have copies of the outputs to write to.
template <class Result>
Result in_sandbox(Result (Sweeper::*step)(detail::Outputs&), const Stream& stream,
                  const std::vector<DynamicKernel>& candidates, const GridOf& grid_of, Arguments arguments,
                  const SweepOptions& options) {
  const Device device = stream.device();
  std::optional<detail::Sandbox> sandbox;
  std::vector<detail::Contestant> contestants(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    contestants[i].label = detail::label_of(candidates[i]);
    contestants[i].prepare = [&, i] { candidates[i].prepare(device, arguments); };
    contestants[i].queue = [&, i] { candidates[i].launch(stream, grid_of(i), sandbox->arguments()); };
    contestants[i].approximate = candidates[i].options().fast_math || candidates[i].options().tf32;
  }
  Sweeper sweeper(stream, contestants, options);
  const std::vector<Parameter>& parameters = candidates[sweeper.compile()].parameters(device, arguments);
  if (options.timing.reset) options.timing.reset();  // It knows only the real memory.
  sandbox.emplace(stream, parameters, arguments, options);
  detail::Outputs outputs(stream, parameters, sandbox->arguments(), options);
  return (sweeper.*step)(outputs);
}

}  // namespace

Sweep sweep(const Stream& stream, const std::vector<DynamicKernel>& candidates, const GridOf& grid_of,
            Arguments arguments, const SweepOptions& options) {
  return in_sandbox(&Sweeper::run, stream, candidates, grid_of, arguments, options);
}

std::vector<Trial> detail::cross_check(const Stream& stream, const std::vector<DynamicKernel>& candidates,
                                       const GridOf& grid_of, Arguments arguments, const SweepOptions& options) {
  return in_sandbox(&Sweeper::check, stream, candidates, grid_of, arguments, options);
}

Sweep detail::race(const Stream& stream, const std::vector<Contestant>& contestants, Arguments outputs,
                   const SweepOptions& options) {
  std::vector<Parameter> parameters(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    parameters[i].name = "output";
    parameters[i].kind = ParameterKind::Pointer;
    parameters[i].element = outputs[i].value().element;
  }
  Sweeper sweeper(stream, contestants, options);
  sweeper.compile();
  Outputs written(stream, parameters, outputs, options);
  return sweeper.run(written);
}

}  // namespace tegula
