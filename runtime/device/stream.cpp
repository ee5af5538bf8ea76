#include <algorithm>
#include <cstdint>
#include <tegula/graph.hpp>
#include <tegula/stream.hpp>

#include "base/format.hpp"
#include "base/process.hpp"
#include "device/backend.hpp"
#include "device/exposed.hpp"

namespace tegula {
namespace detail {
namespace {

void check_not_capturing(Queue& queue, std::string_view action) {
  if (!queue.capturing()) return;
  fail(ErrorKind::InvalidArgument,
       "{} waits for the stream, which is being captured. Do it before or after the capture.", action);
}

void use_memory(Queue& queue, const Region& region) {
  if (region.address == nullptr) fail(ErrorKind::InvalidArgument, "a copy or fill was given a null pointer.");
  queue.use(region);
}

// Another GPU's buffer is used through that GPU's courier, which waits for the copy so that the buffer's free does too.
// A CPU's buffer is plain host memory, which the driver has done with when the call returns.
template <class Copy>
void copy_with(Queue& queue, const Region& to, const Region& from, const Copy& copy) {
  std::vector<Queue*> couriers;
  for (const Region* side : {&to, &from}) {
    Backend& owner = side->allocation != nullptr ? side->allocation->home->backend : queue.backend;
    const bool is_idle = !queue.runs_work || (side->allocation != nullptr && !side->allocation->home->runs_work);
    if (&owner == &queue.backend || queue.backend.target.kind != TargetKind::Gpu || is_idle) {
      use_memory(queue, *side);
      continue;
    }
    check_not_capturing(queue, "a copy between devices");
    if (owner.target.kind != TargetKind::Gpu) continue;
    Queue& courier = *couriers.emplace_back(&owner.courier());
    courier.use(*side);
    queue.wait(*courier.record());
  }
  if (queue.runs_work) note_written(to);
  copy();
  for (Queue* courier : couriers) courier->wait(*queue.record());
}

void check_rows(std::string_view side, const Region& region, std::size_t pitch, std::size_t rows,
                std::size_t row_bytes) {
  if (pitch < row_bytes) fail(ErrorKind::InvalidArgument, "the {}'s stride is less than the columns to copy.", side);
  if (row_bytes <= region.bytes && rows - 1 <= (region.bytes - row_bytes) / pitch) return;
  fail(ErrorKind::InvalidArgument, "{} rows of {} bytes, {} bytes apart, do not fit in the {}'s {} bytes.", rows,
       row_bytes, pitch, side, region.bytes);
}

// Rows may interleave, as two bands of columns of one matrix do.
bool sides_overlap(const RowCopy& copy) {
  auto to = reinterpret_cast<std::uintptr_t>(copy.to);
  auto from = reinterpret_cast<std::uintptr_t>(copy.from);
  const std::uintptr_t last_to = to + (copy.rows - 1) * copy.to_pitch;
  const std::uintptr_t last_from = from + (copy.rows - 1) * copy.from_pitch;
  if (last_to + copy.row_bytes <= from || last_from + copy.row_bytes <= to) return false;
  while (to <= last_to && from <= last_from) {
    if (std::max(to, from) - std::min(to, from) < copy.row_bytes) return true;
    if (to < from) {
      to += copy.to_pitch;
    } else {
      from += copy.from_pitch;
    }
  }
  return false;
}

[[noreturn]] void fail_overlap() {
  fail(ErrorKind::InvalidArgument, "a copy's two sides overlap. Copy through a scratch buffer.");
}

void check_managed(Queue& queue, const Region& region) {
  if (region.allocation != nullptr && region.allocation->kind != MemoryKind::Managed) {
    fail(ErrorKind::InvalidArgument, "only managed memory takes a prefetch or advice. Make it with alloc_managed.");
  }
  queue.use(region);
}

}  // namespace

void expose(Allocation* allocation) noexcept {
  if (allocation == nullptr || allocation->exposed.load(std::memory_order_relaxed)) return;
  if (!allocation->exposed.exchange(true, std::memory_order_relaxed)) remember_exposed(*allocation);
}

void check_subspan(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset <= size && count <= size - offset) return;
  fail(ErrorKind::InvalidArgument, "subspan({}, {}) does not lie within {} elements.",
       static_cast<std::ptrdiff_t>(offset), static_cast<std::ptrdiff_t>(count), size);
}

std::size_t byte_count(std::size_t count, std::size_t element_bytes) {
  const auto as_signed = static_cast<std::ptrdiff_t>(count);
  if (as_signed < 0) fail(ErrorKind::InvalidArgument, "a count of {} elements is negative.", as_signed);
  if (count > PTRDIFF_MAX / element_bytes) {
    fail(ErrorKind::OutOfMemory, "{} elements of {} bytes are more than any memory holds.", count, element_bytes);
  }
  return count * element_bytes;
}

}  // namespace detail

using detail::fail;
using detail::Queue;
using detail::Region;

void Event::sync() const {
  detail::claim_process();
  if (!marker_) return;
  marker_->sync();
  detail::raise_first(marker_->verdicts);
}

bool Event::done() const {
  detail::claim_process();
  return !marker_ || marker_->done();
}

double Event::seconds_since(const Event& start) const {
  if (!marker_ || !start.marker_ || &marker_->backend != &start.marker_->backend) {
    fail(ErrorKind::InvalidArgument, "the time between two events needs both recorded, on one device.");
  }
  start.sync();
  sync();
  return marker_->seconds_since(*start.marker_);
}

Stream::Stream(Device device) {
  detail::claim_process();
  queue_ = device.backend().make_queue();
}

Stream Stream::borrow(CUstream_st* handle) { return Stream(detail::borrow_cuda_queue(handle)); }

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream old(std::move(other));
  queue_.swap(old.queue_);
  return *this;
}

Stream::~Stream() {
  if (!queue_ || detail::forked()) return;
  std::unique_lock lock(queue_->counters_mutex);
  queue_->counters.reset();
  lock.unlock();
  queue_->verdicts.drop_pending();
  queue_->close();
}

Queue& Stream::queue() const {
  if (detail::forked()) detail::fail_in_forked_child();
  if (!queue_) fail(ErrorKind::InvalidArgument, "the stream has been moved from.");
  return *queue_;
}

Device Stream::device() const { return Device(queue().backend); }
CUstream_st* Stream::native() const { return queue().native(); }
bool Stream::capturing() const { return queue().capturing(); }
bool Stream::rehearsing() const { return !queue().runs_work; }

void Stream::sync() const {
  detail::check_not_capturing(queue(), "sync()");
  const detail::VerdictList due = queue_->verdicts.due();
  queue_->sync();
  queue_->verdicts.raise(due);
}

bool Stream::done() const { return !capturing() && queue_->done(); }

Event Stream::record() const {
  Event event;
  event.marker_ = queue().record();
  if (event.marker_) event.marker_->verdicts = queue_->verdicts.due();
  return event;
}

void Stream::wait(const Event& event) const {
  if (!event.marker_) return;
  queue().wait(*event.marker_);
  queue_->verdicts.add(event.marker_->verdicts);
}

std::shared_ptr<detail::Allocation> Stream::allocate(Region& region, detail::MemoryKind kind) const {
  Queue& on = queue();
  if (region.bytes == 0) return nullptr;
  constexpr std::size_t kMostLent = std::size_t{32} << 20;  // Graphs share the memory of their allocation nodes.
  const bool is_lent = kind == detail::MemoryKind::Scratch && region.bytes <= kMostLent && on.lends_scratch();
  std::shared_ptr<detail::Allocation> memory =
      is_lent ? on.lend_scratch(region.bytes) : on.allocate(region.bytes, kind);
  memory->bytes = region.bytes;
  region.address = memory->address;
  region.allocation = memory.get();
  return memory;
}

Buffer<unsigned> Stream::counters() const {
  Buffer<unsigned> words = scratch<unsigned>(64);
  fill(words, 0);
  return words;
}

Buffer<unsigned> detail::kept_counters(const Stream& stream, const Options& options) {
  const auto fresh = [&] {
    Buffer<unsigned> counters = stream.scratch<unsigned>(kKeptCounters);
    stream.fill(counters, 0U);
    return counters;
  };
  // A checked launch may stop part of the way, and on the CPU new ones cost little.
  if (!stream.device().is_cuda() || options.check || options.check_bounds) return fresh();
  Queue& queue = stream.queue();
  // A graph may be replayed on any stream, so it has its own. The end of a caller's own capture cannot be seen.
  if (stream.capturing() && !queue.lends_scratch()) return fresh();
  const std::lock_guard lock(queue.counters_mutex);
  auto& kept = queue.lends_scratch() ? queue.graph_counters : queue.counters;
  if (!kept) kept = fresh().region().allocation->shared_from_this();
  return {kept, {kept->address, kept->bytes, kept.get()}};
}

void Stream::copy_bytes(const Region& to, const Region& from) const {
  Queue& on = queue();
  if (to.bytes != from.bytes) {
    fail(ErrorKind::InvalidArgument, "cannot copy {} bytes to {} bytes. Take a subspan of the longer.", from.bytes,
         to.bytes);
  }
  if (to.bytes == 0) return;
  detail::copy_with(on, to, from, [&] {
    const auto [low, high] =
        std::minmax({reinterpret_cast<std::uintptr_t>(to.address), reinterpret_cast<std::uintptr_t>(from.address)});
    if (low == high) return;
    if (high - low < to.bytes) detail::fail_overlap();
    on.copy(to.address, from.address, to.bytes);
  });
}

void Stream::copy_and_wait(const Region& to, const Region& from) const {
  detail::check_not_capturing(queue(), "an upload or download");
  copy_bytes(to, from);
  sync();
}

void Stream::copy_rows(const Region& to, std::size_t to_pitch, const Region& from, std::size_t from_pitch,
                       std::size_t rows, std::size_t row_bytes) const {
  Queue& on = queue();
  if (rows == 0 || row_bytes == 0) return;
  detail::check_rows("destination", to, to_pitch, rows, row_bytes);
  detail::check_rows("source", from, from_pitch, rows, row_bytes);
  detail::copy_with(on, to, from, [&] {
    if (to.address == from.address && to_pitch == from_pitch) return;
    const detail::RowCopy copy{to.address, to_pitch, from.address, from_pitch, rows, row_bytes};
    if (detail::sides_overlap(copy)) detail::fail_overlap();
    on.copy_rows(copy);
  });
}

void Stream::fill_bytes(const Region& to, const void* value, std::size_t value_bytes) const {
  Queue& on = queue();
  if (to.bytes == 0) return;
  detail::use_memory(on, to);
  if (on.runs_work) detail::note_written(to);
  on.fill(to.address, to.bytes, {static_cast<const char*>(value), value_bytes});
}

void Stream::prefetch_bytes(const Region& managed, Device to) const {
  detail::check_managed(queue(), managed);
  if (to.is_cuda() && to != device()) {
    fail(ErrorKind::InvalidArgument, "a stream of {} cannot prefetch to {}.", device().name(), to.name());
  }
  if (managed.bytes != 0) queue_->prefetch(managed, !to.is_cuda());
}

void Stream::advise_bytes(const Region& managed, Advice advice) const {
  detail::check_managed(queue(), managed);
  if (managed.bytes != 0) queue_->advise(managed, advice);
}

Graph::Graph(const Stream& stream, void (*work)(void*), void* state)
    : recording_(stream.queue().capture([&] { work(state); })) {}

void Graph::replay(const Stream& stream) const {
  Queue& queue = stream.queue();
  if (!recording_) fail(ErrorKind::InvalidArgument, "the graph has been moved from.");
  if (!queue.runs_work) return;
  if (&queue.backend != &recording_->backend) {
    fail(ErrorKind::InvalidArgument, "a graph captured on {} cannot be replayed on another device or context.",
         recording_->backend.name());
  }
  for (const auto& memory : recording_->buffers) queue.use({memory->address, 0, memory.get()});
  recording_->replay(queue);
  if (recording_->verdicts.empty() || !queue.capturing()) return queue.verdicts.add(recording_->verdicts);
  for (const auto& verdict : recording_->verdicts) queue.keep_verdict(verdict);
}

}  // namespace tegula
