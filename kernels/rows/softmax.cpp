#include <algorithm>
#include <tegula/kernel.hpp>
#include <tegula/kernels/cross_entropy.tg.hpp>
#include <tegula/kernels/rows.hpp>
#include <tegula/kernels/softmax.tg.hpp>
#include <tegula/kernels/softmax_long.tg.hpp>
#include <tegula/kernels/softmax_odd.tg.hpp>

#include "rows/row_call.hpp"

namespace tegula::detail::untyped {
namespace {

/// Launches a kernel that reads its rows in chunks, with a group of lanes to each thread.
class ChunkedRows {
 public:
  ChunkedRows(const Plan& plan, const RowCall& call, RowParts parts, const PitchedRows& in, const PitchedRows& out)
      : plan_(plan),
        call_(call),
        parts_(parts),
        in_(in),
        out_(out),
        shares_(plan.stream, widened(plan.element), parts.count > 1 ? 2 * call.rows * parts.count : 0) {}

  /// `arrays` are the kernel's parameters before `shares`.
  template <class Kernel, class... Arrays>
  void launch(const Arrays&... arrays) const {
    if (parts_.count == 1) return launch_pass<Kernel>(kernels::RowPass::Whole, arrays...);
    launch_pass<kernels::SoftmaxLong<float>>(kernels::RowPass::Measure, in_.first, out_.first);
    launch_pass<Kernel>(kernels::RowPass::Finish, arrays...);
  }

 private:
  template <class Kernel, class... Arrays>
  void launch_pass(kernels::RowPass pass, const Arrays&... arrays) const {
    const int groups = std::min(plan_.threads(), plan_.block);
    const int run = plan_.on_cpu ? plan_.block : std::min(plan_.vector, plan_.block / groups);
    const int align = (call_.columns | in_.pitch) % plan_.vector == 0 ? 1 : plan_.vector;
    plan_.launch(Kernel({plan_.block, groups, run, align, pass, parts_.are_held, plan_.stores}, plan_.fast_options()),
                 {call_.rows, parts_.count},
                 {arrays..., shares_, call_.columns, parts_.stretch, in_.pitch, out_.pitch});
  }

  const Plan& plan_;
  const RowCall& call_;
  RowParts parts_;
  const PitchedRows &in_, &out_;
  Scratch shares_;
};

}  // namespace

void softmax(const Stream& stream, const Argument& in, const Argument& out, RowSizes sizes, const Tiling& tiling) {
  record_call(softmax, stream, in, out, sizes, tiling);
  RowCall call("softmax", "in", in, sizes);
  const PitchedRows x = call.reads_rows("in", in), y = call.writes_rows("out", out, {"in"});
  const std::int64_t rows = call.rows, columns = call.columns;
  if (rows * columns == 0) return;
  Plan plan(call, stream, Job::Softmax, tiling, columns, {x.first, y.first});
  plan.will_write(rows * columns);
  plan.align_to(y.pitch - x.pitch);
  const RowParts parts = cut_rows(plan, tiling, rows, columns);
  if (columns > plan.block)
    return ChunkedRows(plan, call, parts, x, y).launch<kernels::SoftmaxLong<float>>(x.first, y.first);
  const int width = plan.columns_for(columns), height = plan.block / width;
  if (height == 1 && (columns | x.pitch) % plan.vector != 0 && columns > plan.vector) {
    return plan.launch(kernels::SoftmaxOdd<float>({width, plan.vector, plan.loads, plan.stores}, plan.fast_options()),
                       rows, {x.first, y.first, columns, x.pitch, y.pitch});
  }
  plan.align_to(columns | x.pitch);
  plan.launch(kernels::Softmax<float>({height, width, plan.loads, plan.stores}, plan.fast_options()),
              cdiv(rows, height), {x.first, y.first, rows, columns, x.pitch, y.pitch});
}

void cross_entropy(const Stream& stream, const Argument& logits, const Argument& labels, const Argument& losses,
                   const Argument& gradient, RowSizes sizes, const Tiling& tiling) {
  record_call(cross_entropy, stream, logits, labels, losses, gradient, sizes, tiling);
  RowCall call("cross_entropy", "logits", logits, sizes);
  const PitchedRows x = call.reads_rows("logits", logits);
  call.reads("labels", labels, call.rows);
  call.writes("losses", losses, call.rows);
  const PitchedRows y = call.writes_rows("gradient", gradient, {"logits"});
  if (call.rows == 0) return;
  Plan plan(call, stream, Job::CrossEntropy, tiling, call.columns, {x.first, y.first});
  plan.align_to(y.pitch - x.pitch);
  if (call.columns < plan.vector) plan.align_to(call.columns | x.pitch);
  const RowParts parts = cut_rows(plan, tiling, call.rows, call.columns);
  ChunkedRows(plan, call, parts, x, y).launch<kernels::CrossEntropy<float>>(x.first, labels, losses, y.first);
}

}  // namespace tegula::detail::untyped
