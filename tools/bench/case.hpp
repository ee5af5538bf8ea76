// What a file in cases/ is written against. tools/peers/README.md defines the cases and the method.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tegula/tegula.hpp>
#include <tegula/timing.hpp>
#include <type_traits>
#include <utility>
#include <vector>

#include "bench/host_data.hpp"

namespace tegula::bench {

/// What a case's rate counts. A host time has no work and no unit.
struct Work {
  double amount = 0;
  std::string_view unit;
  double per_microsecond = 0;  ///< The amount per microsecond that makes a rate of 1.
};
inline Work bytes(double count) { return {count, "GB/s", 1e3}; }
inline Work flops(double count) { return {count, "TFLOP/s", 1e6}; }
inline Work keys(double count) { return {count, "Gkey/s", 1e3}; }

/// "f32", "bf16", "i32", "u8", ...: an element type within a case's name.
template <class T>
std::string dtype() {
  const char* kind = std::is_same_v<T, bf16> ? "bf" : !std::is_integral_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
  return kind + std::to_string(8 * sizeof(T));
}

/// The same elements on the device and on the host. For an output, `host` is fetched before each check.
template <class T>
struct Array {
  Buffer<T> device;
  std::span<const T> host;
};

/// Another way to do a case's work, tried by `--sweep`.
struct Configuration {
  std::string label;
  std::function<void()> run;
  /// If set, what `sweep_in_parallel` runs instead: the same kernels, on outputs of its own.
  std::function<void()> rehearse = {};
};

struct Workload {
  /// Queues the work as the library does it unasked. This is the time that is reported.
  std::function<void()> run;
  /// Throws `WrongResult` unless the outputs' `host` sides are right.
  std::function<void()> check;
  std::vector<Configuration> sweep = {};
  /// Set this if the sweep's runs share no scratch memory: all are then run at once first, which compiles them in
  /// parallel.
  bool sweep_in_parallel = false;
};

struct Result {
  std::string peer;  ///< "tegula", or "*_floor" for a bound that was measured beside it
  double microseconds = 0;
  std::string note;
};

/// One run of one case. It owns the arrays that it hands out. In a rehearsal they are all zero, each
/// configuration is launched once, and nothing is checked or timed.
class Bench {
 public:
  Bench(Stream& on, bool small, bool sweeps) : stream(on), small_(small), sweeps_(sweeps) {}

  Stream& stream;

  /// An input whose values `fill(std::span<T>)` writes.
  template <class T, class Fill>
  Array<T>& input(std::int64_t count, Fill fill) {
    const std::span<T> host = host_memory<T>(count);
    if (!stream.rehearsing()) fill(host);
    return keep(Array<T>{stream.upload(host), host});
  }

  /// An input of values `draw(Random&)`. Each input has a stream of its own.
  template <class T, class Draw>
  Array<T>& random(std::int64_t count, Draw draw) {
    return input<T>(count, [&](std::span<T> host) { fill_random(host, kept_.size(), draw); });
  }

  template <class T>
  Array<T>& normal(std::int64_t count, float scale = 1) {
    return random<T>(count, [scale](Random& source) { return scale * source.normal(); });
  }

  /// An output: it is filled with 0xFF bytes before each run that is checked.
  template <class T>
  Array<T>& output(std::int64_t count) {
    const std::span<T> host = host_memory<T>(count);
    Array<T>& array = keep(Array<T>{stream.alloc<T>(count), host});
    outputs_.push_back({[this, &array] { stream.fill(array.device.template as<std::uint8_t>(), 0xFF); },
                        [this, &array, host] { stream.copy(Span<T>(host.data(), host.size()), array.device); }});
    return array;
  }

  /// Checks the workload, times it on the device, and checks it again. If the card cannot hold its usual
  /// configuration, the fastest of its sweep stands in.
  void measure(const Workload& workload);

  /// For a kernel with no choice of its own: reports the fastest configuration. One that does not compile or fit is
  /// passed over, and one that is wrong fails the case.
  void measure_fastest(const std::vector<Configuration>& all, const std::function<void()>& check);

  /// For a case that holds its own clock: poisons the outputs, runs, fetches them and checks.
  void verify(const std::function<void()>& run, const std::function<void()>& check);
  void report(double microseconds, std::string note = {}, std::string peer = "tegula");

  /// Whether this is a quick run at small sizes.
  bool small() const { return small_; }
  const std::vector<Result>& results() const { return results_; }

 private:
  struct Output {
    std::function<void()> poison;
    std::function<void()> fetch;
  };

  template <class T>
  std::span<T> host_memory(std::int64_t count) {
    return {static_cast<T*>(host_bytes(count * sizeof(T))), static_cast<std::size_t>(count)};
  }

  template <class T>
  Array<T>& keep(Array<T> array) {
    auto owned = std::make_shared<Array<T>>(std::move(array));
    kept_.push_back(owned);
    return *owned;
  }

  void* host_bytes(std::size_t size);
  struct Swept {
    std::vector<std::pair<double, const Configuration*>> finalists;  ///< with their times by the full method
    std::string wrong;                                               ///< what a check said, if any failed
  };

  void sweep(const Workload& workload);
  Swept try_each(const std::vector<Configuration>& all, const std::function<void()>& check);
  double time(const std::function<void()>& run, const TimingOptions& options) const;

  bool small_;
  bool sweeps_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Output> outputs_;
  std::vector<Result> results_;
};

/// Cases run in worker processes, so that a fault or a hang costs one result.
enum class Process {
  Shared,      ///< with the cases next to it
  EmptyCache,  ///< its own, with an empty disk cache
  NoDevice,    ///< its own, which leaves the GPU alone: the stream is the CPU's
  SideBySide,  ///< as both of those, and at the same time as others of its kind, on up to half the cores
  SecondRun,   ///< its own, after another that has filled the disk cache
};

/// One variant of a kernel, with arguments that serve only to choose it.
struct Variant {
  DynamicKernel kernel;
  std::vector<Argument> like;
};

struct Case {
  std::string name;  ///< family/dtype/shape
  Work work;
  std::function<void(Bench&)> body;
  Process process = Process::Shared;
  /// If set, what `body` launches. The variants of all the cases are compiled in parallel, before the first is run.
  std::function<std::vector<Variant>()> variants = {};

  std::string family() const { return name.substr(0, name.find('/')); }
};

/// The cases of one run, at the peers' sizes or at small ones.
class Cases {
 public:
  Cases(bool small, bool on_cpu);

  bool small() const { return small_; }
  bool on_cpu() const { return on_cpu_; }

  template <class Size>
  std::vector<Size> sizes(std::initializer_list<Size> full, std::initializer_list<Size> small) const {
    return small_ ? small : full;
  }

  void add(std::string name, Work work, std::function<void(Bench&)> body, Process process = Process::Shared);
  void add(Case each) { cases_.push_back(std::move(each)); }
  const std::vector<Case>& all() const { return cases_; }

 private:
  bool small_;
  bool on_cpu_;
  std::vector<Case> cases_;
};

/// What generated shapes are drawn from: TEGULA_BENCH_SEED, or 1.
std::uint64_t shape_seed();

/// Each file of cases defines one of these at namespace scope.
class Registration {
 public:
  explicit Registration(void (*add_cases)(Cases&));
};

}  // namespace tegula::bench
