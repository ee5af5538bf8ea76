// Whether a value can change what a kernel does. NVRTC keeps a loop that does nothing, and with it the branches around
// it.
#pragma once
#include <set>
#include <string_view>

#include "ptx/ptx.hpp"

namespace tegula::detail {

/// Whether one of the registers may decide an effect, whether an effect happens, or how long an idle loop waits.
bool has_influence(const Ptx& ptx, const std::set<std::string_view>& registers);

}  // namespace tegula::detail
