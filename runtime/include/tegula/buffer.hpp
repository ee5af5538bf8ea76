// Memory on a device: `Buffer` owns it, and `Span` and `Pointer` refer to it.
#pragma once
#include <cstddef>
#include <memory>
#include <tegula/detail/alias.hpp>
#include <tegula/dsl/complex_number.hpp>
#include <tegula/dsl/numbers.hpp>
#include <type_traits>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier)

namespace tegula {
namespace detail {

class Allocation;

inline constexpr std::size_t kUnknownSize = ~std::size_t{0};

/// Untyped memory. A raw pointer has no allocation.
struct Region {
  void* address = nullptr;
  std::size_t bytes = 0;
  Allocation* allocation = nullptr;
};

/// Notes that the address has left our sight, so that any stream may be using it.
void expose(Allocation* allocation) noexcept;
void check_subspan(std::size_t offset, std::size_t count, std::size_t size);
/// `count * element_bytes`, or an error if that is negative or overflows.
std::size_t byte_count(std::size_t count, std::size_t element_bytes);

template <class Cuda, class Ours>
concept Twin = (std::is_same_v<Cuda, __half> && std::is_same_v<Ours, f16>) ||
               (std::is_same_v<Cuda, __nv_bfloat16> && std::is_same_v<Ours, bf16>) ||
               (std::is_same_v<Cuda, __nv_fp8_e4m3> && std::is_same_v<Ours, f8e4m3>) ||
               (std::is_same_v<Cuda, __nv_fp8_e5m2> && std::is_same_v<Ours, f8e5m2>) ||
               (Complex<Ours> && ForeignComplex<Cuda, RealPart<Ours>>) ||
               (Complex<Cuda> && ForeignComplex<Ours, RealPart<Cuda>>);

template <class From, class To>
concept KeepsConst = std::is_const_v<To> || !std::is_const_v<From>;

template <class From, class To>
concept PointsTo = KeepsConst<From, To> &&(std::is_void_v<To> || std::is_same_v<const From, const To> ||
                                           Twin<std::remove_const_t<From>, std::remove_const_t<To>>);

}  // namespace detail

template <class T>
class Buffer;

/// Elements in device memory that something else owns. As with `std::span`, `const` applies to `T`, not to the span.
template <class T>
class Span {
 public:
  using value_type = std::remove_const_t<T>;

  Span() = default;
  Span(T* data, std::size_t size) : region_{const_cast<value_type*>(data), detail::byte_count(size, sizeof(T))} {}
  explicit Span(detail::Region region) noexcept : region_(region) {}
  template <detail::PointsTo<T> U>
  Span(const Span<U>& other) noexcept : region_(other.region()) {}
  template <class U>
  Span(const Buffer<U>&&) = delete;  // The span would outlive the buffer. Give the buffer a name.
  template <class U>
  Span& operator=(const Buffer<U>&&) = delete;  // The span would outlive the buffer. Give the buffer a name.

  /// The device's address. The host can read through it only on the CPU and in pinned or managed memory.
  [[nodiscard]] T* data() const noexcept {
    detail::expose(region_.allocation);
    return static_cast<T*>(region_.address);
  }
  [[nodiscard]] std::size_t size() const noexcept { return region_.bytes / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return region_.bytes; }
  [[nodiscard]] bool empty() const noexcept { return region_.bytes == 0; }

  [[nodiscard]] Span subspan(std::size_t offset, std::size_t count) const {
    detail::check_subspan(offset, count, size());
    return Span({static_cast<value_type*>(region_.address) + offset, count * sizeof(T), region_.allocation});
  }
  [[nodiscard]] Span subspan(std::size_t offset) const {
    return subspan(offset, offset < size() ? size() - offset : 0);
  }

  /// The same bytes as elements of another type.
  template <class U>
  requires detail::KeepsConst<T, U>
  [[nodiscard]] Span<U> as() const noexcept {
    return Span<U>({region_.address, region_.bytes - region_.bytes % sizeof(U), region_.allocation});
  }

  [[nodiscard]] const detail::Region& region() const noexcept { return region_; }

 private:
  detail::Region region_;
};

/// Made by a `Stream`. Its memory lives on until every launch that was given it has ended.
template <class T>
class Buffer : public Span<T> {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<detail::Allocation> owner, detail::Region region) noexcept
      : Span<T>(region), owner_(std::move(owner)) {}
  Buffer(Buffer&& other) noexcept : Span<T>(std::exchange<Span<T>>(other, {})), owner_(std::move(other.owner_)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    if (this == &other) return *this;
    Span<T>::operator=(std::exchange<Span<T>>(other, {}));
    owner_ = std::move(other.owner_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  [[nodiscard]] T* data() const& noexcept { return Span<T>::data(); }
  [[nodiscard]] Span<T> subspan(std::size_t offset, std::size_t count) const& {
    return Span<T>::subspan(offset, count);
  }
  [[nodiscard]] Span<T> subspan(std::size_t offset) const& { return Span<T>::subspan(offset); }
  template <class U>
  requires detail::KeepsConst<T, U>
  [[nodiscard]] Span<U> as() const& noexcept { return Span<T>::template as<U>(); }

  void data() const&& = delete;  // The address would outlive the buffer. Give the buffer a name.
  void subspan(std::size_t, std::size_t = 0) const&& = delete;  // The span would outlive the buffer. Give it a name.
  template <class U>
  void as() const&& = delete;  // The span would outlive the buffer. Give the buffer a name.

 private:
  std::shared_ptr<detail::Allocation> owner_;
};

/// Whatever a kernel's `T*` parameter takes: a buffer, a span or a raw pointer.
template <class T>
class Pointer {
 public:
  Pointer(std::nullptr_t = nullptr) noexcept {}
  explicit Pointer(detail::Region region) noexcept : region_(region) {}
  template <detail::PointsTo<T> U>
  Pointer(U* raw) noexcept : region_{const_cast<std::remove_const_t<U>*>(raw), detail::kUnknownSize} {}
  template <detail::PointsTo<T> U>
  Pointer(const Span<U>& span) noexcept : region_(span.region()) {}
  template <detail::PointsTo<T> U>
  Pointer(const Pointer<U>& other) noexcept : region_(other.region()) {}
  template <class U>
  Pointer(const Buffer<U>&&) = delete;  // The pointer would outlive the buffer. Give the buffer a name.

  explicit operator bool() const noexcept { return region_.address != nullptr; }

  /// The `count` elements from `offset` on; an error if a buffer or span is known to be too short for them.
  template <class U = T>
  requires detail::KeepsConst<T, U> &&(std::is_void_v<T> || detail::PointsTo<T, U>)
      [[nodiscard]] Span<U> subspan(std::size_t offset, std::size_t count) const {
    return Span<U>(region_).subspan(offset, count);
  }

  [[nodiscard]] const detail::Region& region() const noexcept { return region_; }

 private:
  detail::Region region_;
};

/// For a function that wraps a launch. A parameter ends with its call, so this `Pointer` takes a temporary buffer too.
template <class T>
struct PointerParameter : Pointer<T> {
  PointerParameter() = default;
  template <class Memory>
  requires std::is_convertible_v<const Memory&, Pointer<T>> PointerParameter(const Memory& memory)
      : Pointer<T>(converted(memory)) {}

 private:
  static Pointer<T> converted(Pointer<T> pointer) { return pointer; }
};

}  // namespace tegula
