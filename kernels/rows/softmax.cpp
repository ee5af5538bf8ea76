#include <algorithm>
#include <tegula/kernel.hpp>
#include <tegula/kernels/cross_entropy.tg.hpp>
#include <tegula/kernels/rows.hpp>
#include <tegula/kernels/softmax.tg.hpp>
#include <tegula/kernels/softmax_long.tg.hpp>
#include <tegula/kernels/softmax_odd.tg.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {
namespace {

/// A kernel that reads its row in chunks, with a group of lanes to each thread.
template <class Kernel>
Kernel in_chunks(const Plan& plan, std::int64_t columns) {
  const int groups = std::min(plan.threads(), plan.block);
  const int run = plan.on_cpu ? plan.block : std::min(plan.vector, plan.block / groups);
  const int align = columns % plan.vector == 0 ? 1 : plan.vector;
  return Kernel({plan.block, groups, run, align, plan.stores}, plan.fast_options());
}

}  // namespace

void softmax(const Stream& stream, const Argument& in, const Argument& out, std::int64_t rows, std::int64_t columns,
             const Tiling& tiling) {
  record_call(softmax, stream, in, out, rows, columns, tiling);
  Call call("softmax");
  const std::int64_t n = call.count({rows, columns});
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  if (n == 0) return;
  Plan plan(call, stream, Job::Softmax, tiling, columns, {in, out});
  plan.will_write(n);
  if (columns > plan.block) {
    return plan.launch(in_chunks<kernels::SoftmaxLong<float>>(plan, columns), rows, {in, out, columns});
  }
  const int width = plan.columns_for(columns), height = plan.block / width;
  if (height == 1 && columns % plan.vector != 0 && columns > plan.vector) {
    return plan.launch(kernels::SoftmaxOdd<float>({width, plan.vector, plan.loads, plan.stores}, plan.fast_options()),
                       rows, {in, out, columns});
  }
  plan.align_to(columns);
  plan.launch(kernels::Softmax<float>({height, width, plan.loads, plan.stores}, plan.fast_options()),
              cdiv(rows, height), {in, out, rows, columns});
}

void cross_entropy(const Stream& stream, const Argument& logits, const Argument& labels, const Argument& losses,
                   const Argument& gradient, std::int64_t rows, std::int64_t columns, const Tiling& tiling) {
  record_call(cross_entropy, stream, logits, labels, losses, gradient, rows, columns, tiling);
  Call call("cross_entropy");
  const std::int64_t n = call.count({rows, columns});
  call.reads("logits", logits, n);
  call.reads("labels", labels, rows);
  call.writes("losses", losses, rows);
  call.writes("gradient", gradient, n, {"logits"});
  if (rows == 0) return;
  Plan plan(call, stream, Job::CrossEntropy, tiling, columns, {logits, gradient});
  if (columns < plan.vector) plan.align_to(columns);
  plan.launch(in_chunks<kernels::CrossEntropy<float>>(plan, columns), rows,
              {logits, labels, losses, gradient, columns});
}

}  // namespace tegula::detail::untyped
