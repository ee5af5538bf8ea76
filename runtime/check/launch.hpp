// A launch in checked mode.
#pragma once
#include <tegula/argument.hpp>
#include <tegula/stream.hpp>

#include "compile/instance.hpp"
#include "device/backend.hpp"

namespace tegula::detail {

struct LaunchToCheck {
  const Stream& stream;
  const Instance& instance;
  const Function& function;
  Extents grid;
  Arguments arguments;
};

/// Launches, waits, and throws if the kernel found a fault. In a capture it cannot wait, so there nothing is checked.
void launch_checked(const LaunchToCheck& launch);

}  // namespace tegula::detail
