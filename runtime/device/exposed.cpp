#include "device/exposed.hpp"

#include <mutex>
#include <new>
#include <vector>

#include "base/process.hpp"

namespace tegula::detail {
namespace {

struct Exposed {
  // No allocation is kept alive here, or destroyed while the lock is held.
  struct Entry {
    const Backend* backend;
    std::uintptr_t begin;
    std::size_t bytes;
    std::weak_ptr<Allocation> memory;
  };

  std::mutex mutex;
  std::vector<Entry> entries;
  std::size_t next_sweep = 0;
};

}  // namespace

void remember_exposed(Allocation& memory) noexcept {
  if (forked()) return;
  try {
    auto& exposed = immortal<Exposed>();
    const std::lock_guard lock(exposed.mutex);
    if (exposed.entries.size() >= exposed.next_sweep) {
      std::erase_if(exposed.entries, [](const Exposed::Entry& entry) { return entry.memory.expired(); });
      exposed.next_sweep = 2 * exposed.entries.size() + 16;
    }
    exposed.entries.push_back({&memory.home->backend, reinterpret_cast<std::uintptr_t>(memory.address), memory.bytes,
                               memory.weak_from_this()});
  } catch (const std::bad_alloc&) {  // Its pointers will have no bounds.
  }
}

std::shared_ptr<Allocation> exposed_at(const Backend& backend, std::uintptr_t address) {
  auto& exposed = immortal<Exposed>();
  const std::lock_guard lock(exposed.mutex);
  for (const Exposed::Entry& entry : exposed.entries) {
    if (entry.backend != &backend || address - entry.begin >= entry.bytes) continue;
    if (auto memory = entry.memory.lock()) return memory;
  }
  return nullptr;
}

}  // namespace tegula::detail
