#include "common/arrays.hpp"

#include <tegula/detail/aligned_rows.hpp>
#include <utility>

namespace tegula::detail::untyped {
namespace {

std::size_t bytes_for(ElementType type, const Dimensions& extents) {
  std::size_t bytes = size_of(type);
  for (int axis = 0; axis < extents.rank() && bytes != 0; ++axis) bytes = byte_count(extents[axis], bytes);
  return bytes;
}

}  // namespace

std::int64_t extent_of(const Array& array, int back) {
  const Dimensions& extents = array.view().extents;
  return back < extents.rank() ? extents[extents.rank() - 1 - back] : 1;
}

std::int64_t stride_of(const Array& array, int back) {
  const Dimensions& strides = array.view().strides;
  return back < strides.rank() ? strides[strides.rank() - 1 - back] : 0;
}

bool is_empty(const Array& array) { return array.view().data.bytes == 0; }

bool is_aligned(const Array& array) {
  HostTensor view = array.view();
  if (stride_of(array, 0) != 1 && view.extents.rank() > 1) view.transpose();
  return has_aligned_rows(view, size_of(array.element()));
}

std::string shape_of(const Dimensions& extents) {
  std::string text;
  for (int axis = 0; axis < extents.rank(); ++axis) text += (axis == 0 ? "" : "x") + std::to_string(extents[axis]);
  return text;
}

Array viewed_as(const Array& array, const Dimensions& extents, const Dimensions& strides) {
  return {Span<std::byte>(array.view().data), array.element(), extents, strides};
}

void require_rank(const Call& call, const char* parameter, const Array& array, int least, int most) {
  const int rank = array.view().extents.rank();
  if (rank >= least && rank <= most) return;
  call.refuse(std::string("`") + parameter + "` is " + shape_of(array) + ", and must have " + std::to_string(least) +
              (least == most ? "" : " to " + std::to_string(most)) + " axes.");
}

void require_rows(const Call& call, const char* parameter, const Array& array, int rank) {
  require_rank(call, parameter, array, rank, rank);
  if (is_empty(array) || extent_of(array, 0) == 1 || stride_of(array, 0) == 1) return;
  call.refuse(std::string("`") + parameter + "` has a last stride of " + std::to_string(stride_of(array, 0)) +
              ", and the elements of a row must be adjacent. Copy it with `transform` first.");
}

ScratchArray::ScratchArray(const Stream& stream, ElementType type, const Dimensions& extents)
    : ScratchArray(stream.scratch<std::byte>(bytes_for(type, extents)), type, extents) {}

ScratchArray::ScratchArray(Buffer<std::byte> bytes, ElementType type, const Dimensions& extents)
    : Array(bytes, type, extents), bytes_(std::move(bytes)) {}

}  // namespace tegula::detail::untyped
