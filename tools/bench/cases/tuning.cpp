// The tuner: how good its pick is, and what it adds to a launch.
#include <fmt/core.h>

#include <tegula/tuner.hpp>

#include "bench/host_timing.hpp"
#include "bench/plain_problems.hpp"

namespace tegula::bench {
namespace {

template <class Problem>
const typename Problem::Kernel& launch_tuned(const Stream& stream, const Tuner<typename Problem::Kernel>& tuner,
                                             const Problem& problem) {
  const auto grid = [&](const auto& constants) { return problem.grid(constants); };
  return *problem.with([&](const auto&... arguments) { return &tuner(stream, grid, arguments...); });
}

// Both times come from one exhaustive sweep, which is apart from the tuner's own.
template <class Problem>
void pick_case(Bench& bench, const Problem& problem, const std::vector<typename Problem::Kernel>& candidates) {
  const Tuner tuner(candidates);
  std::size_t pick = 0;
  verify(bench, problem, [&] { pick = &launch_tuned(bench.stream, tuner, problem) - tuner.candidates().data(); });
  const auto grid = [&](const auto& constants) { return problem.grid(constants); };
  const Tuner thorough(candidates, {.sweep = {.exhaustive = true}});
  const Sweep all =
      problem.with([&](const auto&... arguments) { return thorough.tune(bench.stream, grid, arguments...); });
  bench.report(all.trials[pick].timing.median, all.trials[pick].label);
  bench.report(all.trials[all.winner].timing.median, all.trials[all.winner].label, "sweep_floor");
}

// Warps make no difference on the CPU, so a small run has only one count.
std::vector<int> warp_counts(const Bench& bench) { return bench.small() ? std::vector{4} : std::vector{4, 8, 16}; }

void pick_add(Bench& bench) {
  std::vector<AddProblem::Kernel> candidates;
  for (int block = 512; block <= (bench.small() ? 1024 : 4096); block *= 2) {
    for (const int warps : warp_counts(bench))
      candidates.push_back(AddProblem::Kernel({.BLOCK = block}, {.warps = warps}));
  }
  pick_case(bench, AddProblem(bench, bench.small() ? 10007 : 1 << 24), candidates);
}

void pick_softmax(Bench& bench) {
  const int size = bench.small() ? 64 : 4096;
  std::vector<SoftmaxProblem::Kernel> candidates;
  for (const int warps : warp_counts(bench)) {
    for (const int vector : {4, 8})
      candidates.push_back(SoftmaxProblem::Kernel({.BLOCK = size}, {.warps = warps, .vector = vector}));
  }
  pick_case(bench, SoftmaxProblem(bench, size, size), candidates);
}

// Those of tools/peers/families/tuning.py.
std::vector<MatmulProblem::Kernel> matmul_candidates(const Bench& bench) {
  std::vector<MatmulProblem::Kernel> candidates;
  for (const int rows : {64, 128}) {
    for (const int columns : {64, 128, 256}) {
      for (const int stages : {3, 4}) {
        for (const int warps : {4, 8}) {
          candidates.push_back(MatmulProblem::Kernel({.BM = rows, .BN = columns, .STAGES = stages}, {.warps = warps}));
        }
      }
    }
  }
  if (bench.small()) candidates.erase(candidates.begin() + 2, candidates.end());
  return candidates;
}

// One specialisation that is no candidate warms the process first.
void tune_matmul(Bench& bench) {
  const MatmulProblem problem(bench, bench.small() ? 128 : 4096);
  launch(bench.stream, MatmulProblem::Kernel({.BM = 64, .BN = 64, .BK = 32, .STAGES = 2}, {.warps = 4}), problem);
  const Tuner tuner(matmul_candidates(bench));
  const MatmulProblem::Kernel* winner = nullptr;
  double microseconds = 0;
  verify(bench, problem, [&] {
    bench.stream.sync();
    microseconds = host_microseconds([&] {
      winner = &launch_tuned(bench.stream, tuner, problem);
      bench.stream.sync();
    });
  });
  bench.report(microseconds, fmt::format("{} warps={}", winner->name(), winner->options().warps));
}

void pick_matmul(Bench& bench) {
  pick_case(bench, MatmulProblem(bench, bench.small() ? 128 : 4096), matmul_candidates(bench));
}

void tuned_launch_case(Bench& bench) {
  const AddProblem problem(bench, 1024);
  const Tuner<AddProblem::Kernel> tuner({AddProblem::Kernel({.BLOCK = 512}), AddProblem::Kernel({.BLOCK = 1024})});
  const auto run_tuned = [&] { launch_tuned(bench.stream, tuner, problem); };
  verify(bench, problem, run_tuned);
  const AddProblem::Kernel& winner = launch_tuned(bench.stream, tuner, problem);
  LaunchTimer tuned;
  LaunchTimer untuned;
  for (int batch = 0; batch < LaunchTimer::kBatches; ++batch) {
    tuned.time_batch(bench.stream, run_tuned);
    untuned.time_batch(bench.stream, [&] { launch(bench.stream, winner, problem); });
  }
  bench.report(tuned.microseconds(), fmt::format("{:g} allocations a launch", tuned.allocations()));
  bench.report(untuned.microseconds(), {}, "untuned_floor");
}

const Registration kTuningCases([](Cases& cases) {
  cases.add("tune/launch", {}, tuned_launch_case);
  cases.add("tune/pick/add", {}, pick_add);
  cases.add("tune/pick/softmax", {}, pick_softmax);
  cases.add("tune/pick/matmul", {}, pick_matmul);
  cases.add("tune/matmul", {}, tune_matmul, Process::EmptyCache);
});

}  // namespace
}  // namespace tegula::bench
