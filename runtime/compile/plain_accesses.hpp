// Mistaken accesses that no template sees, but that the compiled code shows.
#pragma once

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// The first store to global memory that is not the language's own, or null.
const Statement* plain_store(const Ptx& ptx);

/// The first read of global memory inside a `map` that is no `load`, constant tables apart, or null.
const Statement* plain_read_inside_map(const Ptx& ptx);

/// The first access inside a `map` that the whole program must make together, or null.
const Statement* joint_access_inside_map(const Ptx& ptx);

/// The first store or atomic that may come before the kernel's own wait for the previous launch, or null.
const Statement* write_before_await(const Ptx& ptx);

}  // namespace tegula::detail
