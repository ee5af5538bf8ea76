// The default block sizes, warps and hints, apart from the algorithms that use them.
#pragma once
#include <cstdint>
#include <string>
#include <tegula/kernels/tiling.hpp>

namespace tegula::detail::untyped {

/// What a choice of tiles is for: a function, or one step of it.
enum class Job {
  Matmul,
  Attention,
  Histogram,
  Select,
  SelectFlagged,
  CountDigits,
  SortByDigit,
  SortPairsByDigit,
  SortTiles,
  Merge,
  MergeRound,
  FillBuckets,
  SortBuckets,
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
  DecodeBoxes
};

/// `architecture` is 90 for sm_90, and 0 for the CPU. `length` is a row's, or else the whole array's.
Tiling default_tiling(Job job, int architecture, int element_bytes, std::int64_t length);

/// What is wrong with it and the remedy, or nothing.
std::string problem_with(const Tiling& tiling);

}  // namespace tegula::detail::untyped
