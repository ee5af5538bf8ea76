#include "plan/planner.hpp"

#include "plan/ahead.hpp"

namespace tegula::detail {

namespace {

Plan finished(Planning planning) {
  for (const auto pass : {choose_layouts, share_buffers, merge_sites}) pass(planning);
  return std::move(planning.plan);
}

Plan finished(Planning planning, const AheadChoice& choice, Plan::Role role) {
  take_role(planning, choice, role);
  return finished(std::move(planning));
}

}  // namespace

Plans plan_from_trace(const Ptx& traced, const Premises& premises) {
  const Trace trace(traced);
  const Numbers numbers(traced, premises.parameter_causes);
  const Runs runs(trace, numbers);
  Planning planning{trace, runs, premises, {.origin = Plan::Origin::Trace, .warps = premises.warps}};
  for (const auto pass : {find_products, find_symbolic_tiles, prove_accesses}) pass(planning);
  Plans plans{finished(planning)};
  if (const std::optional<AheadChoice> choice = choose_loads_ahead(planning, plans.whole)) {
    planning.plan.reasons = plans.whole.reasons;
    plans.consumer = finished(planning, *choice, Plan::Role::Consumer);
    plans.producer = finished(planning, *choice, Plan::Role::Producer);
  }
  return plans;
}

}  // namespace tegula::detail
