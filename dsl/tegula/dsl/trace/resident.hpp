// stands in for: families/resident.hpp
#pragma once

#include "ring.hpp"

namespace tegula {

template <class X>
TG_INLINED auto in_shared(const X& x) {
  using namespace detail;
  if constexpr (AnyTile<X>) {
    return traced<Operation::kResident, ElementOf<X>, ShapeOf<X>>(x);
  } else {
    return x.arrived(Absent{});
  }
}

}  // namespace tegula
