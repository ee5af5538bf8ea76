// Moves arithmetic out of loops. NVRTC puts it back in to save registers, which suits a thread that has other work to
// hide it behind. A producer has none.
#pragma once
#include <string>
#include <string_view>

namespace tegula::detail {

std::string with_invariants_hoisted(std::string_view ptx);

}  // namespace tegula::detail
