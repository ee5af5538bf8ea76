// The option `rope` of `linear`.
#pragma once
#include <tegula/kernels/rotary.tg.hpp>

#include "layers/append.hpp"

namespace tegula::detail::untyped {

/// The columns of a projection's output as heads, each [token, head, head size].
struct ProjectedHeads {
  Array q;
  KeysAndValues fresh;
};

/// Refuses a `y` whose columns are not whole heads of the caches' size.
ProjectedHeads heads_of(const Call& call, const Array& y, const Append& append);

/// Whether programs that each make this many features can do the work in their epilogue.
bool suits_epilogue(const Array& y, const Append& append, int features);
kernels::RopeTables tables_for(const Array& y, const Append& append);

}  // namespace tegula::detail::untyped
