// Accesses that a kernel makes through plain pointers. No template sees them, but the compiled code shows them.
#pragma once

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// The first store to global memory that is not the language's own, or null.
const Statement* plain_store(const Ptx& ptx);

/// The first read of global memory inside a `map`, constant tables apart, or null. Only checked mode marks a `map`.
const Statement* read_inside_map(const Ptx& ptx);

}  // namespace tegula::detail
