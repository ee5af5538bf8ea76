// Element-wise work, sums, and work on grids. An output may be one of the inputs unless a function says otherwise.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {
namespace detail::untyped {

void add(const Stream&, const Argument& a, const Argument& b, const Argument& out, std::int64_t n, const Tiling&);
void add_scalar(const Stream&, const Argument& in, const Argument& value, const Argument& out, std::int64_t n,
                const Tiling&);
void swiglu(const Stream&, const Argument& gate, const Argument& up, const Argument& out, std::int64_t n,
            const Tiling&);
void sum(const Stream&, const Argument& in, const Argument& total, std::int64_t n, const Tiling&);
void prefix_sum(const Stream&, const Argument& in, const Argument& out, std::int64_t n, bool inclusive, const Tiling&);
void transpose(const Stream&, const Argument& in, const Argument& out, std::int64_t rows, std::int64_t columns,
               const Tiling&);
void threshold(const Stream&, const Argument& image, const Argument& level, const Argument& mask,
               const Argument& counts, std::int64_t rows, std::int64_t columns, const Tiling&);
void five_point_stencil(const Stream&, const Argument& in, const Argument& out, std::int64_t rows, std::int64_t columns,
                        double centre, double neighbour, const Tiling&);

}  // namespace detail::untyped

/// out[i] = a[i] + b[i].
template <detail::Numbers Out>
void add(const Stream& stream, detail::InputLike<Out> a, detail::InputLike<Out> b, const Out& out, std::int64_t n,
         const Tiling& tiling = {}) {
  detail::untyped::add(stream, a, b, detail::OutputLike<Out>(out), n, tiling);
}

/// out[i] = in[i] + value. For integers, `value` must be one that their type holds.
template <detail::Numbers Out>
void add_scalar(const Stream& stream, detail::InputLike<Out> in, const detail::ExactNumber& value, const Out& out,
                std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::add_scalar(stream, in, value.value, detail::OutputLike<Out>(out), n, tiling);
}

/// out[i] = gate[i] * sigmoid(gate[i]) * up[i].
template <detail::Reals Out>
void swiglu(const Stream& stream, detail::InputLike<Out> gate, detail::InputLike<Out> up, const Out& out,
            std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::swiglu(stream, gate, up, detail::OutputLike<Out>(out), n, tiling);
}

/// *total = in[0] + ... + in[n - 1]. The total is a `float` for narrower floats. For integers it has 32 or 64 bits, and
/// is refused if n of them might not fit, unless they have 64 bits themselves. Repeating the call repeats its bits.
template <detail::Numbers In, detail::SumsOf<In> Total>
void sum(const Stream& stream, const In& in, const Total& total, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::sum(stream, detail::InputLike<In>(in), detail::OutputLike<Total>(total), n, tiling);
}

/// out[i] = in[0] + ... + in[i]. `out` is of a type that `sum` takes, or of the input's 32-bit integers, which wrap as
/// `add`'s do. Floats may round differently from call to call.
template <detail::Numbers In, detail::SumsOf<In> Out>
void inclusive_sum(const Stream& stream, const In& in, const Out& out, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::prefix_sum(stream, detail::InputLike<In>(in), detail::OutputLike<Out>(out), n, true, tiling);
}

/// out[i] = in[0] + ... + in[i - 1], and out[0] = 0.
template <detail::Numbers In, detail::SumsOf<In> Out>
void exclusive_sum(const Stream& stream, const In& in, const Out& out, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::prefix_sum(stream, detail::InputLike<In>(in), detail::OutputLike<Out>(out), n, false, tiling);
}

/// out[j, i] = in[i, j], where `in` is rows x columns. The two must not overlap.
template <detail::Numbers Out>
void transpose(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t rows, std::int64_t columns,
               const Tiling& tiling = {}) {
  detail::untyped::transpose(stream, in, detail::OutputLike<Out>(out), rows, columns, tiling);
}

/// mask[i, j] = image[i, j] >= level, as 0 or 1, and counts[i] = the ones in row i. The comparison is of exact
/// values, whatever the type of `level`.
template <detail::Numbers In>
void threshold(const Stream& stream, const In& image, const detail::ExactNumber& level,
               PointerParameter<std::uint8_t> mask, PointerParameter<std::int32_t> counts, std::int64_t rows,
               std::int64_t columns, const Tiling& tiling = {}) {
  detail::untyped::threshold(stream, detail::InputLike<In>(image), level.value, mask, counts, rows, columns, tiling);
}

/// out[i, j] = centre * in[i, j] + neighbour * (the four cells beside it). The outermost cells are copied. The two
/// arrays must not overlap.
template <detail::Reals Out>
void five_point_stencil(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t rows,
                        std::int64_t columns, double centre, double neighbour, const Tiling& tiling = {}) {
  detail::untyped::five_point_stencil(stream, in, detail::OutputLike<Out>(out), rows, columns, centre, neighbour,
                                      tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
