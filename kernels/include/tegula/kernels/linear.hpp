// A model's linear layers.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/array.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {

namespace detail::untyped {

void gemv_int4(const Stream&, const Argument& packed, const Argument& scales, const Argument& x, const Argument& y,
               std::int64_t rows, std::int64_t columns, std::int64_t group, const Tiling&);

}  // namespace detail::untyped

/// y[i] = the sum over j of (q[i, j] - 8) * scales[i, j / group] * x[j], in `float`. The 4-bit q[i, j] is nibble j % 8,
/// from the lowest, of packed[i, j / 8]. `group` is a multiple of 8 that divides `columns`.
template <detail::Reals Out>
void gemv_int4(const Stream& stream, PointerParameter<const std::uint32_t> packed, detail::InputLike<Out> scales,
               detail::InputLike<Out> x, const Out& y, std::int64_t rows, std::int64_t columns, std::int64_t group,
               const Tiling& tiling = {}) {
  static_assert(sizeof(detail::Behind<Out>) <= 4, "gemv_int4 takes f16, bf16 or float");
  detail::untyped::gemv_int4(stream, packed, scales, x, detail::OutputLike<Out>(y), rows, columns, group, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
