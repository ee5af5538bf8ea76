#include "bench/ports/problem.hpp"

#include <fmt/core.h>

namespace tegula::bench {

std::string Launch::label() const { return fmt::format("{} warps={}", kernel.name(), kernel.options().warps); }

void Problem::check() const {
  for (const auto& check_output : checks_) check_output();
}

}  // namespace tegula::bench
