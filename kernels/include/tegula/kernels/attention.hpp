// Attention.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/dsl/capture.hpp>
#include <tegula/kernels/array.hpp>
#include <tegula/stream.hpp>

namespace tegula {
namespace detail::untyped {
class ForwardAttention;
}
namespace kernels {
template <class T>
struct VariantTraits;
}

/// A copy of a struct whose functions change attention's scores or mask them. The struct is declared with `TG_TYPE`, in
/// a kernel file that includes <tegula/kernels/attention_variants.tg.hpp>.
class AttentionVariant {
 public:
  AttentionVariant() = default;
  template <class T>
  requires requires { tegula_text_of(detail::TypeTag<T>()); }
  AttentionVariant(const T& variant)
      : text_(tegula_text_of(detail::TypeTag<T>())),
        signature_(__PRETTY_FUNCTION__),
        value_(Argument::bytes_of(T(variant))),
        has_mask_(kernels::VariantTraits<T>::kHasMask != 0),
        may_hold_pointers_(alignof(T) >= alignof(void*)) {}

  explicit operator bool() const noexcept { return text_ != nullptr; }

 private:
  friend class detail::untyped::ForwardAttention;

  const char* text_ = nullptr;
  const char* signature_ = nullptr;  // It spells the type.
  Argument value_;
  bool has_mask_ = false, may_hold_pointers_ = false;
};

struct AttentionOptions {
  bool causal = false;  ///< The last query sees every key, and each earlier one sees one fewer.
  float scale = 0;      ///< Of the scores. Left at 0: 1 / sqrt(head size).
  bool portable = false;
  int queries = 0, keys = 0, stages = 0;  ///< The tile's extents, and the pipeline's depth. Left at 0, they are chosen.
  int programs_per_multiprocessor = 0;
  /// Makes the batch ragged. q and `out` are then [token, head, head size], and sequence s has the tokens from
  /// query_starts[s] up to query_starts[s + 1]. Other tokens' results are not written.
  Pointer<const std::int32_t> query_starts = nullptr;
  /// For `attention`: sequence s has only its first key_lengths[s] keys, and its other positions may hold anything.
  Pointer<const std::int32_t> key_lengths = nullptr;
  /// A positive factor for each head of k, and a factor for each head of v, as a cache of 8-bit floats needs.
  Pointer<const float> key_scales = nullptr, value_scales = nullptr;
  /// Your promise that no kernel that is still queued writes the starts, the lengths, the page table or the tables of a
  /// variant's mask. The call then finds its work, and prefetches its first keys, while the previous launch is ending.
  bool constant_tables = false;
  AttentionVariant variant = {};  ///< Such as `kernels::SlidingWindow{4096}`.
};

namespace detail::untyped {

void attention(const Stream&, const Array& q, const Array& k, const Array& v, const Array& out,
               const Argument& log_sum_exp, const AttentionOptions&);

struct AttentionArrays {
  Array q, k, v, out;
};
void attention_backward(const Stream&, const AttentionArrays& values, const Argument& log_sum_exp,
                        const AttentionArrays& gradients, const AttentionOptions&);
void paged_attention(const Stream&, const AttentionArrays& values, const Tensor<const std::int32_t>& pages,
                     const Argument& lengths, const Argument& log_sum_exp, const AttentionOptions&);

}  // namespace detail::untyped

/// out = softmax(q k^T * scale) v. Tensors are [batch, head, position, head size], and the heads of k and v each serve
/// an equal group of q's. q and `out` hold `f16` or `bf16`, and k and v hold the same or 8-bit floats. `log_sum_exp` is
/// null, or has q's axes but for the last. A length outside k gives its sequence NaN.
template <class T, class In = const T>
void attention(const Stream& stream, const detail::TensorLike<T>& q, const Tensor<In>& k,
               const detail::TensorLike<In>& v, const Tensor<T>& out, PointerParameter<float> log_sum_exp = nullptr,
               const AttentionOptions& options = {}) {
  detail::untyped::attention(stream, q, k, v, out, log_sum_exp, options);
}

/// The gradients of q, k and v, from that of `out` and from what `attention` wrote. `d_q` is summed by atomics, so its
/// last bits may differ from call to call.
template <class T>
void attention_backward(const Stream& stream, const detail::TensorLike<T>& q, const detail::TensorLike<T>& k,
                        const detail::TensorLike<T>& v, const detail::TensorLike<T>& out,
                        PointerParameter<const float> log_sum_exp, const detail::TensorLike<T>& d_out,
                        const Tensor<T>& d_q, const Tensor<T>& d_k, const Tensor<T>& d_v,
                        const AttentionOptions& options = {}) {
  detail::untyped::attention_backward(stream, {q, k, v, out}, log_sum_exp, {d_q, d_k, d_v, d_out}, options);
}

/// `attention` over caches of [page, shared head, slot, head size], with any number of slots. Row s of `pages` lists
/// the pages of sequence s, which has lengths[s] keys, those of its new tokens among them. q and `out` are [token,
/// head, head size], with one token for each sequence unless there are `query_starts`. A sequence whose length or pages
/// lie outside the caches gets NaN.
template <class T, class In = const T>
void paged_attention(const Stream& stream, const detail::TensorLike<T>& q, const Tensor<In>& key_cache,
                     const detail::TensorLike<In>& value_cache, const Tensor<const std::int32_t>& pages,
                     PointerParameter<const std::int32_t> lengths, const Tensor<T>& out,
                     const AttentionOptions& options = {}) {
  detail::untyped::paged_attention(stream, {q, key_cache, value_cache, out}, pages, lengths, nullptr, options);
}

/// The same, and writes `log_sum_exp`, which is [token, head].
template <class T, class In = const T>
void paged_attention(const Stream& stream, const detail::TensorLike<T>& q, const Tensor<In>& key_cache,
                     const detail::TensorLike<In>& value_cache, const Tensor<const std::int32_t>& pages,
                     PointerParameter<const std::int32_t> lengths, const Tensor<T>& out,
                     PointerParameter<float> log_sum_exp, const AttentionOptions& options) {
  detail::untyped::paged_attention(stream, {q, key_cache, value_cache, out}, pages, lengths, log_sum_exp, options);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
