#include <algorithm>
#include <atomic>
#include <future>
#include <tegula/error.hpp>
#include <tegula/kernels/tuning.hpp>
#include <thread>

#include "tuning/problems.hpp"

namespace tegula {
namespace detail::untyped {
namespace {

std::vector<Problem> problems_of(const TunedJob& job, const DeviceProperties& device) {
  if (job.job == Job::Matmul) return product_problems(job, device);
  if (job.job == Job::Attention) return attention_problems(job, device);
  if (job.job >= Job::Histogram && job.job <= Job::SortBuckets) return sort_problems(job, device);
  return row_problems(job, device);
}

std::vector<Problem> chosen_problems(const std::vector<std::string>& functions, const DeviceProperties& device) {
  std::string known;
  for (const TunedJob& job : kTunedJobs) known += (known.empty() ? "" : ", ") + std::string(job.function);
  for (const std::string& function : functions) {
    if (std::ranges::count(kTunedJobs, function, &TunedJob::function) != 0) continue;
    throw Error(ErrorKind::InvalidArgument,
                "`" + function.substr(0, 100) + "` is no function that can be tuned. Choose from " + known + ".");
  }
  std::vector<Problem> problems;
  for (const TunedJob& job : kTunedJobs) {
    if (!functions.empty() && std::ranges::count(functions, job.function) == 0) continue;
    for (Problem& problem : problems_of(job, device)) problems.push_back(std::move(problem));
  }
  return problems;
}

std::vector<Contestant> contestants_of(const Problem& problem, const Workbench& bench) {
  std::vector<Contestant> contestants(problem.candidates.size());
  for (std::size_t i = 0; i < contestants.size(); ++i) {
    contestants[i].label = label_of(problem.candidates[i]);
    contestants[i].queue = [&, i] { bench.queue(problem.candidates[i]); };
    contestants[i].approximate = bench.is_approximate;
  }
  return contestants;
}

// At a small size, since fetching and comparing large outputs would take far longer than the timing.
Sweep screen(Device device, const Problem& problem) {
  const Stream stream(device);
  Workbench bench(stream, true);
  problem.set_up(bench);
  SweepOptions options;
  options.reference = 0;  // The default tiling, which the library's tests cover.
  options.exhaustive = true;
  options.timing = {.runs = 1, .warm_ups = 0, .flush_l2 = false, .rest = false};
  options.compile_threads = 1;
  return race(stream, contestants_of(problem, bench), bench.outputs, options);
}

std::vector<Sweep> screen_all(Device device, const std::vector<Problem>& problems) {
  std::vector<Sweep> sweeps(problems.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < problems.size(); i = next++) sweeps[i] = screen(device, problems[i]);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
  return sweeps;
}

// Replaces the screening's times with real ones.
void time_survivors(const Stream& stream, const Problem& problem, Sweep& screened) {
  Workbench bench(stream, false);
  problem.set_up(bench);
  const std::vector<Contestant> all = contestants_of(problem, bench);
  std::vector<Contestant> survivors;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (screened.trials[i].outcome != Trial::Outcome::Timed) continue;
    survivors.push_back(all[i]);
    places.push_back(i);
  }
  SweepOptions options;
  options.verify = false;
  options.timing.runs = 15;
  const Sweep timed = race(stream, survivors, {}, options);
  for (std::size_t i = 0; i < places.size(); ++i) screened.trials[places[i]] = timed.trials[i];
  // A smaller gain does not carry over to other sizes and cards, where the default is known to do well.
  constexpr double kWorthwhile = 1.01;
  const bool keeps_default = places[0] == 0 && timed.trials[0].outcome == Trial::Outcome::Timed &&
                             timed.trials[0].timing.median < kWorthwhile * timed.trials[timed.winner].timing.median;
  screened.winner = keeps_default ? 0 : places[timed.winner];
}

}  // namespace
}  // namespace detail::untyped

void tune_library(Device device, const std::string& file, const LibraryTuningOptions& options) {
  using namespace detail::untyped;
  const std::vector<Problem> problems = chosen_problems(options.functions, device.properties());
  const std::filesystem::path path = std::filesystem::absolute(file);
  detail::read_tuning_file(path);  // Damage shows now, not after the compiles.
  std::vector<Sweep> sweeps = screen_all(device, problems);

  const Stream stream(device);
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const Problem& problem = problems[i];
    time_survivors(stream, problem, sweeps[i]);
    const Trial& best = sweeps[i].trials[sweeps[i].winner];
    detail::save_tuning_entry(
        path, {subject_of(*problem.job, device.properties().name, problem.key), best.label, best.timing.median});
    if (options.report) options.report(std::string(problem.job->function) + " " + problem.sizes, sweeps[i]);
  }
}

}  // namespace tegula
