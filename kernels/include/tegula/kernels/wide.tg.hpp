#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// The type that arithmetic on a T is done in: `float` for narrower floats, `int32_t` for narrower integers.
template <class T>
using Wide = decltype(+T());

/// The result for an index that points at nothing.
inline float not_a_number() { return bitcast<float>(0x7FC00000); }

}  // namespace tegula::kernels
