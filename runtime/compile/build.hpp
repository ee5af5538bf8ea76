// Plans one variant and compiles it.
#pragma once
#include <tegula/code.hpp>

#include "compile/instance.hpp"

namespace tegula::detail {

Code build_variant(const Instance& instance, Target target, Facts facts);

/// The text that the optimising compile is given, as far as that is known without making it.
std::string planned_source(const Instance& instance, Target target, Facts facts);

}  // namespace tegula::detail
