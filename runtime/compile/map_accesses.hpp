// A GPU cannot watch what the function of a `map` does with a pointer, so checked mode looks in the code.
#pragma once
#include <optional>
#include <string_view>

#include "text/declarations.hpp"

namespace tegula::detail {

/// The first read of global memory inside a `map`, constant tables apart. It has a file only if the PTX has lines.
std::optional<FileLine> read_inside_map(std::string_view ptx);

}  // namespace tegula::detail
