// A program's place in the grid.
#pragma once

#include "machine.hpp"

namespace tegula {

enum class Axis { X, Y, Z };

/// 64 bits wide, so that offsets computed from it are right past 2^31 elements.
inline int64_t program_id(int axis) { return detail::program(axis); }
inline int64_t program_id(Axis axis) { return detail::program(static_cast<int>(axis)); }
inline int64_t num_programs(int axis) { return detail::programs(axis); }
inline int64_t num_programs(Axis axis) { return detail::programs(static_cast<int>(axis)); }

}  // namespace tegula
