// How many registers some code needs, as far as its PTX shows.
#pragma once

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// The most 32-bit words that are live at once. ptxas keeps a few more, and may work some out again instead.
struct RegisterPressure {
  int in_loops, anywhere;
};
RegisterPressure register_pressure(const Ptx& ptx);

}  // namespace tegula::detail
