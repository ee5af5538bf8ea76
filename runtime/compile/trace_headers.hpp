// The language's headers as a trace sees them.
#pragma once
#include "text/language.hpp"

namespace tegula::detail {

/// Each header that a file of dsl/trace stands in for only includes that file.
std::span<const Header> trace_headers();

}  // namespace tegula::detail
