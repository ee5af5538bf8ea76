#include <tegula/kernel.hpp>
#include <tegula/kernels/recurrence.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "rows/row_call.hpp"

namespace tegula::detail::untyped {

void linear_recurrence(const Stream& stream, const Argument& a, const Argument& b, const Argument& h, RowSizes sizes,
                       const Tiling& tiling) {
  record_call(linear_recurrence, stream, a, b, h, sizes, tiling);
  RowCall call("linear_recurrence", "a", a, sizes);
  const PitchedRows factors = call.reads_rows("a", a), terms = call.reads_rows("b", b);
  const PitchedRows states = call.writes_rows("h", h, {"a", "b"});
  const std::int64_t rows = call.rows, steps = call.columns;
  if (rows * steps == 0) return;
  Plan plan(call, stream, Job::Recurrence, tiling, steps, {factors.first, terms.first, states.first});
  plan.align_to(steps | factors.pitch | terms.pitch | states.pitch);
  const int width = plan.columns_for(steps), height = plan.block / width;
  plan.launch(kernels::LinearRecurrence<float>({height, width, !plan.on_cpu, plan.loads, plan.stores}, plan.options()),
              cdiv(rows, height),
              {factors.first, terms.first, states.first, rows, steps, factors.pitch, terms.pitch, states.pitch});
}

}  // namespace tegula::detail::untyped
