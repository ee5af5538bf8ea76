// What is tried when a kernel spills registers.
#pragma once
#include <tegula/code.hpp>

#include "compile/generate.hpp"

namespace tegula::detail {

/// Compiles an instance for a target and facts, with the warps of `build.plan`.
using CompileWhole = Code (*)(const Build& build);

/// compile(first) or, if that spills, the best that the options leave open.
Code with_fewest_spills(const Build& first, CompileWhole compile);

}  // namespace tegula::detail
