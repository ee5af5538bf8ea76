// Work along each row of a contiguous rows x columns array. Narrow floats are computed in `float`. The output may be
// the input.
#pragma once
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

}  // namespace detail::untyped

/// exp(x - max(x)) / sum(exp(x - max(x))). A row that is all minus infinity gives zeros.
template <detail::Reals Out>
void softmax(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t rows, std::int64_t columns,
             const Tiling& tiling = {}) {
  detail::untyped::softmax(stream, in, detail::OutputLike<Out>(out), rows, columns, tiling);
}

/// losses[i] = log(sum(exp(row))) - row[label], and gradient = softmax(row) - onehot(label). A row whose label is not
/// a column, such as -100, is ignored: its loss and gradient are 0. Losses are `float`, or `double` for `double`.
template <detail::Reals Out>
void cross_entropy(const Stream& stream, detail::InputLike<Out> logits, Pointer<const std::int32_t> labels,
                   Pointer<decltype(+detail::Behind<Out>())> losses, const Out& gradient, std::int64_t rows,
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

/// x / sqrt(mean(x * x) + epsilon) * weight.
template <detail::Reals Out>
void rms_norm(const Stream& stream, detail::InputLike<Out> in, detail::InputLike<Out> weight, const Out& out,
              std::int64_t rows, std::int64_t columns, double epsilon = 1e-5, const Tiling& tiling = {}) {
  detail::untyped::rms_norm(stream, in, weight, detail::OutputLike<Out>(out), rows, columns, epsilon, tiling);
}

}  // namespace tegula
