#pragma once
#include <string_view>
#include <tegula/report.hpp>
#include <vector>

namespace tegula::detail {

/// What the compiler's log and the kernel's resources say about its speed, each with what to do.
std::vector<Warning> explain_warnings(std::string_view log, const Resources& resources);

}  // namespace tegula::detail
