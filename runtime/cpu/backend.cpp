// The CPU as a device. Its streams are synchronous, so there is never work in flight to keep memory for.
#include "device/backend.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/compilers.hpp"
#include "cpu/module.hpp"
#include "cpu/pool.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kAlignment = 256;  // As on a GPU.

struct HostAllocation final : Allocation {
  using Allocation::Allocation;
  ~HostAllocation() override { std::free(address); }
};

struct HostMarker final : Marker {
  using Marker::Marker;

  void sync() override {}
  bool done() override { return true; }
  double seconds_since(Marker& start) override {
    return std::chrono::duration<double>(time - static_cast<HostMarker&>(start).time).count();
  }

  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

using Steps = std::vector<std::function<void()>>;

void run_grid(const Function& function, Extents grid, void* const* arguments) {
  const auto entry = reinterpret_cast<HostEntry>(function.handle);
  const auto programs = [&](unsigned first, unsigned end) { entry(arguments, grid.data(), first, end); };
  run_on_pool(grid[0] * grid[1] * grid[2], std::ref(programs));
}

// A launch that is kept for a graph, with copies of its arguments.
class RecordedLaunch {
 public:
  RecordedLaunch(const Function& function, Extents grid, void** arguments) : function_(function), grid_(grid) {
    function.pinned = true;
    for (const Parameter& parameter : function.parameters) {
      auto& copy = values_.emplace_back(parameter.bytes / sizeof(Block) + 1);
      std::memcpy(copy.data(), *arguments++, parameter.bytes);
    }
    checks_ = *static_cast<void**>(*arguments);
  }

  void operator()() {
    std::vector<void*> addresses;
    for (auto& value : values_) addresses.push_back(value.data());
    addresses.push_back(&checks_);
    run_grid(function_, grid_, addresses.data());
  }

 private:
  struct alignas(kAlignment) Block {
    std::array<char, kAlignment> bytes;
  };

  const Function& function_;
  Extents grid_;
  std::vector<std::vector<Block>> values_;
  void* checks_ = nullptr;  // A checked entry has one more parameter.
};

class HostQueue final : public Queue {
 public:
  using Queue::Queue;

  void launch(const Function& function, Extents grid, void** arguments) override {
    if (capturing()) return submit(RecordedLaunch(function, grid, arguments));
    const std::lock_guard turn(running_);
    run_grid(function, grid, arguments);
  }

  std::shared_ptr<Allocation> allocate(std::size_t bytes, MemoryKind kind) override {
    auto memory = std::make_shared<HostAllocation>(shared_from_this(), kind);
    // Linux may promise more than it has, and then kill the process when the memory is touched.
    const std::size_t total = backend.properties().memory_bytes;
    if (bytes > total || ::posix_memalign(&memory->address, kAlignment, bytes) != 0) {
      fail(ErrorKind::OutOfMemory,
           "out of memory: cannot allocate {} on the CPU, which has {} in all. Use smaller buffers.", size_text(bytes),
           size_text(total));
    }
    return memory;
  }

  void copy(void* to, const void* from, std::size_t bytes) override { copy_rows({to, bytes, from, bytes, 1, bytes}); }

  void copy_rows(const RowCopy& rows) override {
    submit([rows] {
      for (std::size_t row = 0; row < rows.rows; ++row) {
        std::memmove(static_cast<char*>(rows.to) + row * rows.to_pitch,
                     static_cast<const char*>(rows.from) + row * rows.from_pitch, rows.row_bytes);
      }
    });
  }

  void fill(void* to, std::size_t bytes, std::string_view pattern) override {
    submit([start = static_cast<char*>(to), bytes, value = std::string(pattern)] {
      value.copy(start, value.size());
      std::size_t block = value.size();
      for (std::size_t filled = block; filled < bytes;) {
        std::memcpy(start + filled, start, std::min(block, bytes - filled));
        filled += block;
        if (block < 4096) block = filled;
      }
    });
  }

  std::shared_ptr<Marker> record() override {
    sync();
    return std::make_shared<HostMarker>(backend);
  }
  void wait(Marker& marker) override { marker.sync(); }
  void sync() override { const std::lock_guard turn(running_); }
  bool done() override { return std::unique_lock(running_, std::try_to_lock).owns_lock(); }
  bool capturing() override { return capturing_; }

  void submit(std::function<void()> step) {
    const std::lock_guard turn(running_);
    if (!capturing()) return step();
    steps_.push_back(std::move(step));
  }

 private:
  struct HostRecording final : Recording {
    using Recording::Recording;
    void replay(Queue& queue) override {
      static_cast<HostQueue&>(queue).submit([all = steps] {
        for (const auto& step : *all) step();
      });
    }
    std::shared_ptr<const Steps> steps;
  };

  void begin_capture() override { capturing_ = true; }

  std::shared_ptr<Recording> end_capture() override {
    const std::lock_guard turn(running_);
    capturing_ = false;
    auto recording = std::make_shared<HostRecording>(backend);
    recording->steps = std::make_shared<Steps>(std::exchange(steps_, {}));
    return recording;
  }

  std::atomic<bool> capturing_ = false;
  std::mutex running_;  // Threads that share the stream take turns.
  Steps steps_;
};

class HostBackend final : public Backend {
 public:
  explicit HostBackend(Target compiled_for) : Backend(compiled_for, 0) {
    properties_.name = target.kind == TargetKind::Cpu ? processor_name() : target.name();
    properties_.architecture = target.architecture;
    properties_.multiprocessors = processor_count();
    properties_.programs_per_multiprocessor = 1;
    properties_.memory_bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    if (target.kind == TargetKind::Simulator) {
      properties_.shared_bytes_per_program = std::size_t{target.architecture >= 90 ? 227U : 163U} << 10;
      properties_.shared_bytes_per_multiprocessor = properties_.shared_bytes_per_program + 1024;
    }
  }

  const DeviceProperties& properties() override { return properties_; }
  std::shared_ptr<Queue> make_queue() override { return std::make_shared<HostQueue>(*this); }

 private:
  void load(const Code& code, Function& function) override {
    const auto module = std::make_shared<HostModule>(code, function.name);
    function.handle = reinterpret_cast<void*>(module->entry());
    function.module = module;
  }

  DeviceProperties properties_;
};

struct HostBackends {
  std::mutex mutex;
  std::map<int, HostBackend> by_architecture;
};

}  // namespace

Backend& host_backend(Target target) {
  claim_process();
  auto& backends = immortal<HostBackends>();
  const std::lock_guard lock(backends.mutex);
  return backends.by_architecture.try_emplace(target.architecture, target).first->second;
}

}  // namespace tegula::detail
