// The source that a compiler is given: settings, the language, the plan, the user's text, and an entry point.
#pragma once
#include <string>
#include <string_view>
#include <tegula/plan.hpp>

#include "compile/instance.hpp"
#include "compile/sites.hpp"

namespace tegula::detail {

enum class Stage {
  kTrace,  // The language's stand-ins make the PTX a list of the kernel's operations.
  kPtx,
  kWhole,
};

/// One attempt at a variant.
struct Build {
  const Instance& instance;
  Target target;
  Facts facts;
  Plan plan = {};
  Stage stage = Stage::kWhole;
  bool is_hasty = false;         // A trace is quicker with its loops left rolled.
  bool is_frugal = false;        // ptxas leaves out optimisations that take registers.
  const Sites* sites = nullptr;  // Without them the text is the user's own.
  bool line_info = instance.options.line_info;
  std::string categories = instance.categories;
  std::vector<bool> read_only = {};  // For each parameter, once a compile has shown it.
  const Build* producer = nullptr;   // For the simulator, which links both roles.
  // Its text names await_previous_launch, and no compile has yet shown that it does not call it.
  bool awaits_by_itself =
      instance.options.early_start && !instance.is_checked() && instance.text->words.contains("await_previous_launch");

  [[nodiscard]] int cluster() const { return instance.cluster_on(target); }
  [[nodiscard]] bool is_for_hopper() const { return instance.uses_hopper_on(target); }
  [[nodiscard]] int threads() const { return target.kind == TargetKind::Cpu ? 1 : 32 * plan.warps; }
};

/// In a GPU's source, what comes between the language and the user's text. The first line is a comment.
inline constexpr std::string_view kEndOfHeaders = "#pragma nv_hdrstop\nnamespace tegula {}\n";

std::string entry_name(const Instance& instance);
std::string generate_source(const Build& build);

}  // namespace tegula::detail
