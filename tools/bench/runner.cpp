#include "bench/runner.hpp"

#include <fmt/core.h>

#include <optional>
#include <span>

#include "bench/child_process.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::bench {
namespace {

// For each case: a line for each result, then one with its error or none.
void work_through(std::span<const Case> cases, const RunOptions& options) {
  Stream stream(cases.front().process == Process::NoDevice ? Device::cpu() : Device());
  for (const Case& each : cases) {
    if (options.sweep) tools::tell(each.name + ":");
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
  for (std::span<const Case> rest = cases; !rest.empty();) {
    std::size_t count = 1;
    while (rest[0].process == Process::Shared && count < rest.size() && rest[count].process == Process::Shared) ++count;
    const std::span<const Case> batch = rest.first(count);
    std::optional<EmptyCache> cache;
    if (batch[0].process == Process::EmptyCache) cache.emplace();
    ChildProcess worker([&] {
      if (cache) cache->use();
      work_through(batch, options);
    });
    for (const Case& each : batch) {
      const Outcome outcome = receive_outcome(worker, options.case_seconds);
      on_outcome(each, outcome);
      rest = rest.subspan(1);
      if (!outcome.error.empty()) break;
    }
  }
}

}  // namespace tegula::bench
