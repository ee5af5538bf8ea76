#include "transform/transform.hpp"

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "common/tilings.hpp"
#include "transform/form.hpp"
#include "transform/tiles.hpp"

namespace tegula::detail::untyped {
namespace {

struct FormHash {
  std::size_t operator()(const Form& form) const {
    std::size_t hash = std::hash<std::string>()(form.function.text);
    for (const Form::Operand& operand : form.operands) hash = hash * 31 + static_cast<std::size_t>(operand.element);
    for (const Form::Axis& axis : form.axes) hash = hash * 31 + static_cast<std::size_t>(axis.tile);
    return hash;
  }
};

DynamicKernel kernel_for(const Form& form) {
  constexpr std::size_t kMostKept = 4096;  // A program may make up new functions for ever.
  struct Known {
    std::shared_mutex mutex;
    std::unordered_map<Form, DynamicKernel, FormHash> kernels;
  };
  static Known& known = *new Known;  // Never destroyed: a static object's destructor may still launch.
  {
    const std::shared_lock reading(known.mutex);
    if (const auto found = known.kernels.find(form); found != known.kernels.end()) return found->second;
  }
  std::vector<TemplateArgument> tile;
  for (const Form::Axis& axis : form.axes)
    tile.push_back({"TILE" + std::to_string(tile.size()), std::to_string(axis.tile)});
  const DynamicKernel kernel(source_of(form), "::tegula::one_liner::transform", tile, form.function.options);
  const std::unique_lock writing(known.mutex);
  if (known.kernels.size() == kMostKept) known.kernels.erase(known.kernels.begin());
  return known.kernels.try_emplace(form, kernel).first->second;
}

// A kernel's form and its arguments, which are put together side by side.
class Launch {
 public:
  Launch(const Stream& stream, const Walk& walk, const Lambda& f, const Tiling& tiling)
      : stream_(stream),
        most_programs_(tiling.programs),
        form_{.function = f, .loads = tiling.loads, .stores = tiling.stores} {
    Options& options = form_.function.options;
    if (options.warps == 0) options.warps = tiling.warps;
    if (options.vector == 0 && tiling.vector != Tiling{}.vector) options.vector = tiling.vector;
    options.early_start = true;
    // A masked-off lane is 0, and the CPU traps on dividing an integer by that.
    form_.skips_masked = !stream.device().is_cuda();
    form_.operands.reserve(walk.operands.size());
    arguments_.reserve((walk.operands.size() + 1) * (walk.axes.size() + 1) + 2);
    form_.unit = vector_of(walk);
    form_.is_flat = runs_across_rows(walk, stream.device().properties());
    for (int k = 0; k < std::ssize(walk.operands); ++k) add_operand(walk, k);
    const std::vector<int> tile = form_.is_flat ? std::vector(walk.axes.size(), tiling.block) : tile_of(walk, tiling);
    for (int axis = 0; axis < walk.rank(); ++axis) {
      form_.axes.push_back(
          {tile[axis], walk.axes[axis].is_reduced, is_whole(walk.axes[axis].extent) && has_rows_along(walk, axis)});
      arguments_.emplace_back(walk.axes[axis].extent);
      counts_.push_back(cdiv(walk.axes[axis].extent, tile[axis]));
    }
    if (form_.is_flat) counts_ = {cdiv(walk.size_of_operand(0), tiling.block)};
  }

  void transform() {
    std::array<std::int64_t, 3> grid = {1, 1, 1};
    for (std::size_t back = 0; back < counts_.size(); ++back)
      grid[std::min<std::size_t>(back, 2)] *= counts_.rbegin()[static_cast<int>(back)];
    form_.takes_turns = form_.axes.size() == 1 && most_programs_ != 0 && most_programs_ < grid[0];
    kernel_for(form_).launch(stream_, {form_.takes_turns ? most_programs_ : grid[0], grid[1], grid[2]}, arguments_);
  }

  void reduce(const Reduction& reduction, int outputs) {
    std::int64_t totals = 1, steps = 1, lanes = 1;
    for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
      (form_.axes[axis].is_reduced ? steps : totals) *= counts_[axis];
      if (!form_.axes[axis].is_reduced) lanes *= form_.axes[axis].tile;
    }
    if (totals == 0) return;
    const std::int64_t parts = parts_of(totals, steps, most_programs_);
    form_.fold = reduction.fold;
    form_.combining = reduction.function;
    form_.has_parts = parts > 1;
    if (reduction.identity) {
      form_.identity = reduction.identity->element;
      arguments_.push_back(reduction.identity->value);
    }
    const DynamicKernel kernel = kernel_for(form_);
    if (parts == 1) return kernel.launch(stream_, totals, arguments_);
    const auto partials = stream_.scratch<std::byte>(totals * parts * lanes * outputs * kPartialBytes);
    const Buffer<unsigned> arrivals = kept_counters(stream_, kernel.options());
    arguments_.insert(arguments_.end(), {partials, arrivals});
    kernel.launch(stream_, {totals, parts}, arguments_);
  }

 private:
  [[nodiscard]] bool is_whole(std::int64_t count) const { return form_.unit > 1 && count % form_.unit == 0; }

  // Only the ends of rows cut many vectors short.
  static bool has_rows_along(const Walk& walk, int axis) {
    return walk.rank() > 1 && std::ranges::count(walk.axes[axis].strides, 1) != 0;
  }

  void add_operand(const Walk& walk, int k) {
    using enum Form::Role;
    const Elements& given = walk.operands[k];
    const Form::Role role = k < walk.output_count ? Output
                            : given.is_array()    ? Input
                            : given.is_coordinate ? Coordinate
                                                  : Number;
    Form::Operand& operand = form_.operands.emplace_back(Form::Operand{role, given.element});
    if (given.is_array())
      arguments_.push_back(Argument::pointer(Span<std::byte>(given.value.value().region), given.element));
    if (role == Number) arguments_.push_back(given.value);
    operand.is_flat = form_.is_flat && given.is_array() && walk.is_dense(k);
    for (int axis = 0; axis < walk.rank(); ++axis) {
      const std::int64_t stride = walk.axes[axis].strides[k];
      using enum Form::Step;
      operand.steps[axis] = stride == 0 ? None : stride == 1 ? One : is_whole(stride) ? WholeStride : Stride;
      if (stride > 1) arguments_.emplace_back(stride);
    }
  }

  const Stream& stream_;
  std::int64_t most_programs_;
  Form form_;
  std::vector<Argument> arguments_;
  std::vector<std::int64_t> counts_;  // of tiles, along each axis
};

Tiling tiling_for(const Call& call, const Stream& stream, const Walk& walk, const Lambda& f) {
  if (f.tiling == Tiling{}) return tiling_of(walk, stream.device().properties());
  if (const std::string problem = problem_with(f.tiling); !problem.empty()) call.refuse(problem);
  return f.tiling;
}

}  // namespace

void transform(const Stream& stream, const Lambda& f, std::vector<Elements> outputs,
               const std::vector<Elements>& inputs) {
  record_call(transform, stream, f, outputs, inputs);
  const Call call("transform");
  const Walk walk(call, std::move(outputs), inputs, false);
  Launch(stream, walk, f, tiling_for(call, stream, walk, f)).transform();
}

void transform_reduce(const Stream& stream, const Lambda& f, const Reduction& reduction, std::optional<Along> along,
                      std::vector<Elements> outputs, const std::vector<Elements>& inputs) {
  record_call(transform_reduce, stream, f, reduction, along, outputs, inputs);
  const Call call("transform_reduce");
  if (reduction.identity && (reduction.identity->is_array() || reduction.identity->is_coordinate))
    call.refuse("the identity of a `Reduction` is a number.");
  const Walk walk(call, std::move(outputs), inputs, true, along);
  Launch(stream, walk, f, tiling_for(call, stream, walk, f)).reduce(reduction, walk.output_count);
}

void transform_run(const Plan& plan, const Lambda& f, std::int64_t n, const Argument& out,
                   std::initializer_list<Argument> inputs) {
  const auto elements_of = [&](const Argument& argument) -> Elements {
    if (argument.value().kind != ArgumentKind::Pointer) return {argument, widened(plan.element)};
    return tegula::AnyTensor(Span<std::byte>(argument.value().region), plan.element, {n});
  };
  std::vector<Elements> given;
  given.reserve(1 + inputs.size());
  given.push_back(elements_of(out));
  for (const Argument& input : inputs) given.push_back(elements_of(input));
  Launch(plan.stream, Walk(std::move(given), n), f, plan).transform();
}

}  // namespace tegula::detail::untyped
