// From a kernel's trace to its plan.
#pragma once
#include <string>
#include <tegula/plan.hpp>
#include <vector>

#include "plan/residue.hpp"
#include "ptx/ptx.hpp"
#include "text/declarations.hpp"

namespace tegula::detail {

/// What the planner is told of a variant.
struct Premises {
  int warps = 4;
  int vector = 0;  // By the option, or 0.
  bool hopper = false;
  bool may_be_lazy = true;
  std::vector<std::string> parameter_names = {};
  std::vector<Cause> parameter_causes = {};
  std::vector<FileLine> sites = {};  // The place of each, from site 0.
};

Plan plan_from_trace(const Ptx& traced, const Premises& premises);

}  // namespace tegula::detail
