// Reads what the language and the entry point leave in compiled code, and what ptxas says of it.
#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/code.hpp>
#include <vector>

#include "text/declarations.hpp"

namespace tegula::detail {

/// `compiled` is PTX or a shared object.
std::vector<Parameter> reported_parameters(std::string_view compiled, const std::vector<std::string>& names);

/// The value of a template argument that was not given as a number; empty if there is none to report.
std::string reported_constant(std::string_view compiled, std::size_t index);

/// Fills in registers, spills, stack and shared memory from `code.ptx` and `code.log`.
void read_resources(Code& code);

/// Whether a wide access still has to test its alignment at run time.
bool has_unproven_access(std::string_view ptx);

/// Whether at least half of the wide accesses may be both unaligned and cut by their masks, as a stencil's are.
bool has_shifted_accesses(std::string_view ptx);

/// The macros that `// tg.retry` lines name: the code is slow or wrong without them.
std::vector<std::string> requested_macros(std::string_view ptx);

/// The macros that `// tg.try` lines name: the code may be better or worse with them.
std::vector<std::string> suggested_macros(std::string_view ptx);

std::size_t count_shared_conversions(std::string_view ptx);

/// The first store to global memory that is not the language's own. It has a file only if the PTX has line information.
std::optional<FileLine> foreign_store(std::string_view ptx);

}  // namespace tegula::detail
