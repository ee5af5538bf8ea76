#include "check/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "base/format.hpp"
#include "base/process.hpp"
#include "device/exposed.hpp"

namespace tegula::detail {
namespace {

constexpr unsigned kMostReleaseCounts = 1U << 22;
constexpr std::size_t kLargestGuessedHistory = std::size_t{64} << 20;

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

CheckedRegion whole(const Allocation& buffer) {
  CheckedRegion region{};
  region.begin = reinterpret_cast<std::uintptr_t>(buffer.address);
  region.end = region.begin + buffer.bytes;
  // A raw pointer may have a small part of a vast arena.
  region.bounds_only = buffer.bytes > kLargestGuessedHistory;
  return region;
}

}  // namespace

Regions::Regions(const LaunchToCheck& checked) {
  const bool thorough = !checked.instance.options.check_bounds;
  // What is written by the time that a graph runs cannot be known as it is captured.
  const bool follows_writes = thorough && !checked.stream.capturing();
  for (std::size_t i = 0; i < checked.arguments.size(); ++i) {
    const Parameter& parameter = checked.function.parameters[i];
    if (parameter.kind == ParameterKind::Number) continue;
    // A struct, or a table of structs or pointers, may hold any address.
    launch.open = launch.open || parameter.element == ElementType::Other;
    const Region& memory = checked.arguments[i].value().region;
    if (parameter.kind == ParameterKind::Struct) {
      add_struct(checked.stream.queue().backend, parameter, memory);
    } else {
      add_pointer(checked.stream, parameter, memory, follows_writes);
    }
  }
  launch.region_count = static_cast<int>(table.size());
  if (!thorough) return;
  const auto [x, y, z] = checked.grid;
  releases_ = zeroed<unsigned>(checked.stream, std::min(std::bit_ceil(x * y * z), kMostReleaseCounts));
  launch.releases = address_of(releases_);
  launch.releases_mask = static_cast<unsigned>(releases_.size() - 1);
  add_histories(checked.stream);
}

void Regions::add_pointer(const Stream& stream, const Parameter& parameter, const Region& memory, bool follows_writes) {
  CheckedRegion region{};
  region.begin = region.end = reinterpret_cast<std::uintptr_t>(memory.address);
  std::string name = text_of("`{}`", parameter.name);
  if (memory.bytes != kUnknownSize) {
    region.end += memory.bytes;
    if (follows_writes) follow_writes(stream, memory.allocation, region);
  } else if (const auto buffer = exposed_at(stream.queue().backend, region.begin)) {
    region = whole(*buffer);
    if (buffer->address != memory.address) name = "the buffer that " + name + " points into";
  } else {
    region.unbounded = memory.address != nullptr;
    launch.open = launch.open || region.unbounded;
  }
  region.element_bytes = static_cast<int>(size_of(parameter.element));
  region.read_only = parameter.read_only;
  table.push_back(region);
  names.push_back(name);
}

// Its members are not known, so each word that points into a buffer is taken for a pointer.
void Regions::add_struct(const Backend& backend, const Parameter& parameter, const Region& value) {
  for (std::size_t at = 0; at + sizeof(void*) <= value.bytes; at += sizeof(void*)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const char*>(value.address) + at, sizeof word);
    const auto buffer = exposed_at(backend, word);
    if (!buffer) continue;
    table.push_back(whole(*buffer));
    names.push_back(text_of("the buffer of the pointer at byte {} of `{}`", at, parameter.name));
  }
}

// Each run of overlapping regions gets one history, if any of them can be written.
void Regions::add_histories(const Stream& stream) {
  std::vector<CheckedRegion*> sorted;
  for (CheckedRegion& region : table) {
    if (region.end != region.begin && !region.bounds_only) sorted.push_back(&region);
  }
  std::ranges::sort(sorted, {}, &CheckedRegion::begin);
  for (auto first = sorted.begin(), next = first; first != sorted.end(); first = next) {
    const std::uint64_t begin = (*first)->begin / 8 * 8;
    std::uint64_t end = (*first)->end;
    unsigned cell_bytes = 8;
    bool writable = false, read_only = false;
    for (; next != sorted.end() && (*next)->begin < end; ++next) {
      end = std::max(end, (*next)->end);
      cell_bytes = std::min<unsigned>(cell_bytes, (*next)->element_bytes != 0 ? (*next)->element_bytes : 4);
      writable = writable || !(*next)->read_only;
      read_only = read_only || (*next)->read_only;
    }
    if (!writable) continue;
    const std::size_t cells = cdiv(end - begin, cell_bytes);
    histories_.push_back(zeroed<std::uint64_t>(stream, (read_only ? 3 : 2) * cells));
    for (auto region = first; region != next; ++region) {
      (*region)->history = address_of(histories_.back());
      (*region)->const_reads = read_only ? (*region)->history + 2 * cells : nullptr;
      (*region)->history_begin = begin;
      (*region)->cell_bits = std::countr_zero(cell_bytes);
    }
  }
}

}  // namespace tegula::detail
