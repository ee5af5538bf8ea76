// Work along each row of a contiguous rows x columns array. Narrow floats are computed in `float`. The output may be
// the input.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {
namespace detail::untyped {

void softmax(const Stream&, const Argument& in, const Argument& out, std::int64_t rows, std::int64_t columns,
             const Tiling&);
void cross_entropy(const Stream&, const Argument& logits, const Argument& labels, const Argument& losses,
                   const Argument& gradient, std::int64_t rows, std::int64_t columns, const Tiling&);
void layer_norm(const Stream&, const Argument& in, const Argument& weight, const Argument& bias, const Argument& out,
                std::int64_t rows, std::int64_t columns, double epsilon, const Tiling&);
void rms_norm(const Stream&, const Argument& in, const Argument& weight, const Argument& out, std::int64_t rows,
              std::int64_t columns, double epsilon, const Tiling&);
void layer_norm_backward(const Stream&, const Argument& in, const Argument& weight, const Argument& d_out,
                         const Argument& d_in, const Argument& d_weight, const Argument& d_bias, std::int64_t rows,
                         std::int64_t columns, double epsilon, const Tiling&);
void linear_recurrence(const Stream&, const Argument& a, const Argument& b, const Argument& h, std::int64_t rows,
                       std::int64_t steps, const Tiling&);

}  // namespace detail::untyped

/// exp(x - max(x)) / sum(exp(x - max(x))). A row that is all minus infinity gives zeros.
template <detail::Reals Out>
void softmax(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t rows, std::int64_t columns,
             const Tiling& tiling = {}) {
  detail::untyped::softmax(stream, in, detail::OutputLike<Out>(out), rows, columns, tiling);
}

/// losses[i] = log(sum(exp(row))) - row[label], and gradient = softmax(row) - onehot(label). A row with a negative
/// label, such as -100, is ignored: its loss and gradient are 0. For a label past the last column they are NaN. Losses
/// are `float`, or `double` for `double`.
template <detail::Reals Out>
void cross_entropy(const Stream& stream, detail::InputLike<Out> logits, PointerParameter<const std::int32_t> labels,
                   PointerParameter<detail::WideBehind<Out>> losses, const Out& gradient, std::int64_t rows,
                   std::int64_t columns, const Tiling& tiling = {}) {
  detail::untyped::cross_entropy(stream, logits, labels, losses, detail::OutputLike<Out>(gradient), rows, columns,
                                 tiling);
}

/// (x - mean) / sqrt(variance + epsilon) * weight + bias, with the biased variance.
template <detail::Reals Out>
void layer_norm(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight,
                detail::InputLike<Out> bias, const Out& out, std::int64_t rows, std::int64_t columns,
                double epsilon = 1e-5, const Tiling& tiling = {}) {
  detail::untyped::layer_norm(stream, in, weight, bias, detail::OutputLike<Out>(out), rows, columns, epsilon, tiling);
}

/// The gradients of `layer_norm`'s input, weight and bias, given that of its output. `d_in` may be `d_out`. Repeating
/// the call repeats its bits.
template <detail::Reals Out>
void layer_norm_backward(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight,
                         detail::InputLike<Out> d_out, const Out& d_in, detail::OutputLike<Out> d_weight,
                         detail::OutputLike<Out> d_bias, std::int64_t rows, std::int64_t columns, double epsilon = 1e-5,
                         const Tiling& tiling = {}) {
  detail::untyped::layer_norm_backward(stream, in, weight, d_out, detail::OutputLike<Out>(d_in), d_weight, d_bias, rows,
                                       columns, epsilon, tiling);
}

/// x / sqrt(mean(x * x) + epsilon) * weight.
template <detail::Reals Out>
void rms_norm(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight, const Out& out,
              std::int64_t rows, std::int64_t columns, double epsilon = 1e-5, const Tiling& tiling = {}) {
  detail::untyped::rms_norm(stream, in, weight, detail::OutputLike<Out>(out), rows, columns, epsilon, tiling);
}

/// h[t] = a[t] * h[t - 1] + b[t] along each row, from h[-1] = 0.
template <detail::Reals Out>
void linear_recurrence(const Stream& stream, detail::InputLike<Out> a, detail::InputLike<Out> b, const Out& h,
                       std::int64_t rows, std::int64_t steps, const Tiling& tiling = {}) {
  detail::untyped::linear_recurrence(stream, a, b, detail::OutputLike<Out>(h), rows, steps, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
