#include "plan/planner.hpp"

#include "plan/passes.hpp"

namespace tegula::detail {

Plan plan_from_trace(const Ptx& traced, const Premises& premises) {
  const Trace trace(traced);
  const Numbers numbers(traced, premises.parameter_causes);
  const Runs runs(trace, numbers);
  Planning planning{trace, runs, premises, {.origin = Plan::Origin::Trace, .warps = premises.warps}};
  for (const auto pass :
       {find_products, find_symbolic_tiles, prove_accesses, choose_layouts, share_buffers, merge_sites})
    pass(planning);
  return std::move(planning.plan);
}

}  // namespace tegula::detail
