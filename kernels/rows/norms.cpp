#include <limits>
#include <tegula/kernel.hpp>
#include <tegula/kernels/column_sums.tg.hpp>
#include <tegula/kernels/norm.tg.hpp>
#include <tegula/kernels/norm_backward.tg.hpp>
#include <tegula/kernels/norm_backward_long.tg.hpp>
#include <tegula/kernels/norm_long.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "common/plan.hpp"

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
  if (plan.programs_per_multiprocessor != 0 || !usual || columns % 16 != 0) return;
  if (plan.stream.device().properties().architecture != 90) return;
  const bool holds_more = columns <= plan.block / 2 || (bytes == 4 && plan.warps < 16);
  plan.programs_per_multiprocessor = 65536 / ((32 + (centred ? 8 : 0) + (holds_more ? 8 : 0)) * plan.threads());
}

void normalise(bool centred, const Stream& stream, const Argument& in, const Argument& weight, const Argument& bias,
               const Argument& out, std::int64_t rows, std::int64_t columns, double epsilon, const Tiling& tiling) {
  Call call(centred ? "layer_norm" : "rms_norm");
  check_epsilon(call, epsilon, element_of(in));
  const std::int64_t n = call.count({rows, columns});
  call.reads("in", in, n);
  call.reads("weight", weight, columns);
  call.reads("bias", bias, columns);
  call.writes("out", out, n, {"in", "weight", "bias"});
  if (n == 0) return;
  Plan plan(call, stream, centred ? Job::LayerNorm : Job::RmsNorm, tiling, columns, {in, weight, bias, out});
  plan.align_to(columns);
  if (columns > plan.block) {
    return plan.launch(kernels::NormaliseLong<float>({plan.block, centred, plan.loads, plan.stores}, plan.options()),
                       rows, {in, weight, bias, out, columns, epsilon});
  }
  const int width = plan.columns_for(columns), height = plan.block / width;
  limit_registers(plan, centred, columns);
  plan.launch(kernels::Normalise<float>({height, width, columns == width, centred, plan.loads, plan.stores},
                                        plan.fast_options()),
              cdiv(rows, height), {in, weight, bias, out, rows, columns, epsilon});
}

}  // namespace

void layer_norm(const Stream& stream, const Argument& in, const Argument& weight, const Argument& bias,
                const Argument& out, std::int64_t rows, std::int64_t columns, double epsilon, const Tiling& tiling) {
  record_call(layer_norm, stream, in, weight, bias, out, rows, columns, epsilon, tiling);
  normalise(true, stream, in, weight, bias, out, rows, columns, epsilon, tiling);
}

void layer_norm_backward(const Stream& stream, const Argument& in, const Argument& weight, const Argument& d_out,
                         const Argument& d_in, const Argument& d_weight, const Argument& d_bias, std::int64_t rows,
                         std::int64_t columns, double epsilon, const Tiling& tiling) {
  record_call(layer_norm_backward, stream, in, weight, d_out, d_in, d_weight, d_bias, rows, columns, epsilon, tiling);
  Call call("layer_norm_backward");
  check_epsilon(call, epsilon, element_of(in));
  const std::int64_t n = call.count({rows, columns});
  call.reads("in", in, n);
  call.reads("weight", weight, columns);
  call.reads("d_out", d_out, n);
  call.writes("d_in", d_in, n, {"d_out"});
  call.writes("d_weight", d_weight, columns, {"weight"});
  call.writes("d_bias", d_bias, columns, {"weight"});
  if (n == 0) {
    clear(stream, d_weight, columns);
    return clear(stream, d_bias, columns);
  }
  Plan plan(call, stream, Job::NormBackward, tiling, columns, {in, weight, d_out, d_in});
  plan.align_to(columns);
  const int width = plan.columns_for(columns), height = plan.block / width;
  const std::int64_t programs = plan.programs_for(cdiv(rows, height));
  const Scratch shares(stream, widened(plan.element), 2 * programs * columns);
  plan.launch(columns > width ? kernels::LayerNormBackwardLong<float>({width}, plan.options()).dynamic()
                              : kernels::LayerNormBackward<float>({height, width}, plan.options()).dynamic(),
              programs, {in, weight, d_out, d_in, shares, rows, columns, epsilon});

  Plan adding(call, stream, Job::ColumnSums, {}, columns, {d_weight, d_bias, shares});
  adding.align_to(columns);
  adding.launch(kernels::ColumnSums<float>({adding.block / adding.width, adding.width}, adding.options()),
                {cdiv(columns, adding.width), 2}, {shares, d_weight, d_bias, programs, columns});
}

void rms_norm(const Stream& stream, const Argument& in, const Argument& weight, const Argument& out, std::int64_t rows,
              std::int64_t columns, double epsilon, const Tiling& tiling) {
  record_call(rms_norm, stream, in, weight, out, rows, columns, epsilon, tiling);
  normalise(false, stream, in, weight, weight, out, rows, columns, epsilon, tiling);
}

}  // namespace tegula::detail::untyped
