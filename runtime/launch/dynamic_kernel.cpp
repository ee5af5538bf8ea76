#include <algorithm>
#include <tegula/dynamic_kernel.hpp>

#include "base/format.hpp"
#include "base/settings.hpp"
#include "cache/store.hpp"
#include "compile/build.hpp"
#include "launch/arguments.hpp"
#include "launch/checked.hpp"
#include "launch/notes.hpp"
#include "launch/specialisation.hpp"

namespace tegula {
namespace {

using detail::fail;
using detail::Instance;
using detail::Specialisation;
using detail::Target;

constexpr std::int64_t kMaxPrograms = 0x7fffffff;

// False for an empty grid.
bool has_programs(Grid grid) {
  const auto [least, most] = std::minmax({grid.x, grid.y, grid.z});
  if (least < 0) fail(ErrorKind::InvalidArgument, "the grid {{{}, {}, {}}} is negative.", grid.x, grid.y, grid.z);
  if (least == 0) return false;
  if (most > kMaxPrograms || grid.x * grid.y > kMaxPrograms || grid.x * grid.y * grid.z > kMaxPrograms) {
    fail(ErrorKind::InvalidArgument,
         "the grid {{{}, {}, {}}} has more than the limit of {} programs. Give each more work.", grid.x, grid.y, grid.z,
         kMaxPrograms);
  }
  return true;
}

void wait_for_launch(detail::Queue& queue, const Instance& instance) {
  try {
    if (!queue.capturing()) queue.sync();
  } catch (const Error& error) {
    fail(error.kind(), "{} failed (TEGULA_SYNC=1): {}", instance.name, error.what());
  }
}

Target target_named(std::string_view architecture) {
  if (!architecture.empty()) return Target::parse(architecture);
  return Device::cuda_count() > 0 ? Device::cuda().backend().target : Target::parse("sm_90");
}

const detail::Function& prepared(Specialisation& state, Device device, Arguments like) {
  return state.prepare(device.backend(), state.facts_for(device.backend().target, like));
}

Code code_for(const Specialisation& state, Target target, Arguments like) {
  return *obtain_code(state.instance, target, state.facts_for(target, like));
}

}  // namespace

DynamicKernel::DynamicKernel(const Source& source, std::string_view name,
                             const std::vector<TemplateArgument>& arguments, const Options& options) {
  const Declaration& function = source.kernel(name);
  detail::check_values(arguments);
  state_ = std::make_shared<Specialisation>(Instance(source.text_, function, arguments, options));
}

DynamicKernel DynamicKernel::with(const std::vector<TemplateArgument>& changes, const Options& options) const {
  const Instance& old = state_->instance;
  detail::check_values(changes);
  std::vector<TemplateArgument> arguments = changes;
  for (const TemplateArgument& argument : old.given_arguments) {
    if (std::ranges::count(changes, argument.name, &TemplateArgument::name) == 0) arguments.push_back(argument);
  }
  Instance instance(old.text, old.declaration, arguments, options);
  instance.categories = old.categories;
  return DynamicKernel(std::make_shared<Specialisation>(std::move(instance)));
}

void DynamicKernel::launch(const Stream& stream, Grid grid, Arguments arguments) const {
  static const bool waits = detail::flag_setting("TEGULA_SYNC");
  detail::Queue& queue = stream.queue();
  const Instance& instance = state_->instance;
  if (arguments.size() != instance.categories.size()) fail_argument_count(instance, arguments.size());
  if (!has_programs(grid)) return;

  const Target target = queue.backend.target;
  detail::Facts facts = state_->facts_for(target, arguments);
  if (target.kind == detail::TargetKind::Gpu && std::max(grid.y, grid.z) > detail::kShortAxisLimit) {
    facts.any_grid = true;
  }
  if (queue.notes != nullptr) return queue.notes->add(*this, facts, grid, arguments);
  const detail::Function& usual = state_->select(queue.backend, facts);
  facts.overlaps = usual.runs_ahead && detail::input_overlaps_output(usual, arguments);
  const detail::Function& function = facts.overlaps ? state_->select(queue.backend, facts) : usual;
  const detail::Extents extents = {static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y),
                                   static_cast<unsigned>(grid.z)};
  if (instance.is_checked()) return detail::launch_checked({stream, instance, function, extents, arguments});
  detail::PackedArguments packed(function, arguments, queue);
  queue.launch(function, extents, packed.addresses());
  if (waits) wait_for_launch(queue, instance);
}

void DynamicKernel::warm(Device device) const { state_->warm(device.backend()); }
void DynamicKernel::prepare(Device device, Arguments like) const { prepared(*state_, device, like); }

const std::vector<Parameter>& DynamicKernel::parameters(Device device, Arguments like) const& {
  return prepared(*state_, device, like).parameters;
}

int DynamicKernel::occupancy(Device device, Arguments like) const {
  return device.backend().occupancy(prepared(*state_, device, like));
}

Code DynamicKernel::compile(std::string_view architecture, Arguments like) const {
  return code_for(*state_, target_named(architecture), like);
}

Code DynamicKernel::compile(Device device, Arguments like) const {
  return code_for(*state_, device.backend().target, like);
}

std::string DynamicKernel::source(std::string_view architecture) const {
  const Target target = target_named(architecture);
  return detail::planned_source(state_->instance, target, state_->facts_for(target, {}));
}

const std::string& DynamicKernel::name() const { return state_->instance.name; }
const Declaration& DynamicKernel::declaration() const { return state_->instance.declaration; }
const std::vector<TemplateArgument>& DynamicKernel::template_arguments() const { return state_->instance.arguments; }
const Options& DynamicKernel::options() const { return state_->instance.options; }
const std::string& DynamicKernel::text_digest() const { return state_->instance.text->digest; }

}  // namespace tegula
