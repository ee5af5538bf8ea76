#include <tegula/kernel.hpp>
#include <tegula/kernels/recurrence.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {

void linear_recurrence(const Stream& stream, const Argument& a, const Argument& b, const Argument& h, std::int64_t rows,
                       std::int64_t steps, const Tiling& tiling) {
  record_call(linear_recurrence, stream, a, b, h, rows, steps, tiling);
  Call call("linear_recurrence");
  const std::int64_t n = call.count({rows, steps});
  call.reads("a", a, n);
  call.reads("b", b, n);
  call.writes("h", h, n, {"a", "b"});
  if (n == 0) return;
  Plan plan(call, stream, Job::Recurrence, tiling, steps, {a, b, h});
  plan.align_to(steps);
  const int width = plan.columns_for(steps), height = plan.block / width;
  plan.launch(kernels::LinearRecurrence<float>({height, width, !plan.on_cpu, plan.loads, plan.stores}, plan.options()),
              cdiv(rows, height), {a, b, h, rows, steps});
}

}  // namespace tegula::detail::untyped
