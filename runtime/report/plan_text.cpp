#include "report/plan_text.hpp"

#include <algorithm>
#include <tegula/dsl/hints.hpp>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

std::string origin_text(Plan::Origin origin) {
  if (origin == Plan::Origin::Trace) return "from a trace of the kernel's operations";
  return origin == Plan::Origin::Guess ? "aligned vectors alone" : "none: accesses are tested at run time";
}

std::string tests_text(int tests) {
  std::vector<std::string> tested;
  if ((tests & kTestAxis) != 0) tested.emplace_back("which stride is 1");
  if ((tests & kTestAdjacency) != 0) tested.emplace_back("that elements are adjacent");
  if ((tests & kTestAlignment) != 0) tested.emplace_back("alignment");
  if ((tests & kTestFirstLane) != 0) tested.emplace_back("that no negative number was divided");
  if ((tests & kTestMask) != 0) tested.emplace_back("that the mask cuts no vector");
  return tested.empty() ? "proved" : "testing " + joined(tested);
}

std::string access_text(const AccessPlan& access) {
  std::vector<std::string> extents;
  for (const int extent : access.shape) extents.push_back(text_of("{}", extent));
  const std::string moves = access.width == 1
                                ? "one element at a time"
                                : text_of("up to {} elements along axis {}, {}", access.width,
                                          std::ssize(access.shape) - 1 - access.axis, tests_text(access.tests));
  return text_of("line {}: {} moves {}{}", access.line, joined(extents, "x"), moves,
                 access.ring >= 0 ? ", and runs ahead" : "");
}

}  // namespace

std::string plan_text(const Plan& plan) {
  std::vector<std::string> lines = {
      origin_text(plan.origin),
      text_of("a thread holds {} adjacent elements where no product lays a tile out", plan.vector)};
  if (!plan.products) lines.back() = text_of("a thread holds {} adjacent elements", plan.vector);
  if (!plan.fused_products.empty())
    lines.push_back(text_of("products summed onto the tile that they are added to: {}", plan.fused_products.size()));
  for (const BufferPlan& buffer : plan.buffers)
    lines.push_back(text_of("pipelines that follow one another share {} KiB", buffer.kibibytes));
  if (!plan.rings.empty()) {
    const bool is_staged = std::ranges::count(plan.rings, 0, &RingPlan::steps) != 0;
    lines.push_back(text_of("4 more warps make the loads that run ahead{}",
                            is_staged ? text_of(", in {} stages", plan.stages) : ""));
    lines.push_back(text_of("they may have {} registers a thread, and the kernel's {} warps {}",
                            plan.producer_registers, plan.warps, plan.consumer_registers));
  }
  lines.insert(lines.end(), plan.reasons.begin(), plan.reasons.end());
  for (const AccessPlan& access : plan.accesses) lines.push_back(access_text(access));
  return text_of("plan           {}\n", joined(lines, "\n               "));
}

}  // namespace tegula::detail
