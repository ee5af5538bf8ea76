#include "check/regions.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/format.hpp"
#include "base/process.hpp"

namespace tegula::detail {
namespace {

constexpr unsigned kMostReleaseCounts = 1U << 22;

template <class T>
T* address_of(const Span<T>& memory) {
  return static_cast<T*>(memory.region().address);
}

template <class T>
Buffer<T> zeroed(const Stream& stream, std::size_t count, bool lasting = false) {
  try {
    Buffer<T> memory = lasting ? stream.alloc<T>(count) : stream.scratch<T>(count);
    stream.fill(memory, 0);
    return memory;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
    fail(error.kind(), "{}\nChecked mode keeps 16 bytes for each writable element. TEGULA_CHECK=bounds keeps none.",
         error.what());
  }
}

struct WrittenMaps {
  std::mutex mutex;
};

// The map lasts from launch to launch, for as long as checked launches are all that write the allocation.
void follow_writes(const Stream& stream, Allocation* memory, CheckedRegion& region) {
  if (memory == nullptr || memory->exposed || memory->written) return;
  const std::lock_guard lock(immortal<WrittenMaps>().mutex);
  if (memory->written_bytes.empty()) {
    memory->written_bytes = zeroed<unsigned>(stream, memory->bytes / 32 + 1, true);
    stream.sync();  // Another stream may be the next to use it.
  }
  stream.queue().use(memory->written_bytes.region());
  region.written = address_of(memory->written_bytes);
  region.written_begin = reinterpret_cast<std::uintptr_t>(memory->address);
}

}  // namespace

Regions::Regions(const LaunchToCheck& checked) {
  const bool thorough = !checked.instance.options.check_bounds;
  for (std::size_t i = 0; i < checked.arguments.size(); ++i) {
    const Parameter& parameter = checked.function.parameters[i];
    if (parameter.kind == ParameterKind::Number) continue;
    // A struct, or a table of structs or pointers, may hold any address.
    launch.open = launch.open || parameter.element == ElementType::Other;
    if (parameter.kind == ParameterKind::Struct) continue;
    const Region& memory = checked.arguments[i].value().region;
    CheckedRegion region{};
    region.begin = reinterpret_cast<std::uintptr_t>(memory.address);
    region.unbounded = memory.bytes == kUnknownSize && memory.address != nullptr;
    region.end = region.begin + (memory.bytes == kUnknownSize ? 0 : memory.bytes);
    region.element_bytes = static_cast<int>(size_of(parameter.element));
    region.read_only = parameter.read_only;
    launch.open = launch.open || region.unbounded;
    if (thorough) follow_writes(checked.stream, memory.allocation, region);
    table.push_back(region);
    parameters.push_back(&parameter);
  }
  launch.region_count = static_cast<int>(table.size());
  if (!thorough) return;
  const auto [x, y, z] = checked.grid;
  releases_ = zeroed<unsigned>(checked.stream, std::min(std::bit_ceil(x * y * z), kMostReleaseCounts));
  launch.releases = address_of(releases_);
  launch.releases_mask = static_cast<unsigned>(releases_.size() - 1);
  add_histories(checked.stream);
}

// Each run of overlapping regions gets one history, if any of them can be written.
void Regions::add_histories(const Stream& stream) {
  std::vector<CheckedRegion*> sorted;
  for (CheckedRegion& region : table) {
    if (region.end != region.begin) sorted.push_back(&region);
  }
  std::ranges::sort(sorted, {}, &CheckedRegion::begin);
  for (auto first = sorted.begin(), next = first; first != sorted.end(); first = next) {
    const std::uint64_t begin = (*first)->begin / 8 * 8;
    std::uint64_t end = (*first)->end;
    unsigned cell_bytes = 8;
    bool writable = false;
    for (; next != sorted.end() && (*next)->begin < end; ++next) {
      end = std::max(end, (*next)->end);
      cell_bytes = std::min<unsigned>(cell_bytes, (*next)->element_bytes != 0 ? (*next)->element_bytes : 4);
      writable = writable || !(*next)->read_only;
    }
    if (!writable) continue;
    histories_.push_back(zeroed<std::uint64_t>(stream, 2 * cdiv(end - begin, cell_bytes)));
    for (auto region = first; region != next; ++region) {
      (*region)->history = address_of(histories_.back());
      (*region)->history_begin = begin;
      (*region)->cell_bits = std::countr_zero(cell_bytes);
    }
  }
}

}  // namespace tegula::detail
