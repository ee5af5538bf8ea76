// A launch in checked mode.
#pragma once
#include "check/launch.hpp"

namespace tegula::detail {

/// Launches, waits, and throws if the kernel found a fault. In a capture it cannot wait, so there nothing is checked.
void launch_checked(const LaunchToCheck& launch);

}  // namespace tegula::detail
