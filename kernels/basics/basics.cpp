#include <algorithm>
#include <limits>
#include <tegula/kernel.hpp>
#include <tegula/kernels/basics.hpp>
#include <tegula/kernels/prefix_sum.tg.hpp>
#include <tegula/kernels/stencil.tg.hpp>
#include <tegula/kernels/sum.tg.hpp>
#include <tegula/kernels/threshold.tg.hpp>
#include <tegula/kernels/transpose.tg.hpp>

#include "common/numbers.hpp"
#include "common/plan.hpp"
#include "transform/transform.hpp"

namespace tegula::detail::untyped {
namespace {

Lambda sum_of_two() { return {"(auto a, auto b) { return a + b; }", "tegula::add"}; }

}  // namespace

void add(const Stream& stream, const Argument& a, const Argument& b, const Argument& out, std::int64_t n,
         const Tiling& tiling) {
  record_call(add, stream, a, b, out, n, tiling);
  Call call("add");
  call.reads("a", a, n);
  call.reads("b", b, n);
  call.writes("out", out, n, {"a", "b"});
  if (n == 0) return;
  Plan plan(call, stream, Job::Add, tiling, n, {a, b, out});
  plan.will_write(n);
  transform_run(plan, sum_of_two().with(plan.options()), n, out, {a, b});
}

void add_scalar(const Stream& stream, const Argument& in, const Argument& value, const Argument& out, std::int64_t n,
                const Tiling& tiling) {
  record_call(add_scalar, stream, in, value, out, n, tiling);
  Call call("add_scalar");
  const Argument addend = operand_for(call, "value", value, element_of(in));
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  if (n == 0) return;
  Plan plan(call, stream, Job::Add, tiling, n, {in, out});
  plan.will_write(n);
  transform_run(plan, sum_of_two().with(plan.options()), n, out, {in, addend});
}

void swiglu(const Stream& stream, const Argument& gate, const Argument& up, const Argument& out, std::int64_t n,
            const Tiling& tiling) {
  record_call(swiglu, stream, gate, up, out, n, tiling);
  Call call("swiglu");
  call.reads("gate", gate, n);
  call.reads("up", up, n);
  call.writes("out", out, n, {"gate", "up"});
  if (n == 0) return;
  const Plan plan(call, stream, Job::Swiglu, tiling, n, {gate, up, out});
  const Lambda gated("(auto gate, auto up) { return gate * sigmoid(gate) * up; }", "tegula::swiglu");
  transform_run(plan, gated.with(plan.fast_options()), n, out, {gate, up});
}

void sum(const Stream& stream, const Argument& in, const Argument& total, std::int64_t n, const Tiling& tiling) {
  record_call(sum, stream, in, total, n, tiling);
  Call call("sum");
  require_room(call, "total", element_of(total), element_of(in), call.count({n}));
  call.reads("in", in, n);
  call.writes("total", total, 1, {"in"});
  if (n == 0) return clear(stream, total, 1);
  const Plan plan(call, stream, Job::Sum, tiling, n, {in});
  // With a multiple of 16, the second stage is known to read whole vectors.
  const std::int64_t tiles = std::min<std::int64_t>(cdiv(n, plan.block), plan.block);
  const std::int64_t programs = plan.programs_for(tiles > 16 ? cdiv(tiles, 16) * 16 : tiles);
  const Scratch partials(stream, element_of(total), programs);
  const int lanes = std::min(plan.block, plan.on_cpu ? 64 : plan.threads() * plan.vector);
  const DynamicKernel& kernel =
      retyped(kernels::TwoStageSum<float, float>({plan.block, lanes, plan.loads}, plan.options()), plan.element,
              element_of(total));
  const Buffer<unsigned> counters = kept_counters(stream, kernel.options());
  kernel.launch(stream, programs, {in, total, partials, counters, programs, n});
}

void prefix_sum(const Stream& stream, const Argument& in, const Argument& out, std::int64_t n, bool inclusive,
                const Tiling& tiling) {
  record_call(prefix_sum, stream, in, out, n, inclusive, tiling);
  Call call(inclusive ? "inclusive_sum" : "exclusive_sum");
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  if (element_of(out) != element_of(in))
    require_room(call, "out", element_of(out), element_of(in), inclusive || n == 0 ? n : n - 1);
  if (n == 0) return;
  const Plan plan(call, stream, Job::PrefixSum, tiling, n, {out, in});
  const std::int64_t tiles = cdiv(n, plan.block);
  // The ticket counter has a cache line to itself.
  constexpr int kLine = 16;
  const auto state = stream.scratch<std::uint64_t>(kLine + tiles * bytes_of(out) / 4);
  stream.fill(state, 0);
  const kernels::PrefixSum<float, float> kernel({plan.block, plan.threads(), inclusive, plan.loads, plan.stores},
                                                plan.options());
  retyped(kernel, element_of(in), element_of(out))
      .launch(stream, tiles, {in, out, state.subspan(0, kLine).as<int>(), state.subspan(kLine), n});
}

void transpose(const Stream& stream, const Argument& in, const Argument& out, std::int64_t rows, std::int64_t columns,
               const Tiling& tiling) {
  record_call(transpose, stream, in, out, rows, columns, tiling);
  Call call("transpose");
  const std::int64_t n = call.count({rows, columns});
  call.reads("in", in, n);
  call.writes("out", out, n);
  if (n == 0) return;
  Plan plan(call, stream, Job::Transpose, tiling, n, {in, out});
  plan.will_write(n);
  plan.align_to(rows | columns);
  const int width = plan.width_for(rows, columns), height = plan.block / width;
  plan.launch(kernels::Transpose<float>({height, width, plan.loads, plan.stores}, plan.options()),
              {cdiv(rows, height), cdiv(columns, width)}, {in, out, rows, columns});
}

void threshold(const Stream& stream, const Argument& image, const Argument& level, const Argument& mask,
               const Argument& counts, std::int64_t rows, std::int64_t columns, const Tiling& tiling) {
  record_call(threshold, stream, image, level, mask, counts, rows, columns, tiling);
  Call call("threshold");
  const std::int64_t n = call.count({rows, columns});
  if (columns > std::numeric_limits<std::int32_t>::max()) {
    call.refuse("a row has " + std::to_string(columns) + " pixels, and a count holds 2^31 - 1. Cut it into rows.");
  }
  call.reads("image", image, n);
  call.writes("mask", mask, n, {"image"});
  call.writes("counts", counts, rows);
  const Condition reached = condition_for(Comparison::GreaterEqual, level, element_of(image));
  if (n == 0 || reached.how != Comparison::GreaterEqual) {  // No pixel can reach the level.
    clear(stream, mask, n);
    return clear(stream, counts, rows);
  }
  Plan plan(call, stream, Job::Threshold, tiling, columns, {image, mask});
  plan.align_to(columns);
  const int width = plan.columns_for(columns), height = plan.block / width;
  const bool split = width < columns;
  if (split) clear(stream, counts, rows);
  plan.launch(kernels::Threshold<float>({height, width, split, plan.loads, plan.stores}, plan.options()),
              split ? Grid(cdiv(columns, width), rows) : Grid(cdiv(rows, height)),
              {image, reached.bound, mask, counts, rows, columns});
}

void five_point_stencil(const Stream& stream, const Argument& in, const Argument& out, std::int64_t rows,
                        std::int64_t columns, double centre, double neighbour, const Tiling& tiling) {
  record_call(five_point_stencil, stream, in, out, rows, columns, centre, neighbour, tiling);
  Call call("five_point_stencil");
  const std::int64_t n = call.count({rows, columns});
  call.reads("in", in, n);
  call.writes("out", out, n);
  if (n == 0) return;
  Plan plan(call, stream, Job::Stencil, tiling, n, {in, out});
  plan.align_to(1);  // The neighbours to the left and right are never aligned.
  const int width = plan.width_for(rows, columns), height = plan.block / width;
  plan.launch(kernels::FivePointStencil<float>({height, width}, plan.options()),
              {cdiv(columns, width), cdiv(rows, height)}, {in, out, rows, columns, centre, neighbour});
}

}  // namespace tegula::detail::untyped
