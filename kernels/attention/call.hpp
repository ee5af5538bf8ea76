// What every form of attention checks, and the sizes that it needs.
#pragma once
#include <cstdint>
#include <tegula/kernels/attention.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {

inline constexpr int kLongestAttention = (1 << 30) - 1;

bool same_shape(const Array& a, const Array& b);

struct AttentionCall {
  /// Declares q, k and v as inputs.
  AttentionCall(const char* name, const Stream& on, const AttentionArrays& x, const AttentionOptions& asked,
                int query_rank);

  Call call;
  const Stream& stream;
  AttentionOptions options;  // with its scale filled in
  std::int64_t heads = 0, shared_heads = 0, size = 0;
  int tile_size = 0;
  bool hopper = false;
};

}  // namespace tegula::detail::untyped
