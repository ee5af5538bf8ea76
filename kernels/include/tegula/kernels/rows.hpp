// Work along each row of an array. Narrow floats are computed in `float`. The output may be the input.
//
// Each function takes contiguous arrays and their sizes, or tensors of one shape. A tensor's last axis is its rows,
// and has a stride of 1. The rows may be any one distance apart.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/array.hpp>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {
namespace detail::untyped {

/// Of contiguous arrays. Tensors have their own.
struct RowSizes {
  std::int64_t rows = 0, columns = 0;
};

void softmax(const Stream&, const Argument& in, const Argument& out, RowSizes, const Tiling&);
void cross_entropy(const Stream&, const Argument& logits, const Argument& labels, const Argument& losses,
                   const Argument& gradient, RowSizes, const Tiling&);
void layer_norm(const Stream&, const Argument& in, const Argument& weight, const Argument& bias, const Argument& out,
                RowSizes, double epsilon, const Tiling&);
/// `residual` and `sum` are both null, or neither.
void rms_norm(const Stream&, const Argument& in, const Array* residual, const Argument& weight, const Array* sum,
              const Argument& out, RowSizes, double epsilon, const Tiling&);
void layer_norm_backward(const Stream&, const Argument& in, const Argument& weight, const Argument& d_out,
                         const Argument& d_in, const Argument& d_weight, const Argument& d_bias, RowSizes,
                         double epsilon, const Tiling&);
void linear_recurrence(const Stream&, const Argument& a, const Argument& b, const Argument& h, RowSizes, const Tiling&);

}  // namespace detail::untyped

/// exp(x - max(x)) / sum(exp(x - max(x))). A row that is all minus infinity gives zeros.
template <detail::Reals Out>
void softmax(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t rows, std::int64_t columns,
             const Tiling& tiling = {}) {
  detail::untyped::softmax(stream, in, detail::OutputLike<Out>(out), {rows, columns}, tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void softmax(const Stream& stream, const detail::TensorLike<T>& in, const Tensor<T>& out, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::softmax(stream, Array(in), Array(out), {}, tiling);
}

/// losses[i] = log(sum(exp(row))) - row[label], and gradient = softmax(row) - onehot(label). A row with a negative
/// label, such as -100, is ignored: its loss and gradient are 0. For a label past the last column they are NaN. Losses
/// are `float`, or `double` for `double`.
template <detail::Reals Out>
void cross_entropy(const Stream& stream, detail::InputLike<Out> logits, PointerParameter<const std::int32_t> labels,
                   PointerParameter<detail::WideBehind<Out>> losses, const Out& gradient, std::int64_t rows,
                   std::int64_t columns, const Tiling& tiling = {}) {
  detail::untyped::cross_entropy(stream, logits, labels, losses, detail::OutputLike<Out>(gradient), {rows, columns},
                                 tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void cross_entropy(const Stream& stream, const detail::TensorLike<T>& logits,
                   PointerParameter<const std::int32_t> labels, PointerParameter<detail::WideBehind<Tensor<T>>> losses,
                   const Tensor<T>& gradient, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::cross_entropy(stream, Array(logits), labels, losses, Array(gradient), {}, tiling);
}

/// (x - mean) / sqrt(variance + epsilon) * weight + bias, with the biased variance.
template <detail::Reals Out>
void layer_norm(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight,
                detail::InputLike<Out> bias, const Out& out, std::int64_t rows, std::int64_t columns,
                double epsilon = 1e-5, const Tiling& tiling = {}) {
  detail::untyped::layer_norm(stream, in, weight, bias, detail::OutputLike<Out>(out), {rows, columns}, epsilon, tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void layer_norm(const Stream& stream, const detail::TensorLike<T>& in, detail::InputLike<Tensor<T>> weight,
                detail::InputLike<Tensor<T>> bias, const Tensor<T>& out, double epsilon = 1e-5,
                const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::layer_norm(stream, Array(in), weight, bias, Array(out), {}, epsilon, tiling);
}

/// The gradients of `layer_norm`'s input, weight and bias, given that of its output. `d_in` may be `d_out`. Repeating
/// the call repeats its bits.
template <detail::Reals Out>
void layer_norm_backward(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight,
                         detail::InputLike<Out> d_out, const Out& d_in, detail::OutputLike<Out> d_weight,
                         detail::OutputLike<Out> d_bias, std::int64_t rows, std::int64_t columns, double epsilon = 1e-5,
                         const Tiling& tiling = {}) {
  detail::untyped::layer_norm_backward(stream, in, weight, d_out, detail::OutputLike<Out>(d_in), d_weight, d_bias,
                                       {rows, columns}, epsilon, tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void layer_norm_backward(const Stream& stream, const detail::TensorLike<T>& in, detail::InputLike<Tensor<T>> weight,
                         const detail::TensorLike<T>& d_out, const Tensor<T>& d_in,
                         detail::OutputLike<Tensor<T>> d_weight, detail::OutputLike<Tensor<T>> d_bias,
                         double epsilon = 1e-5, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::layer_norm_backward(stream, Array(in), weight, Array(d_out), Array(d_in), d_weight, d_bias, {},
                                       epsilon, tiling);
}

/// x / sqrt(mean(x * x) + epsilon) * weight.
template <detail::Reals Out>
void rms_norm(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight, const Out& out,
              std::int64_t rows, std::int64_t columns, double epsilon = 1e-5, const Tiling& tiling = {}) {
  detail::untyped::rms_norm(stream, in, nullptr, weight, nullptr, detail::OutputLike<Out>(out), {rows, columns},
                            epsilon, tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void rms_norm(const Stream& stream, const detail::TensorLike<T>& in, detail::InputLike<Tensor<T>> weight,
              const Tensor<T>& out, double epsilon = 1e-5, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::rms_norm(stream, Array(in), nullptr, weight, nullptr, Array(out), {}, epsilon, tiling);
}

/// sum = in + residual, and out is the RMS norm of `sum` as it was stored. Each output may be either input.
template <class T>
requires detail::Reals<Tensor<T>>
void rms_norm(const Stream& stream, const detail::TensorLike<T>& in, const detail::TensorLike<T>& residual,
              detail::InputLike<Tensor<T>> weight, const std::type_identity_t<Tensor<T>>& sum, const Tensor<T>& out,
              double epsilon = 1e-5, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  const Array added(residual), sums(sum);
  detail::untyped::rms_norm(stream, Array(in), &added, weight, &sums, Array(out), {}, epsilon, tiling);
}

/// h[t] = a[t] * h[t - 1] + b[t] along each row, from h[-1] = 0.
template <detail::Reals Out>
void linear_recurrence(const Stream& stream, detail::InputLike<Out> a, detail::InputLike<Out> b, const Out& h,
                       std::int64_t rows, std::int64_t steps, const Tiling& tiling = {}) {
  detail::untyped::linear_recurrence(stream, a, b, detail::OutputLike<Out>(h), {rows, steps}, tiling);
}
template <class T>
requires detail::Reals<Tensor<T>>
void linear_recurrence(const Stream& stream, const detail::TensorLike<T>& a, const detail::TensorLike<T>& b,
                       const Tensor<T>& h, const Tiling& tiling = {}) {
  using detail::untyped::Array;
  detail::untyped::linear_recurrence(stream, Array(a), Array(b), Array(h), {}, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
