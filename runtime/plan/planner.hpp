// From a kernel's trace to its plan.
#pragma once
#include <optional>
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
  std::vector<bool> writable = {};   // For each parameter.
  std::string no_producer = {};      // Why no load may run ahead, if none may.
  bool has_bulk_loads = false;
  bool pins_stages = false;
  int cluster = 1;
};

struct Plans {
  Plan whole;  // With no producer.
  std::optional<Plan> consumer = {};
  Plan producer = {};
};

Plans plan_from_trace(const Ptx& traced, const Premises& premises);

}  // namespace tegula::detail
