#include "device/idle_queue.hpp"

#include <cstdint>
#include <cstdlib>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::uintptr_t kIdleAlignment = 256;

// No processor maps these addresses, so a pointer that escapes to a real launch faults, and overwrites nothing.
void* unmapped_address(std::size_t bytes) {
  constexpr std::uintptr_t kFirst = std::uintptr_t{1} << 62;
  static std::atomic<std::uintptr_t> taken = 0;
  return reinterpret_cast<void*>(kFirst + taken.fetch_add((bytes / kIdleAlignment + 1) * kIdleAlignment) % kFirst);
}

// The host may write to pinned and managed memory.
class ZeroedHostMemory final : public Allocation {
 public:
  ZeroedHostMemory(std::shared_ptr<Queue> made_by, MemoryKind of_kind, std::size_t size)
      : Allocation(std::move(made_by), of_kind) {
    address = std::calloc(size, 1);
    if (address == nullptr) fail(ErrorKind::OutOfMemory, "cannot allocate {} of host memory.", size_text(size));
  }
  ~ZeroedHostMemory() override { std::free(address); }
};

class IdleRecording final : public Recording {
 public:
  using Recording::Recording;

  void replay(Queue& /*queue*/) override {
    fail(ErrorKind::InvalidArgument, "a graph that was captured in a rehearsal is empty. Capture it on a real stream.");
  }
};

}  // namespace

std::shared_ptr<Allocation> IdleQueue::allocate(std::size_t bytes, MemoryKind kind) {
  if (kind == MemoryKind::Pinned || kind == MemoryKind::Managed)
    return std::make_shared<ZeroedHostMemory>(shared_from_this(), kind, bytes);
  auto memory = std::make_shared<Allocation>(shared_from_this(), kind);
  memory->address = unmapped_address(bytes);
  return memory;
}

std::shared_ptr<Recording> IdleQueue::end_capture() {
  capturing_ = false;
  return std::make_shared<IdleRecording>(backend);
}

}  // namespace tegula::detail
