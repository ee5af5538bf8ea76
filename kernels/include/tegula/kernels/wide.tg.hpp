#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The type that arithmetic on a T is done in: `float` for narrower floats, `int32_t` for narrower integers.
template <class T>
using Wide = decltype(+T());

}  // namespace tegula::kernels
