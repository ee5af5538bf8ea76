// The table of block sizes, warps and hints, apart from the algorithms that use them.
#pragma once
#include <cstdint>
#include <tegula/kernels/tiling.hpp>

namespace tegula::detail::untyped {

enum class Job {
  Add,
  Swiglu,
  Sum,
  PrefixSum,
  Transpose,
  Threshold,
  Softmax,
  CrossEntropy,
  LayerNorm,
  RmsNorm,
  NormBackward,
  ColumnSums,
  Recurrence,
  Stencil,
  Dropout,
  Rope,
  Route,
  GemvInt4,
  DecodeBoxes
};

/// `architecture` is 90 for sm_90, and 0 for the CPU. `length` is a row's, or else the whole array's.
Tiling tiling_for(Job job, int architecture, int element_bytes, std::int64_t length);

}  // namespace tegula::detail::untyped
