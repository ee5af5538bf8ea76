#include "linear/layer.hpp"

#include <algorithm>
#include <string>
#include <tegula/kernels/linear_parts.tg.hpp>

#include "linear/rope_option.hpp"

namespace tegula::detail::untyped {
namespace {

using kernels::kScaleBlock;

void require_type(const Call& call, const char* parameter, const LinearOperand& operand) {
  using enum ElementType;
  const ElementType type = operand.values.element();
  if (operand.scales ? type == F8E4M3 || type == F8E5M2 : type == F16 || type == BF16 || type == F32) return;
  call.refuse(std::string("`") + parameter + "` holds " + std::string(name_of(type)) +
              ". A plain tensor must hold f16, bf16 or float, and a `Scaled` one 8-bit floats.");
}

/// The columns that one scale of 8-bit floats covers. In blocks, it covers `block_rows` rows.
std::int64_t scale_group(const Call& call, const char* parameter, const LinearOperand& operand, int block_rows) {
  if (!operand.scales) return 0;
  const Array& scales = *operand.scales;
  const std::int64_t rows = extent_of(operand.values, 1), bands = cdiv(rows, block_rows);
  const std::int64_t blocks = cdiv(extent_of(operand.values, 0), kScaleBlock);
  const auto is = [&](std::int64_t height, std::int64_t width) {
    return scales.view().extents.rank() == 2 && extent_of(scales, 1) == height && extent_of(scales, 0) == width;
  };
  if (is(1, 1) || is(rows, 1)) return 0;
  if (is(bands, blocks)) return kScaleBlock;
  call.refuse(std::string("`") + parameter + "` is " + shape_of(operand.values) + " and its scales are " +
              shape_of(scales) + ". They must be 1x1, " + std::to_string(rows) + "x1 or " + std::to_string(bands) +
              "x" + std::to_string(blocks) + ".");
}

std::int64_t int4_group(const Call& call, const LinearOperand& w) {
  const Array& scales = *w.scales;
  require_rank(call, "w.scales", scales, 2, 2);
  const std::int64_t words = extent_of(w.values, 0), groups = extent_of(scales, 0);
  if (extent_of(scales, 1) != extent_of(w.values, 1) || (words != 0 && (groups == 0 || words % groups != 0))) {
    call.refuse("`w.packed` is " + shape_of(w.values) + " and `w.scales` is " + shape_of(scales) +
                ". Each row needs a row of scales, and each scale a whole number of words.");
  }
  for (int back = 0; back < 2 && w.zero_points; ++back) {
    require_rank(call, "w.zero_points", *w.zero_points, 2, 2);
    if (extent_of(*w.zero_points, back) != extent_of(scales, back) ||
        (extent_of(scales, back) > 1 && stride_of(*w.zero_points, back) != stride_of(scales, back))) {
      call.refuse("`w.zero_points` is " + shape_of(*w.zero_points) + " and `w.scales` is " + shape_of(scales) +
                  ". They must have the same extents and strides.");
    }
  }
  return words == 0 ? 8 : words / groups * 8;
}

}  // namespace

LinearShape checked_layer(Call& call, const LinearOperand& x, const LinearOperand& w, const Array& y,
                          const LinearExtras& extras) {
  LinearShape shape{.tokens = extent_of(y, 1),
                    .features = extent_of(y, 0),
                    .depth = extent_of(x.values, 0),
                    .x = x.values.element(),
                    .w = w.values.element(),
                    .x_group = 0,
                    .w_group = 0,
                    .gated = extras.swiglu,
                    .aligned = is_aligned(x.values) && is_aligned(w.values) && is_aligned(y) &&
                               is_aligned(extras.residual.value_or(y))};
  const bool int4 = shape.is_int4() && w.scales && w.scales->element() == shape.x;
  require_type(call, "x", x);
  if (!int4) require_type(call, "w", w);
  require_type(call, "y", y);
  require_rows(call, "x", x.values, 2);
  require_rows(call, "w", w.values, 2);
  require_rows(call, "y", y, 2);
  const std::int64_t rows = shape.features * shape.halves();
  if (extent_of(x.values, 1) != shape.tokens || extent_of(w.values, 1) != rows ||
      extent_of(w.values, 0) * (int4 ? 8 : 1) != shape.depth) {
    call.refuse("x is " + shape_of(x.values) + ", w is " + shape_of(w.values) + " and y is " + shape_of(y) +
                ". They must be [tokens, in], [" + (shape.gated ? "2 * out" : "out") + ", " + (int4 ? "in / 8" : "in") +
                "] and [tokens, out].");
  }
  if (std::max(rows, shape.depth) > 1 << 30)
    call.refuse("w is " + shape_of(w.values) + ". It may have at most 2^30 rows, of 2^30 weights.");
  shape.x_group = scale_group(call, "x", x, 1);
  shape.w_group = int4 ? int4_group(call, w) : scale_group(call, "w", w, kScaleBlock);
  if (!int4 && shape.w_group != 0 && shape.gated && shape.features % kScaleBlock != 0) {
    call.refuse("the gate has " + std::to_string(shape.features) +
                " rows. With scales by block, `swiglu` needs a multiple of 128.");
  }

  call.reads("x", x.values);
  call.reads("w", w.values);
  if (x.scales) call.reads("x.scales", *x.scales);
  if (w.scales) call.reads("w.scales", *w.scales);
  if (w.zero_points) call.reads("w.zero_points", *w.zero_points);
  if (is_given(extras.bias)) call.reads("bias", extras.bias, rows);
  if (is_given(extras.norm)) {
    if (x.scales) call.refuse("x holds 8-bit floats, which take no `norm`. Normalise x before you quantise it.");
    if (!(extras.epsilon >= 0)) call.refuse("`epsilon` is " + std::to_string(extras.epsilon) + ". It starts at 0.");
    call.reads("norm", extras.norm, shape.depth);
  }
  if (extras.residual) {
    require_rows(call, "residual", *extras.residual, 2);
    if (extent_of(*extras.residual, 1) != shape.tokens || extent_of(*extras.residual, 0) != shape.features) {
      call.refuse("`residual` is " + shape_of(*extras.residual) + ", and must be " + shape_of(y) + " as y is.");
    }
    call.reads("residual", *extras.residual);
  }
  if (extras.rope) {
    if (shape.gated || extras.residual) call.refuse("`rope` excludes `swiglu` and `residual`. Use separate calls.");
    read_append(call, *extras.rope, heads_of(call, y, *extras.rope).fresh.keys);
  }
  call.writes("y", y, {"residual"});
  if (extras.rope) write_caches(call, *extras.rope);
  return shape;
}

}  // namespace tegula::detail::untyped
