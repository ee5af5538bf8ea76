// A fault that a checked kernel found, in words.
#pragma once
#include <string>

#include "check/regions.hpp"

namespace tegula::detail {

/// All that a message needs of a launch, since a graph's faults are found long after it.
struct LaunchNotes {
  LaunchNotes(const LaunchToCheck& launch, const Regions& regions);

  std::string function, kernel, device;
  Extents grid;
  std::vector<CheckedRegion> table;
  std::vector<std::string> names;
};

/// The place and the fault on one line, the remedy on the next, and then the kernel.
std::string describe_fault(const LaunchNotes& launch, const CheckedLaunch& outcome);

}  // namespace tegula::detail
