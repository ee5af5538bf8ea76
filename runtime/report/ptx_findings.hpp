#pragma once

#include <string_view>
#include <tegula/report.hpp>
#include <vector>

namespace tegula::detail {

/// The barriers and the language's markers in PTX with line information, by line of the user's text.
std::vector<Finding> find_in_ptx(std::string_view ptx);

}  // namespace tegula::detail
