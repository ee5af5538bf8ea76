// What the CPU and CUDA have in common. Everything above this interface is the same for both.
#pragma once
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tegula/code.hpp>
#include <tegula/device.hpp>
#include <tegula/stream.hpp>
#include <vector>

#include "compile/instance.hpp"
#include "device/verdicts.hpp"

namespace tegula::detail {

class RehearsalNotes;
struct TensorArgument;

/// For classes that are known by their address.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  virtual ~Pinned() = default;
};

/// A loaded variant.
struct Function {
  std::string name;
  std::vector<Parameter> parameters;
  unsigned threads = 0;
  unsigned dynamic_shared_bytes = 0;
  void* handle = nullptr;
  unsigned cluster = 1;
  bool uses_tensor_maps = false;
  bool starts_early = false;
  bool runs_ahead = false;
  std::shared_ptr<void> module;  // The back end's own.
  /// Set by a launch that a graph may hold, or whose end cannot be known. The code then stays loaded.
  mutable std::atomic<bool> pinned = false;
};

/// Each at least 1, and their product under 2^31.
using Extents = std::array<unsigned, 3>;

/// CUDA's limit on y and z. An axis over it changes places with x.
inline constexpr unsigned kShortAxisLimit = 65535;

/// Destroying it frees the memory, once the work that was given it has ended.
class Allocation : public Pinned, public std::enable_shared_from_this<Allocation> {
 public:
  Allocation(std::shared_ptr<Queue> made_by, MemoryKind of_kind) : home(std::move(made_by)), kind(of_kind) {}

  const std::shared_ptr<Queue> home;
  const MemoryKind kind;
  void* address = nullptr;
  bool in_graph = false;  // Made during a capture, by a graph's own allocation node.
  std::atomic<bool> exposed = false;

  // For checked mode, which reports a read of what nothing wrote.
  std::size_t bytes = 0;
  std::atomic<bool> written = false;  // By something other than a checked launch, so that any byte may be.
  Buffer<unsigned> written_bytes;     // A bit for each byte that checked launches have written.
};

inline void note_written(const Region& region) {
  if (region.allocation != nullptr) region.allocation->written.store(true, std::memory_order_relaxed);
}

class Marker : public Pinned {
 public:
  explicit Marker(Backend& owner) : backend(owner) {}

  virtual void sync() = 0;
  virtual bool done() = 0;
  /// Both are done, and of one back end.
  virtual double seconds_since(Marker& start) = 0;

  Backend& backend;
  VerdictList verdicts;
};

class Recording : public Pinned {
 public:
  explicit Recording(Backend& owner) : backend(owner) {}

  virtual void replay(Queue& queue) = 0;

  Backend& backend;
  std::vector<std::shared_ptr<Allocation>> buffers;
  VerdictList verdicts;
};

struct RowCopy {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch;
  std::size_t rows, row_bytes;
};

/// A stream. Sizes are never 0.
class Queue : public Pinned, public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(Backend& owner, bool runs = true) : backend(owner), runs_work(runs) {}

  /// Comes before any work on the region is queued.
  void use(const Region& region) {
    Allocation* const memory = region.allocation;
    if (memory != nullptr && (memory->home.get() != this || keeping_.load(std::memory_order_relaxed))) adopt(*memory);
  }
  std::shared_ptr<Recording> capture(const std::function<void()>& work);
  /// Whether `capture` is running, and the graph will own the scratch memory that is asked for.
  [[nodiscard]] bool lends_scratch() const;
  /// A node that allocates or frees would part two launches that could overlap, so that memory is made outside the
  /// graph.
  std::shared_ptr<Allocation> lend_scratch(std::size_t bytes);
  /// Of work that is being captured.
  void keep_verdict(const std::shared_ptr<Verdict>& verdict);

  /// `arguments` has the address of each parameter's value, and then that of checked mode's pointer.
  virtual void launch(const Function& function, Extents grid, void** arguments) = 0;
  virtual std::shared_ptr<Allocation> allocate(std::size_t bytes, MemoryKind kind) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_rows(const RowCopy& rows) = 0;
  virtual void fill(void* to, std::size_t bytes, std::string_view pattern) = 0;
  virtual void prefetch(const Region& /*managed*/, bool /*to_host*/) {}
  virtual void advise(const Region& /*managed*/, Advice /*advice*/) {}
  virtual std::shared_ptr<Marker> record() = 0;
  virtual void wait(Marker& marker) = 0;
  virtual void sync() = 0;
  virtual bool done() = 0;
  virtual bool capturing() = 0;
  virtual CUstream_st* native() { return nullptr; }
  /// The `Stream` has gone. Buffers may keep this object for longer.
  virtual void close() noexcept {}

  Backend& backend;
  const bool runs_work;
  RehearsalNotes* notes = nullptr;  // In a rehearsal, a launch goes no further than here.
  std::mutex counters_mutex;
  std::shared_ptr<Allocation> counters;        // It refers back to the queue, so a `Stream` drops it.
  Verdicts verdicts;                           // So do these.
  std::shared_ptr<Allocation> graph_counters;  // Of the capture that is running.

 protected:
  /// Memory that another stream made is about to be used on this one.
  virtual void share(Allocation& /*memory*/) {}
  virtual void begin_capture() = 0;
  virtual std::shared_ptr<Recording> end_capture() = 0;

 private:
  void adopt(Allocation& memory);

  std::atomic<bool> keeping_ = false;  // Whether a `Graph` is collecting the buffers that are used.
  std::mutex kept_mutex_;
  std::vector<std::shared_ptr<Allocation>> kept_;
  VerdictList kept_verdicts_;
  std::multimap<std::size_t, std::shared_ptr<Allocation>> lent_;  // By size.
};

/// A device. It is never destroyed.
class Backend : public Pinned {
 public:
  Backend(Target compiled_for, int gpu_index) : target(compiled_for), index(gpu_index) {}

  /// Loads the code that `key` stands for, once. It may be unloaded when no copy of the result is left.
  std::shared_ptr<const Function> function(const std::string& key, const Instance& instance,
                                           const std::function<std::shared_ptr<const Code>()>& obtain);
  /// Unloads all the code that no kernel or graph refers to.
  void unload_unused();
  [[nodiscard]] std::string name() const;

  virtual const DeviceProperties& properties() = 0;
  virtual std::shared_ptr<Queue> make_queue() = 0;
  /// A lasting queue that stands in, on this device, for another device's copies of its buffers.
  Queue& courier();
  virtual int occupancy(const Function& /*function*/) { return 1; }
  virtual void trim() {}
  /// Fills in the map of a tensor whose rows are aligned.
  virtual void map_tensor(const Parameter& /*parameter*/, TensorArgument& /*tensor*/) {}

  const Target target;
  const int index;

 protected:
  /// Sets the function's `handle` and `module`.
  virtual void load(const Code& code, Function& function) = 0;
  /// Whether no launch that is not pinned can still be running.
  virtual bool idle() { return true; }
  /// Comes before the function is destroyed.
  virtual void unload(const Function& /*function*/) {}

 private:
  struct Loaded {
    Function function;
    std::atomic<int> users = 0;
    std::size_t last_lent = 0;
  };

  std::shared_ptr<const Function> lend(Loaded& loaded);
  void unload_beyond(std::size_t spare);

  std::once_flag courier_made_;
  std::shared_ptr<Queue> courier_;
  std::mutex functions_mutex_;
  std::map<std::string, Loaded> functions_;
  std::size_t loans_ = 0;
};

/// The CPU, or for tests the CPU with a GPU's layouts.
Backend& host_backend(Target target);

int cuda_device_count();
/// Whether the machine has a GPU, or a driver that fails to say. The driver may still be unusable.
bool cuda_is_expected();
Backend& cuda_backend(int index);
std::shared_ptr<Queue> borrow_cuda_queue(CUstream_st* handle);

}  // namespace tegula::detail
