// A fault that a checked kernel found, in words.
#pragma once
#include <string>

#include "check/regions.hpp"

namespace tegula::detail {

/// The place and the fault on one line, and the remedy on the next.
std::string describe_fault(const LaunchToCheck& launch, const Regions& regions, const CheckedLaunch& outcome);

}  // namespace tegula::detail
