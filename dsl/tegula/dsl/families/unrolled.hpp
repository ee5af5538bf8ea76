// names: static_for
// A loop whose counter is a constant.
#pragma once

#include "../config.hpp"

namespace tegula {

/// static_for<0, 4>([&]<int I>() { ... }) runs the body for I = 0, 1, 2 and 3.
template <int LO, int HI, int STEP = 1, class Body>
TG_INLINED void static_for(const Body& body) {
  static_assert(STEP != 0, "static_for needs a step other than 0");
  constexpr int kCount = STEP > 0 ? (HI - LO + STEP - 1) / STEP : STEP < 0 ? (LO - HI - STEP - 1) / -STEP : 0;
  if constexpr (kCount == 1) {
    body.template operator()<LO>();
  } else if constexpr (kCount > 1) {  // By halves, since compilers limit the depth of templates.
    static_for<LO, LO + kCount / 2 * STEP, STEP>(body);
    static_for<LO + kCount / 2 * STEP, HI, STEP>(body);
  }
}

}  // namespace tegula
