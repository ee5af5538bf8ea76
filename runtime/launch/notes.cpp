#include "launch/notes.hpp"

#include <algorithm>

#include "base/process.hpp"
#include "device/idle_queue.hpp"
#include "launch/specialisation.hpp"

namespace tegula::detail {
namespace {

void append_shape(std::string& shapes, std::size_t variant, Grid grid, Arguments arguments) {
  const auto append = [&](auto number) { shapes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  append(variant);
  for (const std::int64_t extent : {grid.x, grid.y, grid.z}) append(extent);
  for (const Argument& argument : arguments) {
    const ArgumentValue& value = argument.value();
    append(value.integer);
    for (int axis = 0; axis < value.tensor.extents.rank(); ++axis) {
      append(value.tensor.extents[axis]);
      append(value.tensor.strides[axis]);
    }
  }
}

}  // namespace

void RehearsalNotes::rehearse(Backend& backend, const Rehearsal& rehearsal, std::string* shapes) {
  claim_process();
  shapes_ = shapes;
  const Stream stream(std::make_shared<IdleQueue>(backend));
  stream.queue().notes = this;
  rehearsal(stream);
}

void RehearsalNotes::add(const DynamicKernel& kernel, const Facts& facts, Grid grid, Arguments arguments) {
  const std::lock_guard lock(mutex_);
  std::vector<std::size_t>& known = indices_[&kernel.specialisation()];
  auto index = std::ranges::find_if(known, [&](std::size_t i) { return variants[i].facts == facts; });
  if (index == known.end()) {
    index = known.insert(index, variants.size());
    variants.push_back({kernel, facts, {}});
  }
  add_overlaps(arguments, variants[*index].overlaps);
  if (shapes_ != nullptr) append_shape(*shapes_, *index, grid, arguments);
}

void prepare_noted(Backend& backend, const NotedVariant& variant) {
  Specialisation& state = variant.kernel.specialisation();
  const Function& usual = state.prepare(backend, variant.facts);
  const auto is_input_and_output = [&](ArgumentPair pair) {
    return usual.parameters[pair.first].read_only != usual.parameters[pair.second].read_only;
  };
  if (!usual.runs_ahead || std::ranges::none_of(variant.overlaps, is_input_and_output)) return;
  Facts overlapping = variant.facts;
  overlapping.overlaps = true;
  state.prepare(backend, overlapping);
}

}  // namespace tegula::detail
