#include "attention/call.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <tegula/dsl.hpp>

namespace tegula::detail::untyped {

bool same_shape(const Array& a, const Array& b) {
  return std::ranges::all_of(std::initializer_list<int>{0, 1, 2, 3},
                             [&](int back) { return extent_of(a, back) == extent_of(b, back); });
}

AttentionCall::AttentionCall(const char* name, const Stream& on, const AttentionArrays& x,
                             const AttentionOptions& asked, int query_rank)
    : call(name), stream(on), options(asked) {
  constexpr int kLargestHead = 256;
  require_rank(call, "q", x.q, query_rank, query_rank);
  require_rank(call, "k", x.k, 4, 4);
  heads = extent_of(x.q, query_rank - 2), shared_heads = extent_of(x.k, 2), size = extent_of(x.q, 0);
  const ElementType element = x.q.element(), cached = x.k.element();
  if (element != ElementType::F16 && element != ElementType::BF16) {
    call.refuse("the tensors hold " + std::string(name_of(element)) + ". Convert them to f16 or bf16.");
  }
  if (cached != element && cached != ElementType::F8E4M3 && cached != ElementType::F8E5M2) {
    call.refuse("k and v hold " + std::string(name_of(cached)) + ". Convert them to " + std::string(name_of(element)) +
                ", which q holds, or to 8-bit floats.");
  }
  if (!same_shape(x.q, x.out) || !same_shape(x.k, x.v) || extent_of(x.k, 0) != size ||
      (query_rank == 4 && extent_of(x.q, 3) != extent_of(x.k, 3)) ||
      (heads != 0 && (shared_heads == 0 || heads % shared_heads != 0))) {
    call.refuse("q is " + shape_of(x.q) + ", k is " + shape_of(x.k) + ", v is " + shape_of(x.v) + " and out is " +
                shape_of(x.out) + ". out must be as q, and v as k, whose head size is q's and whose heads divide q's.");
  }
  if (size > kLargestHead) call.refuse("the head size is " + std::to_string(size) + ", and the limit is 256.");
  if (std::max(extent_of(x.q, 1), extent_of(x.k, 1)) > kLongestAttention) call.refuse("a length must be under 2^30.");
  if (call.count({extent_of(x.q, 3), extent_of(x.q, 2), extent_of(x.q, 1)}) > kLongestAttention) {
    call.refuse("q is " + shape_of(x.q) + ", and must have under 2^30 rows. Divide the batch among several calls.");
  }
  if (!(asked.scale >= 0)) call.refuse("the scale must be positive. Negate q instead.");
  if (asked.scale != 0 && (asked.scale < 0x1p-64F || asked.scale > 0x1p64F)) {
    call.refuse("the scale must be from 2^-64 to 2^64. Scale q instead.");
  }
  if (std::min({asked.queries, asked.keys, asked.stages}) < 0) {
    call.refuse("the options queries, keys and stages must not be negative. Leave them at 0 to have them chosen.");
  }
  call.reads("q", x.q);
  call.reads("k", x.k);
  call.reads("v", x.v);
  if (asked.scale == 0) options.scale = 1 / std::sqrt(static_cast<float>(size));
  tile_size = static_cast<int>(cdiv(size, 32) * 32);
  hopper = stream.device().properties().architecture == 90 && !asked.portable;
}

}  // namespace tegula::detail::untyped
