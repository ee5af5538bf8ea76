#include "bench/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "output/console.hpp"

namespace tegula::bench {
namespace {

constexpr int kSweepRuns = 7;
constexpr std::size_t kFinalists = 2;

std::vector<void (*)(Cases&)>& registered() {
  static std::vector<void (*)(Cases&)> functions;
  return functions;
}

bool loses_the_context(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error != nullptr && error->kind() == ErrorKind::Fault;
}

}  // namespace

Registration::Registration(void (*add_cases)(Cases&)) { registered().push_back(add_cases); }

Cases::Cases(bool small, bool on_cpu) : small_(small), on_cpu_(on_cpu) {
  for (const auto add_cases : registered()) add_cases(*this);
  // The cases that share a process go first, so that one process serves them all.
  std::stable_sort(cases_.begin(), cases_.end(), [](const Case& a, const Case& b) {
    return std::pair(a.process, a.family()) < std::pair(b.process, b.family());
  });
}

void Cases::add(std::string name, Work work, std::function<void(Bench&)> body, Process process) {
  cases_.push_back({std::move(name), work, std::move(body), process});
}

std::uint64_t shape_seed() {
  const char* const seed = std::getenv("TEGULA_BENCH_SEED");
  return seed != nullptr && *seed != '\0' ? std::strtoull(seed, nullptr, 10) : 1;
}

void* Bench::host_bytes(std::size_t size) {
  auto* memory = static_cast<std::byte*>(std::calloc(size + 1, 1));
  if (memory == nullptr) throw std::bad_alloc();
  kept_.emplace_back(memory, std::free);
  if (stream.rehearsing()) return memory;
  // Touching fresh pages is most of the cost of a large array, and all cores can share it.
  constexpr std::int64_t kPage = 4096;
  parallel_for(
      static_cast<std::int64_t>(size),
      [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; i += kPage) memory[i] = {};
      },
      1024 * kPage);
  return memory;
}

void Bench::verify(const std::function<void()>& run, const std::function<void()>& check) {
  for (const Output& output : outputs_) output.poison();
  run();
  for (const Output& output : outputs_) output.fetch();
  stream.sync();
  check();
}

double Bench::time(const std::function<void()>& run, const TimingOptions& options) const {
  const Timing timing = tegula::measure(stream, run, options);
  if (timing.includes_host)
    throw std::runtime_error("the work waits for the GPU, so the host could not queue it ahead");
  return timing.median;
}

void Bench::measure(const Workload& workload) {
  if (stream.rehearsing()) {
    workload.run();
    return measure_fastest(workload.sweep, workload.check);
  }
  try {
    verify(workload.run, workload.check);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Launch || workload.sweep.empty()) throw;
    tools::tell(fmt::format("  the usual configuration does not fit this card: {:.300}", error.what()));
    return measure_fastest(workload.sweep, workload.check);
  }
  const double microseconds = time(workload.run, {});
  verify(workload.run, workload.check);
  report(microseconds);
  if (sweeps_) sweep(workload);
}

void Bench::sweep(const Workload& workload) {
  const std::vector<Configuration>& all = workload.sweep;
  const auto compile = [&](std::int64_t i, std::int64_t) {
    try {
      (all[i].rehearse ? all[i].rehearse : all[i].run)();
    } catch (const Error&) {  // It will fail again below, and be reported there.
    }
  };
  if (workload.sweep_in_parallel) parallel_for(std::ssize(all), compile, 1);
  try_each(all, workload.check);
}

void Bench::measure_fastest(const std::vector<Configuration>& all, const std::function<void()>& check) {
  if (stream.rehearsing()) {
    for (const Configuration& configuration : all) configuration.run();
    return;
  }
  const Swept swept = try_each(all, check);
  if (!swept.finalists.empty()) {
    const auto [microseconds, fastest] = std::ranges::min(swept.finalists);
    verify(fastest->run, check);
    report(microseconds, fastest->label);
  }
  if (!swept.wrong.empty()) throw WrongResult(swept.wrong);
}

Bench::Swept Bench::try_each(const std::vector<Configuration>& all, const std::function<void()>& check) {
  Swept swept;
  auto& timed = swept.finalists;
  for (const Configuration& configuration : all) {
    try {
      verify(configuration.run, check);
      timed.emplace_back(time(configuration.run, {.runs = kSweepRuns, .rest = false}), &configuration);
      if (sweeps_) tools::tell(fmt::format("  {:10.2f} us  {}", timed.back().first, configuration.label));
    } catch (const std::exception& failure) {
      tools::tell(fmt::format("  rejected {}: {:.300}", configuration.label, failure.what()));
      if (loses_the_context(failure)) throw;
      if (dynamic_cast<const WrongResult*>(&failure) != nullptr) {
        swept.wrong = fmt::format("{}: {}", configuration.label, failure.what());
      }
    }
  }
  std::sort(timed.begin(), timed.end());
  timed.resize(std::min(timed.size(), kFinalists));
  for (auto& [microseconds, finalist] : timed) {
    microseconds = time(finalist->run, {});
    if (sweeps_) {
      tools::tell(fmt::format("  {:10.2f} us  {}  (a finalist, by the full method)", microseconds, finalist->label));
    }
  }
  return swept;
}

void Bench::report(double microseconds, std::string note, std::string peer) {
  results_.push_back({std::move(peer), microseconds, std::move(note)});
}

}  // namespace tegula::bench
