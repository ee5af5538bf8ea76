// What an entry point says of itself. `compiled` is PTX or a shared object, so it is searched as bytes.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <vector>

namespace tegula::detail {

std::vector<Parameter> reported_parameters(std::string_view compiled, const std::vector<std::string>& names);

/// The value of a template argument that was not given as a number; empty if there is none to report.
std::string reported_constant(std::string_view compiled, std::size_t index);

}  // namespace tegula::detail
