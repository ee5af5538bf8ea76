// The findings of a report, from the markers and barriers of PTX that has line information.
#pragma once
#include <string_view>
#include <tegula/report.hpp>
#include <vector>

namespace tegula::detail {

/// In the order of the user's lines, with equal ones counted together.
std::vector<Finding> find_in_ptx(std::string_view text, const Plan& plan = {});

}  // namespace tegula::detail
