#include "rows/row_call.hpp"

#include <algorithm>
#include <string>
#include <tegula/kernels/row_part.tg.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {
namespace {

bool is_tensor_argument(const Argument& array) { return array.value().kind == ArgumentKind::Tensor; }

// Otherwise the second launch and the second read cost more than the idle multiprocessors gain.
bool pays_to_cut(const Plan& plan, std::int64_t rows, std::int64_t columns) {
  if (plan.on_cpu || columns < 32768 || columns / rows < 2048) return false;
  return 2 * rows <= plan.stream.device().properties().multiprocessors;
}

}  // namespace

RowCall::RowCall(const char* function, const char* parameter, const Argument& model, RowSizes sizes)
    : Call(function),
      rows(sizes.rows),
      columns(sizes.columns),
      model_name_(parameter),
      shape_(model.value().tensor.extents) {
  if (is_tensor_argument(model)) {
    rows = 1;
    columns = shape_.rank() == 0 ? 1 : shape_[shape_.rank() - 1];
    for (int axis = 0; axis + 1 < shape_.rank(); ++axis) rows = count({rows, shape_[axis]});
  }
  static_cast<void>(count({rows, columns}));
}

PitchedRows RowCall::reads_rows(const char* parameter, const Argument& array) {
  if (!is_tensor_argument(array)) {
    reads(parameter, array, rows * columns);
    return {array, columns};
  }
  PitchedRows found = rows_of(parameter, array);
  reads(parameter, array.value().tensor, element_of(array));
  return found;
}

PitchedRows RowCall::writes_rows(const char* parameter, const Argument& array, InPlace may_be) {
  PitchedRows found = reads_rows(parameter, array);
  if (rows * columns != 0) last_is_written(may_be);
  return found;
}

PitchedRows RowCall::rows_of(const char* parameter, const Argument& tensor) const {
  const auto& [memory, extents, strides] = tensor.value().tensor;
  const auto refuse_it = [&](const std::string& why) { refuse(std::string("`") + parameter + "` " + why); };
  bool has_shape = extents.rank() == shape_.rank();
  for (int axis = 0; has_shape && axis < extents.rank(); ++axis) has_shape = extents[axis] == shape_[axis];
  if (!has_shape)
    refuse_it("is " + shape_of(extents) + " and `" + model_name_ + "` is " + shape_of(shape_) +
              ". Give them one shape.");
  PitchedRows found{Argument::pointer(Span<std::byte>(memory), element_of(tensor)), columns};
  if (rows * columns == 0) return found;
  if (columns > 1 && strides[extents.rank() - 1] != 1) {
    refuse_it("has a last stride of " + std::to_string(strides[extents.rank() - 1]) +
              ", and the elements of a row must be adjacent. Copy it with `transform` first.");
  }
  std::int64_t inner_rows = 1;
  for (int axis = extents.rank() - 2; axis >= 0; inner_rows *= extents[axis--]) {
    if (extents[axis] == 1) continue;
    if (inner_rows == 1) found.pitch = strides[axis];
    if (strides[axis] % inner_rows != 0 || strides[axis] / inner_rows != found.pitch)
      refuse_it("has rows that are not evenly spaced. Make a call for each index of axis " + std::to_string(axis) +
                ".");
  }
  return found;
}

RowParts cut_rows(Plan& plan, const Tiling& asked, std::int64_t rows, std::int64_t columns) {
  std::int64_t most = std::min<std::int64_t>(asked.programs / rows, kernels::kMostRowParts);
  if (asked == Tiling{} && pays_to_cut(plan, rows, columns)) {
    const int warps = columns > 4096 * kernels::kMostRowParts ? 8 : 4;
    plan.Tiling::operator=({.block = 1024 * warps, .warps = warps, .vector = plan.vector});
    most = kernels::kMostRowParts;
  }
  constexpr std::int64_t kShortestPart = 16;
  const std::int64_t unit = std::max<std::int64_t>(plan.block, kShortestPart);
  if (most <= 1 || columns < unit + kShortestPart) return {1, columns};
  const std::int64_t stretch = cdiv(columns, most * unit) * unit;
  const std::int64_t count = cdiv(columns - (kShortestPart - 1), stretch);
  return {count, stretch, stretch == plan.block && count * stretch >= columns};
}

}  // namespace tegula::detail::untyped
