// Compiles a kernel whose loads run ahead: its two roles side by side, and then the kernel that joins them.
#pragma once
#include <string>
#include <tegula/code.hpp>

#include "compile/generate.hpp"

namespace tegula::detail {

/// `build` has the consumer's plan. Gives why the loads cannot run ahead after all, or nothing if `code` was made.
std::string compile_roles(const Build& build, Plan producer, Code& code);

}  // namespace tegula::detail
