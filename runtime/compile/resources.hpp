// What a GPU's code needs to run, from its markers and from what ptxas says of it.
#pragma once
#include <tegula/code.hpp>

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// Fills in registers, spills, stack and shared memory.
void read_resources(const Ptx& ptx, Code& code);

}  // namespace tegula::detail
