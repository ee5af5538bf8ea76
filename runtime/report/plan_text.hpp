// A plan in plain words.
#pragma once
#include <string>
#include <tegula/plan.hpp>

namespace tegula::detail {

std::string plan_text(const Plan& plan);

}  // namespace tegula::detail
