// What checked mode costs. A checked launch waits for its kernel, so every time here is the host's, with that wait.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "bench/plain_problems.hpp"

namespace tegula::bench {
namespace {

template <class Problem>
double microseconds_with(Bench& bench, const Problem& problem, const typename Problem::Kernel& kernel) {
  const auto run = [&] {
    problem.with([&](const auto&... arguments) { kernel(bench.stream, problem.grid(kernel.constants), arguments...); });
    bench.stream.sync();
  };
  bench.verify(run, [&] { problem.check(); });
  std::array<double, 9> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    run();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

template <class Problem>
void compare(Bench& bench, const Problem& problem, const typename Problem::Kernel::Constants& constants) {
  const double unchecked = microseconds_with(bench, problem, {constants, {}});
  const double bounds = microseconds_with(bench, problem, {constants, {.check_bounds = true}});
  const double everything = microseconds_with(bench, problem, {constants, {.check = true}});
  bench.report(bounds,
               fmt::format("bounds {:.2f} x, every check {:.1f} x", bounds / unchecked, everything / unchecked));
  bench.report(unchecked, {}, "unchecked_floor");
}

const Registration kCheckedCases([](Cases& cases) {
  const std::int64_t n = cases.small() ? 10007 : 1 << 26;
  cases.add(fmt::format("checked/f32/add{}", n), bytes(12.0 * static_cast<double>(n)),
            [n](Bench& bench) { compare(bench, AddProblem(bench, n), {.BLOCK = 1024}); });
  if (cases.small()) return;
  cases.add("checked/bf16/softmax16384x4096", bytes(4.0 * 16384 * 4096),
            [](Bench& bench) { compare(bench, SoftmaxProblem(bench, 16384, 4096), {.BLOCK = 4096}); });
});

}  // namespace
}  // namespace tegula::bench
