#include <limits>
#include <tegula/kernel.hpp>
#include <tegula/kernels/column_sums.tg.hpp>
#include <tegula/kernels/norm.tg.hpp>
#include <tegula/kernels/norm_backward.tg.hpp>
#include <tegula/kernels/norm_backward_long.tg.hpp>
#include <tegula/kernels/norm_long.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "rows/row_call.hpp"

namespace tegula::detail::untyped {
namespace {

void check_epsilon(const Call& call, double epsilon, ElementType element) {
  using Limits = std::numeric_limits<float>;
  const bool fits = element == ElementType::F64 || (epsilon >= Limits::min() && epsilon <= Limits::max());
  if (epsilon == 0 || (epsilon > 0 && fits)) return;
  call.refuse(
      "`epsilon` is negative, NaN or outside the range of the arithmetic. Give 0 or a positive number, which for "
      "arrays other than double is from 1.2e-38 to 3.4e38.");
}

/// Left to itself, the compiler spends registers on the path for extreme rows, and fewer programs fit. These limits are
/// what the usual path needs on sm_90, where a thread has 16 lanes of aligned rows.
void limit_registers(Plan& plan, bool centred, std::int64_t columns) {
  const int bytes = static_cast<int>(size_of(plan.element));
  const bool usual = plan.block == 16 * plan.threads() && plan.warps >= 4 && bytes <= 4 && plan.vector * bytes == 16;
  if (plan.programs_per_multiprocessor != 0 || !usual) return;
  if (plan.stream.device().properties().architecture != 90) return;
  const bool holds_more = columns <= plan.block / 2 || (bytes == 4 && plan.warps < 16);
  plan.programs_per_multiprocessor = 65536 / ((32 + (centred ? 8 : 0) + (holds_more ? 8 : 0)) * plan.threads());
}

/// A kernel's arrays. Those that a call lacks repeat `in`, `weight` and `out`.
struct NormArrays {
  PitchedRows in, residual;
  const Argument &weight, &bias;
  PitchedRows sum, out;
  bool centred = false, adds = false;
};

void normalise(const RowCall& call, const Stream& stream, const NormArrays& arrays, double epsilon,
               const Tiling& tiling) {
  const auto& [in, residual, weight, bias, sum, out, centred, adds] = arrays;
  const std::int64_t rows = call.rows, columns = call.columns;
  check_epsilon(call, epsilon, element_of(in.first));
  if (rows * columns == 0) return;
  Plan plan(call, stream, centred ? Job::LayerNorm : Job::RmsNorm, tiling, columns,
            {in.first, residual.first, weight, bias, sum.first, out.first});
  const std::int64_t offsets = columns | in.pitch | residual.pitch | sum.pitch | out.pitch;
  plan.align_to(offsets);
  const RowParts parts = cut_rows(plan, tiling, rows, columns);
  if (columns <= plan.block) {
    const int width = plan.columns_for(columns), height = plan.block / width;
    if (offsets % 16 == 0 && !adds) limit_registers(plan, centred, columns);
    return plan.launch(
        kernels::Normalise<float>({height, width, columns == width, centred, adds, plan.loads, plan.stores},
                                  plan.fast_options()),
        cdiv(rows, height),
        {in.first, residual.first, weight, bias, sum.first, out.first, rows, columns, in.pitch, residual.pitch,
         sum.pitch, out.pitch, epsilon});
  }
  const Scratch shares(stream, widened(plan.element), parts.count > 1 ? 3 * rows * parts.count : 0);
  for (const auto pass : {kernels::RowPass::Whole, kernels::RowPass::Measure, kernels::RowPass::Finish}) {
    if ((pass == kernels::RowPass::Whole) != (parts.count == 1)) continue;
    plan.launch(
        kernels::NormaliseLong<float>({plan.block, centred, adds, pass, parts.are_held, plan.stores}, plan.options()),
        {rows, parts.count},
        {in.first, residual.first, weight, bias, sum.first, out.first, shares, columns, parts.stretch, in.pitch,
         residual.pitch, sum.pitch, out.pitch, epsilon});
  }
}

}  // namespace

void layer_norm(const Stream& stream, const Argument& in, const Argument& weight, const Argument& bias,
                const Argument& out, RowSizes sizes, double epsilon, const Tiling& tiling) {
  record_call(layer_norm, stream, in, weight, bias, out, sizes, epsilon, tiling);
  RowCall call("layer_norm", "in", in, sizes);
  const PitchedRows x = call.reads_rows("in", in);
  call.reads("weight", weight, call.columns);
  call.reads("bias", bias, call.columns);
  const PitchedRows y = call.writes_rows("out", out, {"in", "weight", "bias"});
  normalise(call, stream, {x, x, weight, bias, y, y, true}, epsilon, tiling);
}

void rms_norm(const Stream& stream, const Argument& in, const Array* residual, const Argument& weight, const Array* sum,
              const Argument& out, RowSizes sizes, double epsilon, const Tiling& tiling) {
  record_call(rms_norm, stream, in, residual, weight, sum, out, sizes, epsilon, tiling);
  RowCall call("rms_norm", "in", in, sizes);
  const PitchedRows x = call.reads_rows("in", in);
  call.reads("weight", weight, call.columns);
  if (residual == nullptr) {
    const PitchedRows y = call.writes_rows("out", out, {"in", "weight"});
    return normalise(call, stream, {x, x, weight, weight, y, y}, epsilon, tiling);
  }
  const Argument added = *residual, sums = *sum;
  normalise(call, stream,
            {x, call.reads_rows("residual", added), weight, weight, call.writes_rows("sum", sums, {"in", "residual"}),
             call.writes_rows("out", out, {"in", "residual"}), false, true},
            epsilon, tiling);
}

void layer_norm_backward(const Stream& stream, const Argument& in, const Argument& weight, const Argument& d_out,
                         const Argument& d_in, const Argument& d_weight, const Argument& d_bias, RowSizes sizes,
                         double epsilon, const Tiling& tiling) {
  record_call(layer_norm_backward, stream, in, weight, d_out, d_in, d_weight, d_bias, sizes, epsilon, tiling);
  RowCall call("layer_norm_backward", "in", in, sizes);
  const std::int64_t rows = call.rows, columns = call.columns;
  check_epsilon(call, epsilon, element_of(in));
  const PitchedRows x = call.reads_rows("in", in);
  call.reads("weight", weight, columns);
  const PitchedRows dy = call.reads_rows("d_out", d_out), dx = call.writes_rows("d_in", d_in, {"d_out"});
  call.writes("d_weight", d_weight, columns, {"weight"});
  call.writes("d_bias", d_bias, columns, {"weight"});
  if (rows * columns == 0) {
    clear(stream, d_weight, columns);
    return clear(stream, d_bias, columns);
  }
  Plan plan(call, stream, Job::NormBackward, tiling, columns, {x.first, weight, dy.first, dx.first});
  plan.align_to(columns | x.pitch | dy.pitch | dx.pitch);
  const int width = plan.columns_for(columns), height = plan.block / width;
  const std::int64_t programs = plan.programs_for(cdiv(rows, height));
  const Scratch shares(stream, widened(plan.element), 2 * programs * columns);
  plan.launch(columns > width ? kernels::LayerNormBackwardLong<float>({width}, plan.options()).dynamic()
                              : kernels::LayerNormBackward<float>({height, width}, plan.options()).dynamic(),
              programs,
              {x.first, weight, dy.first, dx.first, shares, rows, columns, x.pitch, dy.pitch, dx.pitch, epsilon});

  Plan adding(call, stream, Job::ColumnSums, {}, columns, {d_weight, d_bias, shares});
  adding.align_to(columns);
  adding.launch(kernels::ColumnSums<float>({adding.block / adding.width, adding.width}, adding.options()),
                {cdiv(columns, adding.width), 2}, {shares, d_weight, d_bias, programs, columns});
}

}  // namespace tegula::detail::untyped
