#include <algorithm>
#include <array>
#include <tegula/dlpack.hpp>
#include <tegula/tensor.hpp>

#include "base/format.hpp"

namespace tegula {
namespace detail {
namespace {

std::string shape_text(const Dimensions& shape) {
  std::string text;
  for (int axis = 0; axis < shape.rank(); ++axis) text += text_of("{}{}", axis == 0 ? "" : ", ", shape[axis]);
  return "{" + text + "}";
}

[[noreturn]] void refuse(const HostTensor& view, std::string_view problem) {
  fail(ErrorKind::InvalidArgument, "a tensor with extents {} and strides {} {}.", shape_text(view.extents),
       shape_text(view.strides), problem);
}

// Overflow gives -1, which the caller refuses.
Dimensions strides_in_c_order(const Dimensions& extents) {
  std::array<std::int64_t, Dimensions::kMaxRank> strides{};
  std::int64_t stride = 1;
  for (int axis = extents.rank() - 1; axis >= 0; --axis) {
    strides.at(static_cast<std::size_t>(axis)) = stride;
    if (__builtin_mul_overflow(stride, std::max<std::int64_t>(extents[axis], 1), &stride)) stride = -1;
  }
  return Dimensions::of(strides.data(), static_cast<std::size_t>(extents.rank()));
}

// DLPack's DLDataTypeCode.
bool has_type(const DlpackHeader& header, ElementType type) {
  static constexpr std::array kCodes = {-1, 6, 0, 1, 0, 1, 0, 1, 0, 1, 10, 12, 2, 4, 2, 2, 5, 5};
  return header.type_code == kCodes.at(static_cast<std::size_t>(type)) &&
         header.bits == 8 * static_cast<int>(size_of(type)) && header.lanes == 1;
}

}  // namespace

HostTensor::HostTensor(const Region& memory, std::size_t element_bytes, const Dimensions& of_extents,
                       const Dimensions& of_strides)
    : data(memory), extents(of_extents), strides(of_strides.rank() == 0 ? strides_in_c_order(of_extents) : of_strides) {
  if (strides.rank() != extents.rank()) refuse(*this, "needs one stride for each extent");
  std::int64_t reach = 1;
  bool empty = false;
  bool overflow = false;
  for (int axis = 0; axis < extents.rank(); ++axis) {
    if (extents[axis] < 0 || strides[axis] < 0)
      refuse(*this, "has a negative extent or stride. Make a contiguous copy");
    std::int64_t span = 0;
    empty = empty || extents[axis] == 0;
    overflow = __builtin_mul_overflow(extents[axis] - 1, strides[axis], &span) ||
               __builtin_add_overflow(reach, span, &reach) || overflow;
  }
  if (empty) reach = 0;
  if (!empty && overflow) refuse(*this, "is larger than any memory");
  data.bytes = byte_count(static_cast<std::size_t>(reach), element_bytes);
  if (data.bytes > memory.bytes) {
    refuse(*this, text_of("spans {} elements, but its buffer has {}", reach, memory.bytes / element_bytes));
  }
  if (!empty && data.address == nullptr) refuse(*this, "has a null pointer");
}

const Region& HostTensor::contiguous() const {
  const Dimensions dense = strides_in_c_order(extents);
  for (int axis = 0; axis < extents.rank() && data.bytes != 0; ++axis) {
    if (extents[axis] == 1 || strides[axis] == dense[axis]) continue;
    refuse(*this, "is not contiguous, so it cannot pass for a pointer. Pass its base() and strides, or copy it");
  }
  return data;
}

int HostTensor::axis_of(int axis) const {
  if (axis < -extents.rank() || axis >= extents.rank()) refuse(*this, text_of("has no axis {}", axis));
  return axis < 0 ? axis + extents.rank() : axis;
}

void HostTensor::transpose() {
  const int rows = axis_of(-2);
  std::swap(extents[rows], extents[rows + 1]);
  std::swap(strides[rows], strides[rows + 1]);
}

void check_dlpack(const DlpackHeader& header, ElementType wanted, Device device) {
  enum { kCpu = 1, kCuda = 2, kPinned = 3, kManaged = 13 };  // DLPack's DLDeviceType.
  if (!has_type(header, wanted)) {
    std::string actual = text_of("type code {} with {} bits and {} lanes", header.type_code, header.bits, header.lanes);
    for (int type = 1; type <= static_cast<int>(ElementType::C128); ++type) {
      if (has_type(header, static_cast<ElementType>(type))) actual = name_of(static_cast<ElementType>(type));
    }
    fail(ErrorKind::InvalidArgument, "the DLPack tensor holds {}, not {}.", actual, name_of(wanted));
  }
  const int type = header.device_type;
  if (type == kPinned || type == kManaged) return;
  if (device.is_cuda() ? type == kCuda && header.device_id == device.index() : type == kCpu) return;
  fail(ErrorKind::InvalidArgument, "the DLPack tensor is on {}, not {}.",
       type == kCpu    ? "cpu"
       : type == kCuda ? text_of("cuda:{}", header.device_id)
                       : text_of("a device of type {}", type),
       device.name());
}

}  // namespace detail

AnyTensor::AnyTensor(const Span<std::byte>& memory, ElementType element, const Dimensions& extents,
                     const Dimensions& strides)
    : element_(element), view_(memory.region(), std::max<std::size_t>(size_of(element), 1), extents, strides) {}

Dimensions Dimensions::of(const std::int64_t* values, std::size_t rank) {
  if (rank > kMaxRank) {
    detail::fail(ErrorKind::InvalidArgument, "a tensor has {} axes; the limit is {}. Merge some.",
                 static_cast<std::ptrdiff_t>(rank), kMaxRank);
  }
  Dimensions shape;
  shape.rank_ = static_cast<int>(rank);
  std::copy_n(values, rank, shape.values_);
  return shape;
}

}  // namespace tegula
