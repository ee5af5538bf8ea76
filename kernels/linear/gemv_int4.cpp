#include <algorithm>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/gemv_int4.tg.hpp>
#include <tegula/kernels/linear.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {

void gemv_int4(const Stream& stream, const Argument& packed, const Argument& scales, const Argument& x,
               const Argument& y, std::int64_t rows, std::int64_t columns, std::int64_t group, const Tiling& tiling) {
  Call call("gemv_int4");
  const std::int64_t n = call.count({rows, columns});
  if (group <= 0 || group % 8 != 0 || columns % group != 0) {
    call.refuse("`group` is " + std::to_string(group) + ". Give a multiple of 8 that divides the " +
                std::to_string(columns) + " columns.");
  }
  if (columns > std::int64_t{1} << 33)
    call.refuse("a row has " + std::to_string(columns) + " columns; the most is 2^33.");
  call.reads("packed", packed, n / 8);
  call.reads("scales", scales, n / group);
  call.reads("x", x, columns);
  call.writes("y", y, rows);
  if (n == 0) return clear(stream, y, rows);
  Plan plan(call, stream, Job::GemvInt4, tiling, columns, {x, packed});
  plan.align_to(columns / 8);
  const int width = plan.width != 0 ? plan.width : std::min(plan.block, 128), height = plan.block / width;
  plan.launch(kernels::GemvInt4<float>({height, width, group / 8, plan.loads}, plan.options()), cdiv(rows, height),
              {packed, scales, x, y, rows, columns / group});
}

}  // namespace tegula::detail::untyped
