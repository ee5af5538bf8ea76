// An ordered queue of work on one device, and events between such queues.
#pragma once
#include <cstddef>
#include <iterator>
#include <memory>
#include <tegula/buffer.hpp>
#include <tegula/device.hpp>
#include <tegula/options.hpp>
#include <type_traits>
#include <vector>

struct CUstream_st;  // What `CUstream` and `cudaStream_t` point to.

namespace tegula {
namespace detail {

class Queue;
class Marker;

enum class MemoryKind { Device, Scratch, Pinned, Managed };

template <class Range>
using RangeElement = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>;

template <class Range>
concept HostRange = std::is_trivially_copyable_v<RangeElement<Range>> && !requires(const Range& range) {
  range.region();
};

}  // namespace detail

/// A point in a stream's work. Copies refer to the same point.
class Event {
 public:
  /// An event that has already happened, and has no time.
  Event() = default;

  void sync() const;
  [[nodiscard]] bool done() const;
  /// Device time from `start` to this event, after waiting for both.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  friend class Stream;
  std::shared_ptr<detail::Marker> marker_;
};

/// How managed memory will be used.
enum class Advice { ReadMostly, PreferDevice, PreferHost, AccessedByDevice };

/// Work on a GPU's stream is asynchronous unless it says that it waits. Work on the CPU's is done when the call
/// returns.
class Stream {
 public:
  Stream() : Stream(Device()) {}
  explicit Stream(Device device);
  explicit Stream(std::shared_ptr<detail::Queue> queue) noexcept : queue_(std::move(queue)) {}
  /// Wraps a caller's CUDA stream, in that stream's context. The handle must outlive the result, which does not wait.
  static Stream borrow(CUstream_st* handle);

  Stream(Stream&& other) noexcept = default;
  Stream& operator=(Stream&& other) noexcept;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] Device device() const;
  /// The `CUstream` or `cudaStream_t`; null on the CPU.
  [[nodiscard]] CUstream_st* native() const;

  void sync() const;
  [[nodiscard]] bool done() const;
  /// Whether work is going into a graph rather than running.
  [[nodiscard]] bool capturing() const;
  /// Whether this is the stream of a `Rehearsal`, which runs nothing.
  [[nodiscard]] bool rehearsing() const;

  [[nodiscard]] Event record() const;
  /// Later work on this stream starts after `event`.
  void wait(const Event& event) const;

  /// Uninitialised memory for use on any stream of this device.
  template <class T>
  [[nodiscard]] Buffer<T> alloc(std::size_t count) const {
    return make<T>(count, detail::MemoryKind::Device);
  }
  /// Uninitialised memory for this stream alone. The cheapest to make and destroy, in a graph too.
  template <class T>
  [[nodiscard]] Buffer<T> scratch(std::size_t count) const {
    return make<T>(count, detail::MemoryKind::Scratch);
  }
  /// 64 words of scratch memory, all zero, for one launch's tickets.
  [[nodiscard]] Buffer<unsigned> counters() const;
  /// Page-locked host memory, whose copies overlap with kernels.
  template <class T>
  [[nodiscard]] Buffer<T> alloc_pinned(std::size_t count) const {
    return make<T>(count, detail::MemoryKind::Pinned);
  }
  /// Memory that moves between host and device on demand.
  template <class T>
  [[nodiscard]] Buffer<T> alloc_managed(std::size_t count) const {
    return make<T>(count, detail::MemoryKind::Managed);
  }

  /// A new buffer with the elements of a contiguous range. Waits for the stream.
  template <detail::HostRange Range>
  [[nodiscard]] Buffer<detail::RangeElement<Range>> upload(const Range& from) const {
    auto buffer = alloc<detail::RangeElement<Range>>(std::size(from));
    upload(buffer, from);
    return buffer;
  }
  /// Overwrites `to`, which has the range's size. Waits for the stream.
  template <detail::HostRange Range>
  void upload(const Span<detail::RangeElement<Range>>& to, const Range& from) const {
    copy_and_wait(to.region(), Span(std::data(from), std::size(from)).region());
  }

  /// Waits for the stream.
  template <class T>
  [[nodiscard]] std::vector<std::remove_const_t<T>> download(const Span<T>& from) const {
    if constexpr (std::is_same_v<const T, const bool>) {
      const auto bytes = download(from.template as<const unsigned char>());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<std::remove_const_t<T>> values(from.size());
      copy_and_wait({values.data(), from.size_bytes()}, from.region());
      return values;
    }
  }
  template <class T>
  [[nodiscard]] std::vector<std::remove_const_t<T>> download(T* from, std::size_t count) const {
    return download(Span(from, count));
  }

  /// Copies between spans of one size, which do not overlap, in device or host memory.
  template <class T>
  void copy(const Span<T>& to, const std::type_identity_t<Span<const T>>& from) const {
    copy_bytes(writable(to), from.region());
  }
  template <class T>
  void copy(const Span<T>& to, const Buffer<T>& from) const {
    copy_bytes(to.region(), from.region());
  }
  template <class T>
  void copy(T* to, const T* from, std::size_t count) const {
    copy(Span(to, count), Span(from, count));
  }
  /// Copies `rows` rows of `columns` elements. A stride is the elements from one row's start to the next.
  template <class T>
  void copy_2d(const Span<T>& to, std::size_t to_stride, const std::type_identity_t<Span<const T>>& from,
               std::size_t from_stride, std::size_t rows, std::size_t columns) const {
    copy_rows(writable(to), detail::byte_count(to_stride, sizeof(T)), from.region(),
              detail::byte_count(from_stride, sizeof(T)), rows, detail::byte_count(columns, sizeof(T)));
  }

  template <class T>
  void fill(const Span<T>& to, const std::type_identity_t<T>& value) const {
    fill_bytes(writable(to), &value, sizeof(T));
  }
  template <class T>
  void fill(T* to, std::size_t count, const std::type_identity_t<T>& value) const {
    fill(Span(to, count), value);
  }

  /// Moves managed memory to this stream's GPU or to the CPU.
  template <class T>
  void prefetch(const Span<T>& managed, Device to) const {
    prefetch_bytes(managed.region(), to);
  }
  template <class T>
  void advise(const Span<T>& managed, Advice advice) const {
    advise_bytes(managed.region(), advice);
  }

  [[nodiscard]] detail::Queue& queue() const;

 private:
  template <class T>
  [[nodiscard]] Buffer<T> make(std::size_t count, detail::MemoryKind kind) const {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>, "a buffer holds plain, writable data");
    detail::Region region{nullptr, detail::byte_count(count, sizeof(T))};
    auto owner = allocate(region, kind);
    return {std::move(owner), region};
  }
  template <class T>
  static const detail::Region& writable(const Span<T>& span) {
    static_assert(!std::is_const_v<T>, "the destination is const");
    return span.region();
  }

  std::shared_ptr<detail::Allocation> allocate(detail::Region& region, detail::MemoryKind kind) const;
  void copy_bytes(const detail::Region& to, const detail::Region& from) const;
  void copy_and_wait(const detail::Region& to, const detail::Region& from) const;
  void copy_rows(const detail::Region& to, std::size_t to_pitch, const detail::Region& from, std::size_t from_pitch,
                 std::size_t rows, std::size_t row_bytes) const;
  void fill_bytes(const detail::Region& to, const void* value, std::size_t value_bytes) const;
  void prefetch_bytes(const detail::Region& managed, Device to) const;
  void advise_bytes(const detail::Region& managed, Advice advice) const;

  std::shared_ptr<detail::Queue> queue_;
};

namespace detail {
inline constexpr int kKeptCounters = 1024;
/// So many words that are zero, mostly without the cost of clearing them. The library's launch, which has these
/// options, must leave them zero.
Buffer<unsigned> kept_counters(const Stream& stream, const Options& options);
}  // namespace detail

}  // namespace tegula
