#include "compile/spills.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/format.hpp"
#include "compile/attempt.hpp"
#include "compile/resources.hpp"

namespace tegula::detail {
namespace {

std::optional<Code> if_it_compiles(const Build& build, CompileWhole compile) try {
  return compile(build);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Compile) throw;
  return {};  // The kernel has a limit of its own on warps.
}

// Twice the warps halve the lanes that a thread holds, but past 8 they also halve the registers that it may have.
Code with_more_warps(Build build, CompileWhole compile, Code best) {
  const int programs = std::max(1, build.instance.options.programs_per_multiprocessor);
  for (int warps = 2 * best.plan.warps; best.spill_bytes != 0 && warps <= 32 && warps * programs <= 64; warps *= 2) {
    build.plan.warps = warps;
    std::optional<Code> next = if_it_compiles(build, compile);
    // Loads that run ahead are worth the few words that may spill beside them.
    if (!next || next->spill_bytes >= best.spill_bytes || (next->plan.rings.empty() && !best.plan.rings.empty())) break;
    next->plan.reasons.push_back(
        text_of("it has {} warps, because {} spilled {} bytes a thread", warps, warps / 2, best.spill_bytes));
    best = std::move(*next);
  }
  return best;
}

// A small spill often comes from ptxas's own hoisting of loads, which it can be told to do less of.
Code with_frugal_assembly(Build build, Code code) {
  constexpr std::size_t kMostCuredBytes = 256;
  if (code.spill_bytes == 0 || code.spill_bytes > kMostCuredBytes) return code;
  build.is_frugal = true;
  build.plan = code.plan;
  Code frugal = code;
  // With no count of programs, ptxas picks one itself, and may spill to reach it.
  if (frugal.ptx.find(".minnctapersm") == kAbsent)
    frugal.ptx = replaced(frugal.ptx, ".maxntid", ".minnctapersm 1\n.maxntid");
  if (!attempt_assembly(build, frugal)) return code;
  read_resources(Ptx(frugal.ptx), frugal);
  // Roles that trade registers count on the launch having as many as before.
  const bool keeps_registers = code.plan.consumer_registers == 0 || frugal.registers == code.registers;
  return frugal.spill_bytes == 0 && keeps_registers ? frugal : code;
}

// Gives the program more registers. It has the most with 8 warps and a multiprocessor to itself.
bool loosen(Options& options) {
  constexpr int kRoomiestWarps = 8;
  if (options.programs_per_multiprocessor > 1 && options.programs_per_multiprocessor * options.warps > kRoomiestWarps) {
    --options.programs_per_multiprocessor;
    return true;
  }
  if (options.warps == kRoomiestWarps) return false;
  options.warps = options.warps > kRoomiestWarps ? options.warps / 2 : 2 * options.warps;
  return true;
}

}  // namespace

Code with_fewest_spills(const Build& first, CompileWhole compile) {
  Code best = compile(first);
  if (first.instance.options.warps == 0) best = with_more_warps(first, compile, std::move(best));
  if (!first.instance.options.avoid_spills) return best;
  best = with_frugal_assembly(first, std::move(best));
  if (best.spill_bytes == 0) return best;

  Instance looser = first.instance;
  looser.options.warps = best.plan.warps;
  while (loosen(looser.options)) {
    const Build build{looser, first.target, first.facts, {.warps = looser.options.warps}};
    std::optional<Code> compiled = if_it_compiles(build, compile);
    if (!compiled) break;
    Code next = with_frugal_assembly(build, std::move(*compiled));
    if (next.spill_bytes != 0) continue;
    next.plan.reasons.push_back(text_of("it has registers for {} programs of {} warps, because it spilled otherwise",
                                        std::max(1, looser.options.programs_per_multiprocessor), next.plan.warps));
    return next;
  }
  return best;
}

}  // namespace tegula::detail
