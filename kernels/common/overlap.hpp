// Whether arrays with any strides share memory.
#pragma once
#include <cstdint>
#include <tegula/tensor.hpp>

namespace tegula::detail::untyped {

/// Where an array's elements lie. It has at least one.
struct Footprint {
  std::uintptr_t first;
  std::int64_t bytes;  // from the first element to the end of the last
  std::int64_t element_bytes;
  const HostTensor* strided;  // null for a contiguous run
};

/// Views may interleave without overlapping, as two blocks of one matrix do. Strides so irregular that a bounded search
/// cannot tell count as overlapping.
bool overlap(const Footprint& a, const Footprint& b);
/// Whether two of its elements are one.
bool overlaps_itself(const Footprint& array);
/// Whether each element of one is that element of the other.
bool coincide(const Footprint& a, const Footprint& b);

}  // namespace tegula::detail::untyped
