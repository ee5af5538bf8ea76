// What a GPU's code needs to run, from its markers and from what ptxas says of it.
#pragma once
#include <tegula/code.hpp>

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// The bytes of the arena, which operations reuse, and of the buffers that outlive them.
struct SharedNeeds {
  std::size_t scratch, buffers;
};
SharedNeeds shared_needs(const Ptx& ptx);

/// Fills in registers, spills, stack and shared memory.
void read_resources(const Ptx& ptx, Code& code);

}  // namespace tegula::detail
