// For kernels that take a tensor as a pointer and strides.
#pragma once
#include <string>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {

/// It has this many axes, and its elements are adjacent along the last.
inline void require_rows(const Call& call, const char* parameter, const Array& array, int rank) {
  require_rank(call, parameter, array, rank, rank);
  if (is_empty(array) || extent_of(array, 0) == 1 || stride_of(array, 0) == 1) return;
  call.refuse(std::string("the last axis of `") + parameter + "` has a stride of " +
              std::to_string(stride_of(array, 0)) + ", and must have one of 1.");
}

}  // namespace tegula::detail::untyped
