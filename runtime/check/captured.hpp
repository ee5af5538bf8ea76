// A checked launch in a graph. It cannot be waited for, so its fault is reported at the next wait after a replay.
#pragma once

#include "check/regions.hpp"

namespace tegula::detail {

/// Gives the address that the kernel is to be passed. The stream is being captured.
void* watch_captured(const LaunchToCheck& launch, const Regions& regions);

}  // namespace tegula::detail
