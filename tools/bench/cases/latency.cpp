// What the host waits for: a launch, a compile and a process's first result.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <optional>

#include "bench/child_process.hpp"
#include "bench/host_timing.hpp"
#include "bench/plain_problems.hpp"

namespace tegula::bench {
namespace {

constexpr int kCount = 1024;

void launch_case(Bench& bench, const Stream& stream) {
  const AddProblem problem(bench, kCount);
  const AddProblem::Kernel add({.BLOCK = kCount});
  const auto run = [&] { launch(stream, add, problem); };
  verify(bench, problem, run);
  LaunchTimer timer;
  for (int batch = 0; batch < LaunchTimer::kBatches; ++batch) timer.time_batch(stream, run);
  bench.report(timer.microseconds(), fmt::format("{:g} allocations a launch", timer.allocations()));
}

// The default stream is a caller's stream that needs no CUDA headers to name, and the one that the floor launches on.
void borrowed_launch_case(Bench& bench) {
  if (!bench.stream.device().is_cuda()) return launch_case(bench, bench.stream);
  launch_case(bench, Stream::borrow(nullptr));
}

// From the making of a new specialisation to its finished first run.
template <class Problem>
double first_run_microseconds(Bench& bench, const Problem& problem,
                              const typename Problem::Kernel::Constants& constants, const Options& options = {}) {
  double microseconds = 0;
  const std::size_t compiled_before = compile_counts().compiled;
  verify(bench, problem, [&] {
    bench.stream.sync();
    microseconds = host_microseconds([&] {
      launch(bench.stream, typename Problem::Kernel(constants, options), problem);
      bench.stream.sync();
    });
  });
  if (compile_counts().compiled == compiled_before) throw std::runtime_error("nothing was compiled");
  return microseconds;
}

// The first specialisation warms the process, and does not count.
void compile_case(Bench& bench, double (*specialise)(Bench&, int index)) {
  const double first = specialise(bench, 0);
  std::vector<double> samples;
  for (int index = 1; index <= (bench.small() ? 1 : 5); ++index) samples.push_back(specialise(bench, index));
  bench.report(median(samples), fmt::format("the first took {:.0f} ms", first / 1e3));
}

double specialise_add(Bench& bench, int index) {
  const int block = 256 << index;
  return first_run_microseconds(bench, AddProblem(bench, block), {.BLOCK = block});
}

double specialise_softmax(Bench& bench, int index) {
  const int columns = 256 << index;
  return first_run_microseconds(bench, SoftmaxProblem(bench, 16, columns), {.BLOCK = columns});
}

double specialise_matmul(Bench& bench, int index) {
  constexpr int kTiles[][3] = {{64, 64, 4}, {64, 128, 4}, {128, 64, 4}, {128, 128, 8}, {128, 256, 8}, {256, 128, 8}};
  const auto [rows, columns, warps] = kTiles[index];
  return first_run_microseconds(bench, MatmulProblem(bench, bench.small() ? 128 : 1024), {.BM = rows, .BN = columns},
                                {.warps = warps});
}

struct Start {
  double microseconds = 0;
  std::string note;
};

// `variable`, if any, is set to `path`.
Start start_once(const EmptyCache& cache, const char* variable = nullptr, const std::string& path = {}) {
  constexpr double kPatience = 60;
  std::optional<ChildProcess> child;
  const double microseconds = host_microseconds([&] {
    child.emplace([&] {
      cache.use();
      if (variable != nullptr) setenv(variable, path.c_str(), 1);
      execl("/proc/self/exe", "tegula", "bench", "--first-result", nullptr);
    });
    child->receive(kPatience);
  });
  return {microseconds, child->receive(kPatience).at(0)};
}

// Records a start, and bundles what it used.
std::string bundle_a_start(const EmptyCache& cache) {
  const std::string recording = cache.folder() / "recording";
  std::string bundle = cache.folder() / "bundle";
  start_once(cache, "TEGULA_RECORD", recording);
  ChildProcess([&] {
    cache.use();
    if (fork() == 0) {
      execl("/proc/self/exe", "tegula", "bundle", "--from", recording.c_str(), "-o", bundle.c_str(), nullptr);
      _exit(1);
    }
    wait(nullptr);
    ChildProcess::send({"ended"});
  }).receive(60);
  return bundle;
}

enum class Origin { Compiler, Cache, Bundle };

void start_case(Bench& bench, Origin origin) {
  const EmptyCache filled;
  if (origin == Origin::Cache) start_once(filled);
  const std::string bundle = origin == Origin::Bundle ? bundle_a_start(filled) : "";
  std::vector<double> samples;
  Start start;
  for (int i = 0; i < (bench.small() ? 1 : 3); ++i) {
    start = origin == Origin::Cache ? start_once(filled) : start_once(EmptyCache(), "TEGULA_BUNDLE", bundle);
    samples.push_back(start.microseconds);
  }
  bench.report(median(samples), start.note);
}

bool nvrtc_is_loaded() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("libnvrtc") != std::string::npos) return true;
  }
  return false;
}

const Registration kLatencyCases([](Cases& cases) {
  cases.add(fmt::format("launch/f32/{}", kCount), {}, [](Bench& bench) { launch_case(bench, bench.stream); });
  cases.add("launch/borrowed", {}, borrowed_launch_case);
  cases.add(
      "compile/add", {}, [](Bench& bench) { compile_case(bench, specialise_add); }, Process::EmptyCache);
  cases.add(
      "compile/softmax", {}, [](Bench& bench) { compile_case(bench, specialise_softmax); }, Process::EmptyCache);
  cases.add(
      "compile/matmul", {}, [](Bench& bench) { compile_case(bench, specialise_matmul); }, Process::EmptyCache);
  cases.add(
      "start/cold", {}, [](Bench& bench) { start_case(bench, Origin::Compiler); }, Process::NoDevice);
  cases.add(
      "start/warm", {}, [](Bench& bench) { start_case(bench, Origin::Cache); }, Process::NoDevice);
  cases.add(
      "start/bundle", {}, [](Bench& bench) { start_case(bench, Origin::Bundle); }, Process::NoDevice);
});

}  // namespace

void produce_first_result() {
  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), 1.0F);
  const Stream stream;
  const auto x = stream.upload(values);
  const auto y = stream.upload(values);
  const auto out = stream.alloc<float>(kCount);
  ::VectorAdd<float>({.BLOCK = kCount})(stream, 1, x, y, out, kCount);
  const std::vector<float> sums = stream.download(out);
  for (int i = 0; i < kCount; ++i) {
    if (sums[i] != 2 * values[i]) throw WrongResult(i, sums[i], 2 * values[i]);
  }
  ChildProcess::send({"ready"});
  ChildProcess::send(
      {fmt::format("{} compiled, NVRTC {}", compile_counts().compiled, nvrtc_is_loaded() ? "loaded" : "not loaded")});
}

}  // namespace tegula::bench
