#include "transform/walk.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>

namespace tegula::detail::untyped {
namespace {

using Extents = std::vector<std::int64_t>;

const HostTensor& view_of(const Elements& array) { return array.value.value().tensor; }

Extents extents_of(const Elements& operand) {
  Extents extents;
  for (int axis = 0; axis < view_of(operand).extents.rank(); ++axis) extents.push_back(view_of(operand).extents[axis]);
  return extents;
}

std::int64_t count_of(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

std::string shape_text(const Extents& extents) {
  std::string text;
  for (const std::int64_t extent : extents) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "{" + text + "}";
}

std::optional<Extents> broadcast_together(Extents a, Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t back = 1; back <= b.size(); ++back) {
    std::int64_t& joint = a[a.size() - back];
    const std::int64_t other = b[b.size() - back];
    if (joint != other && joint != 1 && other != 1) return {};
    if (joint == 1) joint = other;
  }
  return a;
}

class Walker {
 public:
  Walker(const Call& call, Walk& walk) : call_(call), walk_(walk), count_(static_cast<int>(walk.operands.size())) {}

  void run(std::optional<Along> along) {
    check_operands();
    Extents shape = shape_of_inputs();
    if (!walk_.reduces) shape = shape_of_outputs(shape);
    std::int64_t elements = 1;
    for (const std::int64_t extent : shape) elements = call_.count({elements, extent});
    for (const std::int64_t extent : shape) walk_.axes.push_back({extent, walk_.reduces && !along});
    if (along) walk_.axes[axis_of(along->axis, "`Along`", shape)].is_reduced = true;
    for (int operand = 0; operand < count_; ++operand) {
      operand < walk_.output_count ? place_output(operand, shape) : place_input(operand, shape);
    }
    for (int output = 0; output < walk_.output_count; ++output) check_overlaps(output);
    simplify();
  }

 private:
  [[nodiscard]] std::string name_of_operand(int operand) const {
    if (operand >= walk_.output_count) return "input " + std::to_string(operand - walk_.output_count + 1);
    return walk_.output_count == 1 ? "the output" : "output " + std::to_string(operand + 1);
  }
  [[nodiscard]] std::string described(int operand) const {
    return name_of_operand(operand) + " has the shape " + shape_text(extents_of(walk_.operands[operand]));
  }

  void check_operands() const {
    if (walk_.output_count == 0 || walk_.output_count > kMostOutputs || count_ - walk_.output_count > kMostInputs) {
      call_.refuse("it takes 1 to " + std::to_string(kMostOutputs) + " outputs and up to " +
                   std::to_string(kMostInputs) + " inputs. Split the call, or write a kernel.");
    }
    for (int operand = 0; operand < count_; ++operand) {
      const Elements& each = walk_.operands[operand];
      if (each.element == ElementType::Other) call_.refuse(name_of_operand(operand) + " is not made of numbers.");
      if (operand < walk_.output_count && (!each.is_array() || each.value.value().read_only))
        call_.refuse(name_of_operand(operand) + " is not an array that can be written. Outputs come before inputs.");
    }
  }

  [[nodiscard]] Extents shape_of_inputs() const {
    Extents shape;
    for (int operand = walk_.output_count; operand < count_; ++operand) {
      const Extents own = extents_of(walk_.operands[operand]);
      if (own.empty() || own == shape) continue;
      for (int earlier = walk_.output_count; earlier < operand; ++earlier) {
        if (broadcast_together(extents_of(walk_.operands[earlier]), own)) continue;
        call_.refuse(described(earlier) + ", and " + described(operand) +
                     ". Counting from the last axis, their extents must be equal or 1.");
      }
      shape = broadcast_together(shape, own).value_or(shape);
    }
    if (walk_.reduces && shape.empty()) call_.refuse("no input is an array, so there is nothing to reduce.");
    return shape;
  }

  // The inputs are repeated to fill the outputs, which never are.
  [[nodiscard]] Extents shape_of_outputs(const Extents& of_inputs) const {
    const auto outputs_end = walk_.operands.begin() + walk_.output_count;
    const auto shaped = std::find_if_not(walk_.operands.begin(), outputs_end, std::mem_fn(&Elements::is_flat));
    const int first = shaped == outputs_end ? 0 : static_cast<int>(shaped - walk_.operands.begin());
    Extents shape = extents_of(walk_.operands[first]);
    if (shaped == outputs_end && !of_inputs.empty() && count_of(of_inputs) == shape[0]) return of_inputs;
    if (broadcast_together(shape, of_inputs) != shape) {
      call_.refuse(described(first) + ", and the inputs have " + shape_text(of_inputs) +
                   ". Counting from the last axis, their extents must be the output's or 1.");
    }
    return shape;
  }

  [[nodiscard]] std::size_t axis_of(std::int64_t axis, const std::string& who, const Extents& shape) const {
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape))
      call_.refuse(who + " names axis " + std::to_string(axis) + ", which the shape " + shape_text(shape) + " lacks.");
    return static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
  }

  void place_input(int operand, const Extents& shape) {
    const Elements& input = walk_.operands[operand];
    if (input.is_coordinate) {
      const auto axis = static_cast<std::int64_t>(input.value.value().integer);
      walk_.axes[axis_of(axis, name_of_operand(operand), shape)].strides[operand] = 1;
    }
    const HostTensor& view = view_of(input);
    for (int own = view.extents.rank() - 1, axis = walk_.rank() - 1; own >= 0; --own, --axis) {
      if (view.extents[own] != 1) walk_.axes[axis].strides[operand] = view.strides[own];
    }
  }

  void place_output(int operand, const Extents& shape) {
    const Elements& output = walk_.operands[operand];
    Extents dropped, kept;
    for (const WalkedAxis& axis : walk_.axes) {
      if (!axis.is_reduced) dropped.push_back(axis.extent);
      kept.push_back(axis.is_reduced ? 1 : axis.extent);
    }
    const Extents own = extents_of(output);
    const bool is_dense = (output.is_flat || dropped.empty()) && count_of(own) == count_of(kept);
    if (!is_dense && own != dropped && own != kept) {
      call_.refuse(described(operand) + ", and the result has " + shape_text(dropped.empty() ? Extents{1} : dropped) +
                   (walk_.reduces ? ", of inputs of " + shape_text(shape) : "") + ". Pass an array of that shape.");
    }
    std::int64_t dense = 1;
    for (int axis = walk_.rank() - 1, place = static_cast<int>(own.size()) - 1; axis >= 0; --axis) {
      WalkedAxis& walked = walk_.axes[axis];
      if (!walked.is_reduced) walked.strides[operand] = is_dense ? dense : view_of(output).strides[place];
      if (!walked.is_reduced || own == kept) --place;
      dense *= kept[axis];
    }
  }

  [[nodiscard]] Footprint footprint_of(int operand) const {
    const HostTensor& view = view_of(walk_.operands[operand]);
    return {reinterpret_cast<std::uintptr_t>(view.data.address), static_cast<std::int64_t>(view.data.bytes),
            static_cast<std::int64_t>(size_of(walk_.operands[operand].element)), &view};
  }

  void check_overlaps(int output) const {
    const Footprint written = footprint_of(output);
    if (written.bytes == 0) return;
    if (overlaps_itself(written))
      call_.refuse("the elements of " + name_of_operand(output) +
                   " overlap each other. Give it strides that keep them apart.");
    for (int operand = output + 1; operand < count_; ++operand) {
      const Footprint other = footprint_of(operand);
      if (other.bytes == 0) continue;
      const bool may_be_it = operand >= walk_.output_count && !walk_.reduces;
      const bool is_it = other.first == written.first && other.element_bytes == written.element_bytes &&
                         std::ranges::all_of(walk_.axes, [&](const WalkedAxis& axis) {
                           return axis.extent == 1 || axis.strides[operand] == axis.strides[output];
                         });
      if ((may_be_it && is_it) || !overlap(other, written)) continue;
      call_.refuse(name_of_operand(output) + " and " + name_of_operand(operand) +
                   " overlap. Give the output memory of its own" +
                   (may_be_it ? ", or pass the very same array for both." : "."));
    }
  }

  // The axes follow the memory of the output or, in a reduction, of the largest input.
  void simplify() {
    std::vector<WalkedAxis>& axes = walk_.axes;
    std::erase_if(axes, [](const WalkedAxis& axis) { return axis.extent == 1; });
    int leader = 0;
    for (int operand = walk_.output_count; walk_.reduces && operand < count_; ++operand) {
      if (walk_.operands[operand].is_array() &&
          (leader == 0 || walk_.size_of_operand(operand) > walk_.size_of_operand(leader)))
        leader = operand;
    }
    // As an unsigned number, a stride of 0 goes outermost.
    if (axes.size() > 1)
      std::ranges::stable_sort(axes, std::greater(), [&](const WalkedAxis& axis) {
        return static_cast<std::uint64_t>(axis.strides[leader] - 1);
      });
    for (int inner = walk_.rank() - 1; inner > 0; --inner) {
      WalkedAxis& outer = axes[inner - 1];
      const auto continues = [&](std::int64_t far, std::int64_t near) { return far == near * axes[inner].extent; };
      if (outer.is_reduced != axes[inner].is_reduced ||
          !std::ranges::equal(outer.strides, axes[inner].strides, continues))
        continue;
      outer = {outer.extent * axes[inner].extent, outer.is_reduced, axes[inner].strides};
      axes.erase(axes.begin() + inner);
    }
    if (axes.empty() || (walk_.reduces && std::ranges::none_of(axes, &WalkedAxis::is_reduced)))
      axes.insert(axes.begin(), {1, walk_.reduces});
  }

  const Call& call_;
  Walk& walk_;
  int count_;
};

}  // namespace

Walk::Walk(const Call& call, std::vector<Elements> outputs, const std::vector<Elements>& inputs, bool is_reduction,
           std::optional<Along> along)
    : operands(std::move(outputs)), output_count(static_cast<int>(operands.size())), reduces(is_reduction) {
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  Walker(call, *this).run(along);
}

Walk::Walk(std::vector<Elements> checked, std::int64_t count)
    : operands(std::move(checked)), output_count(1), reduces(false), axes{{count}} {
  for (std::size_t k = 0; k < operands.size(); ++k) axes[0].strides[k] = operands[k].is_array() ? 1 : 0;
}

bool Walk::is_dense(int operand) const {
  std::int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); stride *= axis++->extent) {
    if (axis->strides[operand] != stride) return false;
  }
  return true;
}

std::int64_t Walk::size_of_operand(int operand) const {
  std::int64_t size = 1;
  for (const WalkedAxis& axis : axes) size *= axis.strides[operand] != 0 ? axis.extent : 1;
  return size;
}

}  // namespace tegula::detail::untyped
