#include <algorithm>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/grouped_matmul.tg.hpp>
#include <tegula/kernels/linear.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {
namespace {

struct GroupedTile {
  int rows, columns, depth, warps, residents;
};

GroupedTile grouped_tile(const DeviceProperties& device, ElementType element, std::int64_t mean_rows) {
  if (device.architecture == 0) return {mean_rows < 16 ? 4 : 32, 64, 64, 0, 8};
  if (size_of(element) == 4) return {32, 64, 32, 4, 2};
  if (mean_rows <= 16) return {16, 64, device.architecture == 90 ? 256 : 64, 4, 2};
  if (mean_rows <= 64) return {64, 128, 64, 4, device.architecture == 90 ? 2 : 1};
  return {128, device.architecture == 90 ? 256 : 128, 64, 8, 1};
}

}  // namespace

void grouped_matmul(const Stream& stream, const Array& a, const Array& b, const Argument& sizes, const Array& c) {
  constexpr std::int64_t kMostCount = std::int64_t{1} << 30;
  record_call(grouped_matmul, stream, a, b, sizes, c);
  Call call("grouped_matmul");
  require_rows(call, "a", a, 2);
  require_rank(call, "b", b, 3, 3);
  require_rows(call, "c", c, 2);
  const std::int64_t groups = extent_of(b, 2), m = extent_of(a, 1), n = extent_of(b, 0), k = extent_of(a, 0);
  if (extent_of(b, 1) != k || extent_of(c, 1) != m || extent_of(c, 0) != n) {
    call.refuse("a is " + shape_of(a) + ", b is " + shape_of(b) + " and c is " + shape_of(c) +
                ". They must be MxK, GxKxN and MxN, for G groups.");
  }
  if (std::max({groups, m, n, k}) > kMostCount) {
    call.refuse("a is " + shape_of(a) + " and b is " + shape_of(b) + ". No extent may exceed 2^30.");
  }
  call.reads("a", a);
  call.reads("b", b);
  call.reads("sizes", sizes, groups);
  call.writes("c", c);
  if (is_empty(c) || groups == 0) return;

  const DeviceProperties& device = stream.device().properties();
  const GroupedTile tile = grouped_tile(device, a.element(), m / groups);
  const std::int64_t height = std::min<std::int64_t>(m, tile.rows);
  const Array windows = viewed_as(a, {m - height + 1, height, k}, {stride_of(a, 1), stride_of(a, 1), 1});
  const bool transposed = stride_of(b, 0) != 1 && stride_of(b, 1) == 1;
  const Array matrices = transposed ? viewed_as(b, {groups, n, k}, {stride_of(b, 2), stride_of(b, 0), 1}) : b;
  const kernels::GroupedMatmul<bf16, bf16> kernel(
      {tile.rows, tile.columns, tile.depth, transposed},
      {.warps = tile.warps, .programs_per_multiprocessor = device.architecture == 0 ? 0 : tile.residents});
  retyped(kernel, a.element(), c.element())
      .launch(stream, device.multiprocessors * tile.residents,
              {windows, matrices, sizes, first_of(c), stride_of(c, 1)});
}

}  // namespace tegula::detail::untyped
