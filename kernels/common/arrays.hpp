// Looking at tensors, and at the same memory under other extents.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <tegula/kernels/array.hpp>

#include "common/call.hpp"

namespace tegula::detail::untyped {

/// `back` counts from the last axis. Past the rank, an extent is 1 and a stride 0.
std::int64_t extent_of(const Array& array, int back);
std::int64_t stride_of(const Array& array, int back);
bool is_empty(const Array& array);
/// Whether it is made of rows or columns that each start, and end, at a multiple of 16 bytes.
bool is_aligned(const Array& array);
/// Such as "4x16x128".
std::string shape_of(const Dimensions& extents);
inline std::string shape_of(const Array& array) { return shape_of(array.view().extents); }

/// A pointer to its first element, for kernels that take the strides apart.
inline Argument first_of(const Array& array) {
  return Argument::pointer(Span<std::byte>(array.view().data), array.element());
}
inline Argument first_of(const std::optional<Array>& array) { return array ? first_of(*array) : Argument(); }

inline Array array_of(const Argument& memory, const Dimensions& extents, const Dimensions& strides = {}) {
  return {Span<std::byte>(memory.value().region), element_of(memory), extents, strides};
}
Array viewed_as(const Array& array, const Dimensions& extents, const Dimensions& strides);

void require_rank(const Call& call, const char* parameter, const Array& array, int least, int most);
/// It has this many axes, and its elements are adjacent along the last.
void require_rows(const Call& call, const char* parameter, const Array& array, int rank);

/// Uninitialised memory in C order, for one stream.
class ScratchArray : public Array {
 public:
  ScratchArray(const Stream& stream, ElementType type, const Dimensions& extents);

 private:
  ScratchArray(Buffer<std::byte> bytes, ElementType type, const Dimensions& extents);

  Buffer<std::byte> bytes_;
};

}  // namespace tegula::detail::untyped
