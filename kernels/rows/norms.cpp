#include <tegula/kernel.hpp>
#include <tegula/kernels/norm.tg.hpp>
#include <tegula/kernels/norm_long.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {
namespace {

void normalise(bool centred, const Stream& stream, const Argument& in, const Argument& weight, const Argument& bias,
               const Argument& out, std::int64_t rows, std::int64_t columns, double epsilon, const Tiling& tiling) {
  const Call call(centred ? "layer_norm" : "rms_norm");
  const std::int64_t n = call.count({rows, columns});
  call.needs("in", in, n);
  call.needs("weight", weight, columns);
  call.needs("bias", bias, columns);
  call.needs("out", out, n);
  if (n == 0) return;
  Plan plan(call, stream, centred ? Job::LayerNorm : Job::RmsNorm, tiling, columns, {in, weight, bias, out});
  plan.align_to(columns);
  if (columns > plan.block) {
    return plan.launch(kernels::NormaliseLong<float>({plan.block, centred, plan.loads, plan.stores}, plan.options()),
                       rows, {in, weight, bias, out, columns, epsilon});
  }
  const int width = plan.columns_for(columns), height = plan.block / width;
  plan.launch(kernels::Normalise<float>({height, width, centred, plan.loads, plan.stores}, plan.fast_options()),
              cdiv(rows, height), {in, weight, bias, out, rows, columns, epsilon});
}

}  // namespace

void layer_norm(const Stream& stream, const Argument& in, const Argument& weight, const Argument& bias,
                const Argument& out, std::int64_t rows, std::int64_t columns, double epsilon, const Tiling& tiling) {
  normalise(true, stream, in, weight, bias, out, rows, columns, epsilon, tiling);
}

void rms_norm(const Stream& stream, const Argument& in, const Argument& weight, const Argument& out, std::int64_t rows,
              std::int64_t columns, double epsilon, const Tiling& tiling) {
  normalise(false, stream, in, weight, weight, out, rows, columns, epsilon, tiling);
}

}  // namespace tegula::detail::untyped
