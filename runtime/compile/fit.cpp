#include "compile/fit.hpp"

#include <algorithm>
#include <tegula/dsl/hints.hpp>

namespace tegula::detail {
namespace {

constexpr int kMostStages = 6;
constexpr int kMostRegisters = 248;
constexpr int kLeastRegisters = 24;
constexpr int kGrain = 8;
constexpr int kWarpsThatHideLoads = 16;
constexpr int kSignalBytes = 16;  // of a slot's two

int rounded_down(int registers) { return std::min(registers / kGrain * kGrain, kMostRegisters); }
int rounded_up(int registers) { return std::max((registers + kGrain - 1) / kGrain * kGrain, kLeastRegisters); }

// A lone warpgroup leaves the tensor cores idle between its products, so a second program is worth more than a second
// stage, provided that one operand is refilled during the product of another.
bool alternates(const Plan& plan) {
  const auto is_prompt = [](const RingPlan& ring) { return ring.steps != 0 || ring.lag == 0 || ring.used_once; };
  const bool reuses = std::ranges::count(plan.rings, 1, &RingPlan::steps) != 0;
  return plan.warps <= 4 && reuses && std::ranges::all_of(plan.rings, is_prompt);
}

// What is over once both roles have what they need is shared out evenly.
void trade_registers(Fit& fit, const RoleNeeds& needs, int consumers) {
  const int threads = consumers + kProducerThreads, pool = fit.registers * threads;
  const int over =
      (pool - needs.consumer_registers * consumers - needs.producer_registers * kProducerThreads) / threads;
  const int producer = std::max(rounded_up(needs.producer_registers + std::max(over, -2 * kGrain) - kGrain / 2), 40);
  const int consumer = rounded_down((pool - producer * kProducerThreads) / consumers);
  if (consumer <= fit.registers) return;
  fit.consumer_registers = consumer;
  fit.producer_registers = rounded_down((pool - consumer * consumers) / kProducerThreads);
}

}  // namespace

int slots_of(const RingPlan& ring, int stages) {
  return (ring.steps != 0 ? ring.steps : stages) * std::max(ring.lag, 1);
}

int ring_bytes(const Plan& plan, int stages) {
  int bytes = 0;
  for (const RingPlan& ring : plan.rings) bytes += slots_of(ring, stages) * (ring.bytes + kSignalBytes);
  return bytes;
}

bool crowds_out_workers(const Plan& plan, const RoleNeeds& needs, const FitLimits& limits, const Fit& fit) {
  const bool is_pinned = limits.stages != 0 || limits.least_programs == limits.most_programs;
  const auto is_worked_on = [&](const AccessPlan& access) {
    const auto axes = std::ranges::count_if(access.shape, [](int extent) { return extent > 1; });
    return access.ring >= 0 && plan.rings[access.ring].lag == 0 && axes > 1;
  };
  const int plain_programs =
      kMultiprocessorRegisters / (32 * plan.warps * std::min(rounded_up(needs.consumer_registers), kMostRegisters));
  return !is_pinned && std::ranges::any_of(plan.accesses, is_worked_on) && plain_programs >= 2 * fit.programs &&
         plain_programs * plan.warps >= kWarpsThatHideLoads;
}

std::optional<Fit> fit_roles(const Plan& plan, const RoleNeeds& needs, const FitLimits& limits) {
  const int consumers = 32 * plan.warps, threads = consumers + kProducerThreads;
  for (int programs = limits.most_programs; programs >= limits.least_programs; --programs) {
    const bool is_last = programs == limits.least_programs;
    const int room = limits.multiprocessor.shared_kib * 1024 / programs - 1024 - needs.shared_bytes;
    const int least_stages = limits.stages != 0                  ? limits.stages
                             : programs > 2 && !is_last          ? 3
                             : programs == 2 && alternates(plan) ? 1
                                                                 : 2;
    int stages = limits.stages != 0 ? limits.stages : kMostStages;
    while (stages >= least_stages && ring_bytes(plan, stages) > room) --stages;
    if (stages < least_stages || programs * threads > 32 * limits.multiprocessor.warps) continue;

    // Warps are dealt to four schedulers, each with a quarter of the registers.
    const int each = rounded_down(kMultiprocessorRegisters / ((programs * threads + 127) / 128 * 128));
    Fit fit{programs, stages, each, each, each};
    if (limits.trades_registers && consumers % 128 == 0 && each < kMostRegisters)
      trade_registers(fit, needs, consumers);
    // ptxas can often do with fewer than it would like. If it spills, the caller asks again for fewer programs.
    const bool has_registers = 8 * fit.consumer_registers >= 7 * needs.consumer_registers &&
                               8 * fit.producer_registers >= 7 * needs.producer_registers;
    if (has_registers || is_last) return fit;
  }
  return {};
}

}  // namespace tegula::detail
