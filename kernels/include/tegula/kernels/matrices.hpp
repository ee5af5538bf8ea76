// Matrix products and attention.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/kernels/operand.hpp>
#include <tegula/tensor.hpp>

namespace tegula {

/// What is left at 0 is chosen by shape and device.
struct MatmulOptions {
  bool tf32 = false;       ///< `float` operands may be rounded to TF32.
  bool fast_math = false;  ///< Sums of 8-bit floats stay in the tensor cores, which keep about 14 bits of them.
  bool portable = false;   ///< Use no instruction that only one architecture has.
  int rows = 0, columns = 0, depth = 0;  ///< The tile's extents. Give all three, or none.
  int stages = 0, warps = 0;             ///< Only with those extents. With no stages, producer warps make the loads.
  int splits = 0;    ///< Parts of K that are summed apart, and then in a fixed order. It must divide K.
  int programs = 0;  ///< The grid's size.
};

struct AttentionOptions {
  bool causal = false;  ///< The last query sees every key, and each earlier one sees one fewer.
  float scale = 0;      ///< Of the scores. Left at 0: 1 / sqrt(head size).
  bool portable = false;
  int queries = 0, keys = 0, stages = 0;  ///< The tile's extents, and the pipeline's depth. Left at 0, they are chosen.
  int programs_per_multiprocessor = 0;
};

namespace detail::untyped {

struct Array : AnyTensor {
  using AnyTensor::AnyTensor;
  template <class T>
  Array(const Tensor<T>& tensor)
      : AnyTensor(Span<std::byte>(tensor.view().data), element_type_of<OurTwin<std::remove_const_t<T>>>,
                  tensor.extents(), tensor.strides()) {}
};

/// The constants of a kernel that is declared as `kernels::matmul` is.
struct MatmulConstants {
  int rows, columns, depth, stages;
  bool a_transposed, b_transposed;
};
using MatmulMaker = DynamicKernel (*)(const MatmulConstants&, const Options&);

template <class Kernel>
DynamicKernel make_matmul(const MatmulConstants& c, const Options& options) {
  return Kernel({c.rows, c.columns, c.depth, c.stages, c.a_transposed, c.b_transposed}, options);
}

void matmul(const Stream&, const Array& a, const Array& b, const Array& c, const MatmulOptions&);
void matmul_bias_gelu(const Stream&, const Array& a, const Array& b, const Argument& bias, const Array& c,
                      const MatmulOptions&);
void matmul_with(const Stream&, MatmulMaker, const Array& a, const Array& b, const Array& c, Arguments more,
                 const MatmulOptions&);
void attention(const Stream&, const Array& q, const Array& k, const Array& v, const Array& out,
               const Argument& log_sum_exp, const AttentionOptions&);

struct AttentionArrays {
  Array q, k, v, out;
};
void attention_backward(const Stream&, const AttentionArrays& values, const Argument& log_sum_exp,
                        const AttentionArrays& gradients, const AttentionOptions&);
void paged_attention(const Stream&, const AttentionArrays& values, const Tensor<const std::int32_t>& pages,
                     const Argument& lengths, const AttentionOptions&);

}  // namespace detail::untyped

namespace detail {
/// A read-only tensor whose element type is that of another argument.
template <class T>
using TensorLike = Tensor<const std::type_identity_t<T>>;
}  // namespace detail

/// c = a b, for matrices or for batches of them along a first axis. An operand with no batch serves the whole batch.
/// Either operand may be transposed by its strides.
template <class In, class Out>
void matmul(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b, const Tensor<Out>& c,
            const MatmulOptions& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::matmul(stream, a, b, c, options);
}

/// c = gelu(a b + bias), in the tanh form, with one bias for each column.
template <class In, class Out>
void matmul_bias_gelu(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b,
                      PointerParameter<const std::type_identity_t<Out>> bias, const Tensor<Out>& c,
                      const MatmulOptions& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::matmul_bias_gelu(stream, a, b, bias, c, options);
}

/// Launches a product with the caller's epilogue. `Kernel` is written as matmul_bias_gelu.tg.hpp is, and gets `more`
/// after c. K is never split.
template <template <class...> class Kernel, class In, class Out>
void matmul_with(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b, const Tensor<Out>& c,
                 Arguments more = {}, const MatmulOptions& options = {}) {
  using Made = Kernel<detail::OurTwin<std::remove_const_t<In>>, detail::OurTwin<Out>>;
  detail::untyped::matmul_with(stream, detail::untyped::make_matmul<Made>, a, b, c, more, options);
}

/// out = softmax(q k^T * scale) v. Tensors are [batch, head, position, head size], of `f16` or `bf16`, and the heads of
/// k and v each serve an equal group of q's. `log_sum_exp` is [batch, head, query], or null.
template <class T>
void attention(const Stream& stream, const detail::TensorLike<T>& q, const detail::TensorLike<T>& k,
               const detail::TensorLike<T>& v, const Tensor<T>& out, PointerParameter<float> log_sum_exp = nullptr,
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

/// Attention for one query of each head of each sequence. q and `out` are [sequence, head, head size], and the caches
/// are [page, shared head, slot, head size]. Row s of `pages` lists the pages of sequence s, which has lengths[s] keys.
template <class T>
void paged_attention(const Stream& stream, const detail::TensorLike<T>& q, const detail::TensorLike<T>& key_cache,
                     const detail::TensorLike<T>& value_cache, const Tensor<const std::int32_t>& pages,
                     PointerParameter<const std::int32_t> lengths, const Tensor<T>& out,
                     const AttentionOptions& options = {}) {
  detail::untyped::paged_attention(stream, {q, key_cache, value_cache, out}, pages, lengths, options);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
