// The checks of `rope_and_append`, for functions that include its work in their own.
#pragma once
#include <tegula/kernels/layers.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {

/// Checks the tables and caches against keys of [token, shared head, head size], and declares the tables as inputs.
void read_append(Call& call, const Append& append, const Array& keys);
void write_caches(Call& call, const Append& append);

}  // namespace tegula::detail::untyped
