// An array in device memory with extents and strides: what a kernel's `Tiled` parameter takes.
#pragma once
#include <cstddef>
#include <cstdint>
#include <tegula/buffer.hpp>
#include <tegula/element_type.hpp>
#include <tegula/options.hpp>
#include <type_traits>
#include <vector>

namespace tegula {

/// Up to four extents or strides, the outermost first.
class Dimensions {
 public:
  static constexpr int kMaxRank = 4;

  Dimensions() = default;
  template <detail::Count... Values>
  requires(sizeof...(Values) >= 1 && sizeof...(Values) <= kMaxRank) Dimensions(Values... values)
      : values_{static_cast<std::int64_t>(values)...}, rank_(sizeof...(Values)) {}
  Dimensions(const std::vector<std::int64_t>& values) : Dimensions(of(values.data(), values.size())) {}
  static Dimensions of(const std::int64_t* values, std::size_t rank);

  [[nodiscard]] int rank() const noexcept { return rank_; }
  std::int64_t operator[](int axis) const noexcept { return values_[axis]; }
  std::int64_t& operator[](int axis) noexcept { return values_[axis]; }

 private:
  std::int64_t values_[kMaxRank] = {};
  int rank_ = 0;
};

namespace detail {

struct HostTensor {
  HostTensor() = default;
  /// Checks that the array lies within `memory`. Strides of rank 0 mean C order.
  HostTensor(const Region& memory, std::size_t element_bytes, const Dimensions& of_extents,
             const Dimensions& of_strides);

  /// The elements, if they are in C order with no gaps; else an error.
  [[nodiscard]] const Region& contiguous() const;
  [[nodiscard]] int axis_of(int axis) const;
  void transpose();

  Region data;  // From the first element to the last.
  Dimensions extents, strides;
};

}  // namespace detail

/// A view, which its buffer must outlive. Strides count elements, and are not negative.
template <class T>
class Tensor {
 public:
  /// With no strides, the array is in C order.
  Tensor(const Pointer<T>& first, const Dimensions& extents, const Dimensions& strides = {})
      : view_(first.region(), sizeof(T), extents, strides) {}
  template <detail::PointsTo<T> U>
  Tensor(const Tensor<U>& other) noexcept : view_(other.view()) {}

  [[nodiscard]] int rank() const noexcept { return view_.extents.rank(); }
  /// A negative axis counts from the last.
  [[nodiscard]] std::int64_t extent(int axis) const { return view_.extents[view_.axis_of(axis)]; }
  [[nodiscard]] std::int64_t stride(int axis) const { return view_.strides[view_.axis_of(axis)]; }
  [[nodiscard]] const Dimensions& extents() const noexcept { return view_.extents; }
  [[nodiscard]] const Dimensions& strides() const noexcept { return view_.strides; }
  /// The first element, whatever the strides.
  [[nodiscard]] Pointer<T> base() const noexcept { return Pointer<T>(view_.data); }
  [[nodiscard]] T* data() const noexcept { return Span<T>(view_.data).data(); }

  /// The same elements, with the last two axes swapped.
  [[nodiscard]] Tensor transposed() const {
    Tensor result = *this;
    result.view_.transpose();
    return result;
  }

  /// A tensor passes for a plain pointer only if it is contiguous; if not, this throws.
  template <class U>
  requires detail::PointsTo<T, U>
  operator Pointer<U>() const { return Pointer<U>(view_.contiguous()); }

  [[nodiscard]] const detail::HostTensor& view() const noexcept { return view_; }

 private:
  detail::HostTensor view_;
};

template <class T>
Tensor(const Span<T>&, Dimensions, Dimensions = {}) -> Tensor<T>;
template <class T>
Tensor(T*, Dimensions, Dimensions = {}) -> Tensor<T>;

/// A tensor whose element type is known only at run time, for a `DynamicKernel`.
class AnyTensor {
 public:
  AnyTensor(const Span<std::byte>& memory, ElementType element, const Dimensions& extents,
            const Dimensions& strides = {});
  /// The tensor would outlive the buffer.
  AnyTensor(const Buffer<std::byte>&&, ElementType, const Dimensions&, const Dimensions& = {}) = delete;

  [[nodiscard]] ElementType element() const noexcept { return element_; }
  [[nodiscard]] const detail::HostTensor& view() const noexcept { return view_; }

 private:
  ElementType element_;
  detail::HostTensor view_;
};

}  // namespace tegula
