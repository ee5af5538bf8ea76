#include "bench/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <span>
#include <thread>

#include "bench/child_process.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::bench {
namespace {

// For each case: a line for each result, then one with its error or none.
void work_through(std::span<const Case> cases, const RunOptions& options) {
  const Process process = cases.front().process;
  Stream stream(process == Process::NoDevice || process == Process::SideBySide ? Device::cpu() : Device());
  for (const Case& each : cases) {
    if (options.sweep && process != Process::SideBySide) tools::tell(each.name + ":");
    Bench bench(stream, options.small, options.sweep);
    std::string error;
    try {
      each.body(bench);
      if (bench.results().empty()) error = "the case measured nothing";
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    for (const Result& result : bench.results()) {
      ChildProcess::send({result.peer, fmt::format("{}", result.microseconds), result.note});
    }
    ChildProcess::send({error});
    if (!error.empty()) return;
  }
}

Outcome receive_outcome(ChildProcess& worker, double seconds) {
  Outcome outcome;
  try {
    std::vector<std::string> fields;
    while ((fields = worker.receive(seconds)).size() == 3)
      outcome.results.push_back({fields[0], std::stod(fields[1]), fields[2]});
    outcome.error = fields.at(0);
  } catch (const std::exception& failure) {
    outcome.error = failure.what();
  }
  return outcome;
}

class Worker {
 public:
  Worker(std::span<const Case> cases, const RunOptions& options) : seconds_(options.case_seconds) {
    if (cases[0].process == Process::EmptyCache || cases[0].process == Process::SideBySide) cache_.emplace();
    process_.emplace([&] {
      if (cache_) cache_->use();
      work_through(cases, options);
    });
  }

  Outcome receive() { return receive_outcome(*process_, seconds_); }

 private:
  double seconds_;
  std::optional<EmptyCache> cache_;
  std::optional<ChildProcess> process_;
};

// The first cases that have one kind of process, up to `most`.
std::span<const Case> leading(std::span<const Case> cases, std::size_t most) {
  std::size_t count = 1;
  while (count < std::min(most, cases.size()) && cases[count].process == cases[0].process) ++count;
  return cases.first(count);
}

// Fills the disk cache. Whatever fails here fails again in its case, and is reported there.
void compile_ahead(const std::vector<Case>& cases, double seconds) {
  if (std::ranges::none_of(cases, [](const Case& each) { return each.variants != nullptr; })) return;
  ChildProcess compiler([&] {
    std::vector<Variant> variants;
    for (const Case& each : cases) {
      if (each.variants) std::ranges::move(each.variants(), std::back_inserter(variants));
    }
    const Device device;
    const auto compile = [&](std::int64_t i, std::int64_t) {
      try {
        (void)variants[i].kernel.compile(device, variants[i].like);
      } catch (const Error&) {
      }
    };
    parallel_for(std::ssize(variants), compile, 1);
    ChildProcess::send({""});
  });
  receive_outcome(compiler, seconds);
}

}  // namespace

DeviceFacts ask_about_device() {
  ChildProcess child([] {
    try {
      const Device device;
      ChildProcess::send({device.properties().name, device.is_cuda() ? "cuda" : "cpu"});
    } catch (const Error& error) {
      ChildProcess::send({error.what()});
    }
  });
  const std::vector<std::string> answer = child.receive(120);
  if (answer.size() == 1) throw tools::InputError("{}", answer[0]);
  return {answer[0], answer[1] == "cuda"};
}

void run_cases(const std::vector<Case>& cases, const RunOptions& options,
               const std::function<void(const Case&, const Outcome&)>& on_outcome) {
  compile_ahead(cases, options.case_seconds);
  for (std::span<const Case> rest = cases; !rest.empty();) {
    if (rest[0].process == Process::SideBySide) {
      const std::span<const Case> batch = leading(rest, std::max(1U, std::thread::hardware_concurrency() / 2));
      std::deque<Worker> workers;
      for (const Case& each : batch) workers.emplace_back(std::span(&each, 1), options);
      for (std::size_t i = 0; i < batch.size(); ++i) on_outcome(batch[i], workers[i].receive());
      rest = rest.subspan(batch.size());
      continue;
    }
    const std::span<const Case> batch = leading(rest, rest[0].process == Process::Shared ? rest.size() : 1);
    if (rest[0].process == Process::SecondRun) Worker(batch, options).receive();
    Worker worker(batch, options);
    for (const Case& each : batch) {
      const Outcome outcome = worker.receive();
      on_outcome(each, outcome);
      rest = rest.subspan(1);
      if (!outcome.error.empty()) break;
    }
  }
}

}  // namespace tegula::bench
