// One run of a compiler on a variant, as TEGULA_LOG names it.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <tegula/code.hpp>

#include "compile/generate.hpp"

namespace tegula::detail {

/// False if the kernel did not compile, and then `code.log` says why.
bool attempt(const Build& build, std::string_view purpose, Code& code);

/// The same for PTX that the runtime has put together.
bool attempt_assembly(const Build& build, Code& code);

}  // namespace tegula::detail
