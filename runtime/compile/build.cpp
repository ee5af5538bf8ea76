#include "compile/build.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/attempt.hpp"
#include "compile/diagnostics.hpp"
#include "compile/guess.hpp"
#include "compile/plain_accesses.hpp"
#include "compile/resources.hpp"
#include "compile/roles.hpp"
#include "compile/spills.hpp"
#include "plan/planner.hpp"

namespace tegula::detail {
namespace {

[[noreturn]] void refuse(const Build& build, const std::string& errors) {
  fail(ErrorKind::Compile, "{}{} did not compile for {}.", errors, shortened(build.instance.name, 500),
       build.target.name());
}

// Compiles again with line information, to say where `find` finds its statement.
FileLine locate(Build build, const Statement* (*find)(const Ptx&)) {
  build.line_info = true;
  Code located;
  attempt(build, "finding a line", located);
  const Ptx ptx(located.ptx);
  const Statement* const found = find(ptx);
  return found != nullptr ? FileLine{std::string(found->file), found->line} : FileLine{};
}

const Statement* narrowed_number(const Ptx& ptx) {
  const std::vector<const Statement*> found = ptx.all("tg.narrowed");
  return found.empty() ? nullptr : found[0];
}

// The mistakes that only a GPU's compiled code shows.
void refuse_mistakes(const Build& build, const Ptx& ptx) {
  if (narrowed_number(ptx) != nullptr) {
    refuse(build, error_at(locate(build, narrowed_number), kNarrowedNumber, *build.instance.text));
  }
  if (plain_store(ptx) != nullptr) {
    refuse(build, error_at(locate(build, plain_store),
                           "memory is written through a plain pointer, which every thread of a GPU program would do. "
                           "Use store(pointer, value) or an atomic.",
                           *build.instance.text));
  }
  if (write_before_await(ptx) != nullptr) {
    refuse(build, error_at(locate(build, write_before_await),
                           "memory may be written before await_previous_launch(), while an earlier kernel still uses "
                           "it. Call that on every path to this line. A second call costs nothing.",
                           *build.instance.text));
  }
  for (const auto find : {joint_access_inside_map, plain_read_inside_map}) {
    if ((find == plain_read_inside_map && !build.instance.options.check) || find(ptx) == nullptr) continue;
    const std::string error =
        error_at(locate(build, find), text_of("{}. {}", kAccessInMap, kAccessInMapRemedy), *build.instance.text);
    if (build.instance.is_checked()) fail(ErrorKind::Check, "{}", error);
    refuse(build, error);
  }
}

std::vector<Cause> parameter_causes(const Build& build) {
  std::vector<Cause> causes(build.categories.size());
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const Fact fact = build.facts.of(i);
    const bool is_tensor = build.categories[i] == 't';
    if (build.categories[i] == '-' || fact == Fact::Aligned) continue;
    causes[i] = {is_tensor ? Cause::kOddTensor : Cause::kOddArgument, static_cast<int>(i)};
  }
  return causes;
}

void plan_tensors(Build& build) {
  build.plan.bulk_loads = build.plan.bulk_stores = !build.instance.is_checked();
  bool writes_any = false;
  for (std::size_t i = 0; i < build.categories.size(); ++i) {
    if (build.categories[i] != 't') continue;
    const bool is_read = build.read_only.empty() || build.read_only[i];
    const bool is_written = build.read_only.empty() || !build.read_only[i];
    if (is_read && build.facts.of(i) == Fact::Unknown) build.plan.bulk_loads = false;
    // The copy engine clips a row only to 16 bytes.
    if (is_written && build.facts.of(i) != Fact::Aligned) build.plan.bulk_stores = false;
    writes_any = writes_any || is_written;
  }
  build.plan.bulk_stores = build.plan.bulk_stores && writes_any;
}

// Tries the plans in turn, from the one that is quickest to make, until the kernel compiles with one.
class Builder {
 public:
  Builder(const Instance& instance, Target target, Facts facts, int warps)
      : build_{instance, target, facts, {.warps = warps}} {}

  Code compile() {
    if (!(has_plans() && (compile_guess() || compile_traced()))) compile_from_types();
    if (build_.target.kind != TargetKind::Gpu) return std::move(code_);
    const Ptx ptx(code_.ptx);
    refuse_mistakes(build_, ptx);
    read_resources(ptx, code_);
    return std::move(code_);
  }

  std::string source() {
    if (has_plans() && guess(Stage::kPtx)) return generate_source(build_);
    if (!has_plans() || !trace()) {
      use_types();
    } else if (compile_ahead(plan(true))) {
      return code_.source;
    }
    return generate_source(build_);
  }

 private:
  // Checked mode gains nothing from a plan. The simulator runs a GPU's, if NVRTC is there to make it.
  [[nodiscard]] bool has_plans() const {
    if (build_.target.kind == TargetKind::Cpu || build_.instance.is_checked()) return false;
    return has_gpu_compiler();
  }

  [[nodiscard]] Build on_gpu(Stage stage) const {
    Build build = build_;
    build.target.kind = TargetKind::Gpu;
    build.stage = stage;
    return build;
  }

  // The declaration may hide a tensor behind an alias, and a wait in the text may be another kernel's. True if the
  // entry point was right about both.
  bool learn_parameters() {
    const bool lacks_wait = build_.awaits_by_itself && code_.ptx.find("// tg.await") == kAbsent;
    if (lacks_wait) build_.awaits_by_itself = false;
    const std::string before = std::exchange(build_.categories, categories_of(code_.parameters));
    build_.read_only.clear();
    for (const Parameter& parameter : code_.parameters) build_.read_only.push_back(parameter.read_only);
    return !lacks_wait && std::ranges::count(before, 't') == std::ranges::count(build_.categories, 't');
  }

  bool guess(Stage stage) {
    const std::optional<Plan> guessed = guess_plan(build_);
    if (!guessed) return false;
    build_.plan = *guessed;
    return attempt(on_gpu(stage), "guessed plan", code_) && learn_parameters() &&
           bears_out_guess(Ptx(code_.ptx), build_);
  }

  bool compile_guess() {
    if (build_.target.kind == TargetKind::Gpu) return guess(Stage::kWhole);
    return guess(Stage::kPtx) && attempt(build_, "guessed plan", code_);
  }

  // A hasty trace may leave values where the planner cannot follow them: in arrays whose loops it has not unrolled, or
  // in the parameters of a long kernel that it has not inlined. From sm_100 it also leaves a lambda's captures behind
  // generic loads. That hides a pointer's alignment, which a tensor's accesses do not need.
  [[nodiscard]] bool hides_values() const {
    const std::string& ptx = code_.ptx;
    const bool may_hide_addresses = build_.target.architecture >= 100 && build_.categories.find('t') == kAbsent;
    return ptx.find("ld.local") != kAbsent || ptx.find("// tg.op") < ptx.find(".entry") ||
           (may_hide_addresses && ptx.find("cvta.local") != kAbsent);
  }

  bool trace() {
    build_.plan = {.warps = build_.plan.warps};
    build_.sites = &sites_.emplace(*build_.instance.text);
    Build hasty = on_gpu(Stage::kTrace);
    hasty.is_hasty = true;
    if (!attempt(hasty, "trace", code_) ||
        (hides_values() && !attempt(on_gpu(Stage::kTrace), "unrolled trace", code_))) {
      reasons_.emplace_back("it could not be traced");
      return false;
    }
    learn_parameters();
    traced_ = std::move(code_.ptx);
    hopper_ = code_.architecture == "compute_90" && build_.is_for_hopper();
    has_tma_ = hopper_ || (Target::parse(code_.architecture).architecture > 90 && !build_.instance.options.portable);
    return true;
  }

  [[nodiscard]] std::string why_no_producer() const {
    if (build_.instance.options.stages == 1) return "the option `stages` is 1";
    return build_.facts.overlaps ? "an input may overlap an output" : "";
  }

  Plans plan(bool may_be_lazy) {
    const Instance& instance = build_.instance;
    plan_tensors(build_);
    const Plan tensors = build_.plan;
    std::vector<bool> writable = build_.read_only;
    for (std::size_t i = 0; i < writable.size(); ++i) writable[i] = !writable[i] && build_.categories[i] == 'p';
    const bool has_bulk_loads = has_tma_ && tensors.bulk_loads && build_.categories.find('t') != kAbsent;
    Plans plans = plan_from_trace(
        Ptx(traced_), {tensors.warps, instance.options.vector, hopper_, may_be_lazy,
                       instance.declaration.parameter_names, parameter_causes(build_), sites_->places, writable,
                       why_no_producer(), has_bulk_loads, instance.options.stages != 0, build_.cluster()});
    for (Plan* each : {&plans.whole, plans.consumer ? &*plans.consumer : nullptr, &plans.producer}) {
      if (each == nullptr) continue;
      each->reasons.insert(each->reasons.end(), reasons_.begin(), reasons_.end());
      each->bulk_loads = tensors.bulk_loads;
      each->bulk_stores = tensors.bulk_stores && plans.whole.products;
    }
    build_.plan = plans.whole;
    return plans;
  }

  bool compile_ahead(Plans plans) {
    if (!plans.consumer) return false;
    Build consumer = build_;
    consumer.plan = std::move(*plans.consumer);
    const std::string why_not = compile_roles(consumer, std::move(plans.producer), code_);
    if (!why_not.empty()) build_.plan.reasons.push_back("no load runs ahead, because " + why_not);
    return why_not.empty();
  }

  // A plan changes tiles' types, and a kernel may rely on two tiles having one type.
  bool compile_traced() {
    if (!trace()) return false;
    if (compile_ahead(plan(true))) return true;
    if (attempt(build_, "traced plan", code_)) return true;
    if (build_.plan.lazy_indices) {
      reasons_.emplace_back(
          "vectors of indices are kept in registers, because the kernel needs their types to be those of others");
      plan(false);
      if (attempt(build_, "traced plan with indices in registers", code_)) return true;
    }
    reasons_ = {
        "it did not compile with the plan from its trace, most likely because it needs two tiles to have one type. "
        "Declare them as `Tile`"};
    return false;
  }

  void use_types() {
    const int vector = build_.instance.options.vector;
    build_.plan = {.warps = build_.plan.warps, .vector = vector != 0 ? vector : 4, .reasons = reasons_};
    build_.sites = nullptr;
    plan_tensors(build_);
  }

  // The text is the user's own, so this is also the compile whose errors are shown.
  void compile_from_types() {
    do {
      use_types();
      if (!attempt(build_, "no plan", code_)) refuse(build_, fold_log(code_.log, *build_.instance.text));
    } while (!learn_parameters() && build_.target.kind == TargetKind::Gpu);
  }

  Build build_;
  Code code_;
  std::optional<Sites> sites_;
  std::string traced_;
  bool hopper_ = false;
  bool has_tma_ = false;
  std::vector<std::string> reasons_;
};

int first_warps(const Instance& instance) { return instance.options.warps != 0 ? instance.options.warps : 4; }

}  // namespace

Code build_variant(const Instance& instance, Target target, Facts facts) {
  Code code;
  run_compile([&] {
    code = with_fewest_spills({instance, target, facts, {.warps = first_warps(instance)}}, [](const Build& build) {
      return Builder(build.instance, build.target, build.facts, build.plan.warps).compile();
    });
  });
  return code;
}

std::string planned_source(const Instance& instance, Target target, Facts facts) {
  std::string source;
  run_compile([&] { source = Builder(instance, target, facts, first_warps(instance)).source(); });
  return source;
}

}  // namespace tegula::detail
