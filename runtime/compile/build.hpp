// Compiles one variant, choosing its vector width and warps where the options leave them open.
#pragma once
#include <tegula/code.hpp>

#include "compile/instance.hpp"

namespace tegula::detail {

Code build_variant(const Instance& instance, Target target, Facts facts);

}  // namespace tegula::detail
