// What checked mode is told of a launch.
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

}  // namespace tegula::detail
