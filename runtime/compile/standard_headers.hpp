// NVRTC has no standard library. These are the headers of it that a kernel may include.
#pragma once

#include "text/language.hpp"

namespace tegula::detail {

std::span<const Header> standard_headers();

}  // namespace tegula::detail
