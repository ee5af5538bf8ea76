// Accesses that a kernel makes through plain pointers. No template sees them, but the compiled code shows them.
#pragma once

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// The first store to global memory that is not the language's own, or null.
const Statement* plain_store(const Ptx& ptx);

/// The first read of global memory inside a `map` that is no `load`, constant tables apart, or null.
const Statement* plain_read_inside_map(const Ptx& ptx);

/// The first access inside a `map` that the whole program must make together, or null.
const Statement* joint_access_inside_map(const Ptx& ptx);

}  // namespace tegula::detail
