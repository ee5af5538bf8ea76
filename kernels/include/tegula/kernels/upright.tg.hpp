#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The tile or, if it is held TRANSPOSED, its transpose.
template <bool TRANSPOSED>
auto upright(const auto& tile) {
  if constexpr (TRANSPOSED) {
    return trans(tile);
  } else {
    return tile;
  }
}

}  // namespace tegula::kernels
