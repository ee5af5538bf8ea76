#include "compile/roles.hpp"

#include <algorithm>
#include <set>
#include <tegula/dsl/hints.hpp>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/attempt.hpp"
#include "compile/compilers.hpp"
#include "compile/join.hpp"
#include "compile/resources.hpp"
#include "ptx/hoisting.hpp"
#include "ptx/influence.hpp"
#include "ptx/pressure.hpp"

namespace tegula::detail {
namespace {

// What ptxas keeps beside the values that PTX shows.
constexpr int kSpareRegisters = 12;
// A few spilled words cost less than loads that are waited for.
constexpr std::size_t kBearableSpill = 256;

// NVRTC 12.4 leaves some markers whose register nothing reads.
bool lacks_a_value(const Code& code) {
  if (code.ptx.find("// tg.missing") == kAbsent) return false;
  const Ptx ptx(code.ptx);
  std::set<std::string_view> missing;
  for (const Statement* marker : ptx.all("tg.missing")) missing.insert(marker->operand(0));
  const auto is_missing = [&](std::string_view name) { return missing.contains(name); };
  const bool is_read = std::ranges::any_of(ptx.statements(), [&](const Statement& statement) {
    return statement.opcode != "tg.missing" && std::ranges::any_of(registers_in(statement.text), is_missing);
  });
  return is_read && has_influence(ptx, missing);
}

// Outside loops ptxas is free to reorder, and needs fewer than the PTX shows.
int registers_for(const Ptx& ptx) {
  const RegisterPressure pressure = register_pressure(ptx);
  return std::max(pressure.in_loops, std::min(pressure.anywhere, pressure.in_loops + kSpareRegisters)) +
         kSpareRegisters;
}

class RoleBuilder {
 public:
  RoleBuilder(const Build& build, Plan producer) : build_(build), consumer_(build), producer_(build) {
    producer_.plan = std::move(producer);
    for (Build* role : {&consumer_, &producer_}) {
      role->target.kind = TargetKind::Gpu;
      role->stage = Stage::kPtx;
    }
  }

  std::string run(Code& code) {
    bool has_consumer = false;
    bool has_producer = false;
    run_together([&] { has_consumer = attempt(consumer_, "consumer", consumer_code_); },
                 [&] { has_producer = compile_producer(); });
    if (!has_consumer || !has_producer || lacks_a_value(consumer_code_))
      return "the kernel needs a loaded tile to have the type of another. Declare them as `Tile`";
    if (lacks_a_value(producer_code_))
      return "a branch around the loads depends on a product, a reduction of floats, an atomic, or memory that is read "
             "through a pointer to non-const";
    return join(code);
  }

 private:
  bool compile_producer() {
    if (!attempt(producer_, "producer", producer_code_)) return false;
    if (!lacks_a_value(producer_code_)) return true;
    producer_.plan.producer_moves_lanes = true;
    return attempt(producer_, "producer whose threads share integers", producer_code_);
  }

  [[nodiscard]] FitLimits limits() const {
    const Options& options = build_.instance.options;
    const Multiprocessor* const known =
        build_.target.ptx_only ? nullptr : multiprocessor_of(build_.target.architecture);
    FitLimits limits{known != nullptr ? *known : kLeastMultiprocessor, can_trade_registers(build_)};
    limits.stages = options.stages;
    if (options.programs_per_multiprocessor != 0)
      limits.least_programs = limits.most_programs = options.programs_per_multiprocessor;
    return limits;
  }

  std::string join(Code& code) {
    producer_code_.ptx = with_invariants_hoisted(producer_code_.ptx);
    const Ptx consumer(consumer_code_.ptx);
    const Ptx producer(producer_code_.ptx);
    const SharedNeeds own = shared_needs(consumer);
    const RoleCode first{consumer_code_.ptx, consumer, static_cast<int>(own.scratch)};
    const RoleCode second{producer_code_.ptx, producer, static_cast<int>(shared_needs(producer).scratch)};
    const RoleNeeds needs{
        registers_for(consumer), registers_for(producer),
        bytes_before_rings(first, second) + (own.buffers != 0 ? static_cast<int>(own.buffers) + 1024 : 0)};
    for (FitLimits room = limits();; --room.most_programs) {
      const std::optional<Fit> fit = fit_roles(build_.plan, needs, room);
      if (!fit) {
        const int stages = std::max(2, room.stages);
        return text_of("{} stages would take {} KiB of shared memory. Use smaller tiles, or fewer stages", stages,
                       (ring_bytes(build_.plan, stages) + needs.shared_bytes + 1023) / 1024);
      }
      if (crowds_out_workers(build_.plan, needs, limits(), *fit))
        return "the threads work on each operand, and twice as many programs fit without more warps. Set `stages` to "
               "insist";
      room.most_programs = fit->programs;
      code = consumer_code_;
      code.threads += kProducerThreads;
      code.plan.stages = fit->stages;
      code.plan.programs = fit->programs;
      code.plan.consumer_registers = fit->consumer_registers;
      code.plan.producer_registers = fit->producer_registers;
      adopt_producers_accesses(code.plan);
      if (build_.target.kind == TargetKind::Simulator) return simulate(code);
      code.source +=
          text_of("\n#if 0  // The producer is compiled apart, and joined as PTX.\n{}#endif\n", producer_code_.source);
      code.ptx = join_roles(code.entry, first, second, code.plan, *fit, build_.cluster());
      const bool has_choice = room.most_programs > room.least_programs;
      if (!attempt_assembly(build_, code)) {
        if (has_choice) continue;  // One instruction may need more registers than the launch has.
        return "the two kinds of warps could not be joined";
      }
      read_resources(Ptx(code.ptx), code);
      // With fewer at the launch, the consumer would wait for ever for those that it asks for.
      if (fit->consumer_registers != fit->registers && !code.binary.empty() && code.registers != fit->registers)
        return "the assembler did not allot the registers that were asked for";
      if (code.spill_bytes == 0) return "";
      if (has_choice) continue;
      return code.spill_bytes <= kBearableSpill ? "" : "registers would spill. Use more warps or smaller tiles";
    }
  }

  void adopt_producers_accesses(Plan& plan) const {
    std::erase_if(plan.accesses, [](const AccessPlan& access) { return access.ring >= 0; });
    for (const AccessPlan& access : producer_.plan.accesses) {
      if (access.ring >= 0 || std::ranges::count(plan.accesses, access.site, &AccessPlan::site) == 0)
        plan.accesses.push_back(access);
    }
    std::ranges::stable_sort(plan.accesses, {}, &AccessPlan::site);
  }

  std::string simulate(Code& code) {
    const Plan plan = code.plan;
    Build consumer = build_;
    producer_.target = build_.target;
    producer_.plan.stages = plan.stages;
    consumer.producer = &producer_;
    if (!attempt(consumer, "both roles", code)) return "the simulator could not compile it";
    code.plan = plan;
    return "";
  }

  const Build& build_;
  Build consumer_;
  Build producer_;
  Code consumer_code_;
  Code producer_code_;
};

}  // namespace

std::string compile_roles(const Build& build, Plan producer, Code& code) {
  return RoleBuilder(build, std::move(producer)).run(code);
}

}  // namespace tegula::detail
