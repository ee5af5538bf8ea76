#include "launch/specialisation.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/process.hpp"
#include "bundle/installed.hpp"
#include "bundle/recording.hpp"
#include "cache/store.hpp"
#include "launch/arguments.hpp"

namespace tegula::detail {

Specialisation::Specialisation(Instance described)
    : instance(std::move(described)), relevant_(Facts::aligned(instance.categories)) {}

Facts Specialisation::facts_for(Target target, Arguments like) const {
  if (like.size() != 0 && like.size() != instance.categories.size()) fail_argument_count(instance, like.size());
  if (target.kind == TargetKind::Cpu) return {};
  if (like.size() == 0) return relevant_;
  Facts facts = facts_about(like);
  facts.keep_those_in(relevant_);
  return facts;
}

const Function& Specialisation::prepare(Backend& backend, Facts facts) {
  claim_process();
  const Target target = backend.target;
  const std::shared_ptr<const BundleEntry> bundled = find_bundled(instance, target, facts);
  const Facts compiled_for = bundled ? bundled->facts : facts;
  const std::string key = variant_key(instance, target, compiled_for);
  const auto loaded = backend.function(key, instance, [&] {
    if (!bundled) return obtain_code(instance, target, facts);
    log_variant("bundled", describe_variant(instance, bundled->target, compiled_for));
    return std::shared_ptr<const Code>(bundled, &bundled->code);
  });
  const Function& function = hold(loaded);
  if (is_being_recorded())
    record_uses({{instance, facts, is_chosen_by_card ? std::vector{target.architecture} : std::vector<int>()}});
  Facts assumed = compiled_for.applied_to(function.parameters);
  assumed.overlaps = !function.runs_ahead;
  remember(backend, facts, function, assumed);
  remember(backend, assumed, function, assumed);
  return function;
}

void Specialisation::warm(Backend& backend) {
  const Function& first = prepare(backend, facts_for(backend.target, {}));
  if (backend.target.kind == TargetKind::Cpu) return;
  const std::string categories = categories_of(first.parameters);
  for (int variant = 1; variant < kCoveringVariants; ++variant) prepare(backend, covering_facts(variant, categories));
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(warmed_, &backend) == 0) warmed_.push_back(&backend);
}

const Function& Specialisation::choose(Backend& backend, Facts facts) {
  claim_process();
  std::unique_lock lock(mutex_);
  const bool warmed = std::ranges::count(warmed_, &backend) != 0;
  lock.unlock();
  if (!warmed) {
    try {
      return prepare(backend, facts);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Frozen || best_loaded(backend, facts) == nullptr) throw;
    }
  }
  const Choice& best = *best_loaded(backend, facts);
  remember(backend, facts, *best.function, best.assumed);
  return *best.function;
}

const Specialisation::Choice* Specialisation::best_loaded(const Backend& backend, Facts facts) const {
  const Choice* best = nullptr;
  for (const Choice* choice = choices_; choice != nullptr; choice = choice->next) {
    if (choice->backend != &backend || !choice->assumed.covers(facts)) continue;
    if (best == nullptr || choice->assumed.strength() > best->assumed.strength()) best = choice;
  }
  return best;
}

const Function& Specialisation::hold(const std::shared_ptr<const Function>& function) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(held_, function) == 0) held_.push_back(function);
  return *function;
}

void Specialisation::remember(const Backend& backend, Facts facts, const Function& function, Facts assumed) {
  const std::lock_guard lock(mutex_);
  for (const Choice* choice = choices_; choice != nullptr; choice = choice->next) {
    if (choice->backend == &backend && choice->facts == facts && choice->function == &function) return;
  }
  owned_.push_back(std::make_unique<Choice>(Choice{&backend, facts, &function, choices_, assumed}));
  choices_ = owned_.back().get();
}

Facts covering_facts(int variant, std::string_view categories) {
  if (variant == kCoveringVariants - 1) return {.any_grid = true, .overlaps = true};
  return Facts::aligned(categories, variant == 0 ? "pit" : "pt");
}

void fail_argument_count(const Instance& instance, std::size_t given) {
  fail(ErrorKind::InvalidArgument, "{} takes {} arguments ({}), but was given {}.", instance.name,
       instance.categories.size(), joined(instance.declaration.parameter_names), given);
}

}  // namespace tegula::detail
