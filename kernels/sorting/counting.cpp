// Histogram and select.
#include <algorithm>
#include <bit>
#include <limits>
#include <string>
#include <tegula/kernels/histogram.tg.hpp>
#include <tegula/kernels/select.tg.hpp>
#include <tegula/kernels/sorting.hpp>

#include "common/numbers.hpp"
#include "sorting/steps.hpp"

namespace tegula::detail::untyped {
namespace {

/// Checks what both selections take. True if there is nothing to launch.
bool selects_from_nothing(Call& call, const Stream& stream, const Argument& in, const Argument& out,
                          const Argument& kept, std::int64_t n) {
  call.reads("in", in, n);
  call.writes("out", out, n);
  call.writes("kept", kept, 1);
  if (n == 0) clear(stream, kept, 1);
  return n == 0;
}

/// `what` is the bound or the flags.
void launch_selection(const Plan& plan, const DynamicKernel& kernel, const Argument& in, const Argument& what,
                      const Argument& out, const Argument& kept, std::int64_t n) {
  constexpr int kLine = 16;  // The ticket counter has a cache line to itself.
  const ElementType offset = unsigned_for(n);
  const std::int64_t tiles = cdiv(n, plan.block), words = kLine + tiles * std::int64_t(size_of(offset) / 4);
  const auto state = plan.stream.scratch<std::uint64_t>(words);
  plan.stream.fill(state, 0);
  retyped(kernel, plan.element, offset)
      .launch(plan.stream, tiles, {in, what, out, kept, state.subspan(0, kLine).as<int>(), state.subspan(kLine), n});
}

}  // namespace

void histogram(const Stream& stream, const Argument& samples, const Argument& counts, std::int64_t n, std::int64_t bins,
               const Tiling& tiling) {
  record_call(histogram, stream, samples, counts, n, bins, tiling);
  constexpr std::int64_t kMostInt = std::numeric_limits<std::int32_t>::max(), kMostInTile = 8192;
  Call call("histogram");
  call.reads("samples", samples, n);
  call.writes("counts", counts, bins);
  if (bins > kMostInt) call.refuse("there are " + std::to_string(bins) + " bins. The most is 2^31 - 1.");
  if (bytes_of(counts) == 4 && n > kMostInt) {
    call.refuse("there are " + std::to_string(n) + " samples, and 32-bit counts take 2^31 - 1. Use 64-bit counts.");
  }
  if (n == 0 || bins == 0) return clear(stream, counts, bins);
  const Plan plan = plan_for(call, stream, Job::Histogram, tiling, n, {samples});
  clear(stream, counts, bins);
  if (bytes_of(samples) == 1) bins = std::min<std::int64_t>(bins, 256);
  if (bins <= kMostInTile) {
    const unsigned held = std::max(256U, std::bit_ceil(unsigned(bins)));
    const kernels::CountValues<int, int> kernel({held, plan.block, plan.loads}, plan.options());
    launch_resident(plan, retyped(kernel, plan.element, element_of(counts)), cdiv(n, plan.block),
                    {samples, counts, bins, n});
  } else {
    const kernels::CountWideValues<int, int> kernel;
    launch_resident(plan, retyped(kernel, plan.element, element_of(counts)), cdiv(n, kernel.constants.BLOCK),
                    {samples, counts, bins, n});
  }
}

void select_if(const Stream& stream, const Argument& in, Comparison how, const Argument& bound, const Argument& out,
               const Argument& kept, std::int64_t n, const Tiling& tiling) {
  record_call(select_if, stream, in, how, bound, out, kept, n, tiling);
  Call call("select_if");
  if (how < Comparison::Less || how > Comparison::Greater) call.refuse("`how` is none of Comparison's values.");
  if (selects_from_nothing(call, stream, in, out, kept, n)) return;
  const Plan plan = plan_for(call, stream, Job::Select, tiling, n, {in});
  const Condition wanted = condition_for(how, bound, plan.element);
  const kernels::SelectCompared<int, unsigned> kernel({wanted.how, plan.block, plan.width, plan.loads, plan.stores},
                                                      plan.options());
  launch_selection(plan, kernel, in, wanted.bound, out, kept, n);
}

void select_flagged(const Stream& stream, const Argument& in, const Argument& flags, const Argument& out,
                    const Argument& kept, std::int64_t n, const Tiling& tiling) {
  record_call(select_flagged, stream, in, flags, out, kept, n, tiling);
  Call call("select_flagged");
  call.reads("flags", flags, n);
  if (selects_from_nothing(call, stream, in, out, kept, n)) return;
  const Plan plan = plan_for(call, stream, Job::SelectFlagged, tiling, n, {in});
  const kernels::SelectByFlags<int, unsigned> kernel({plan.block, plan.width, plan.loads, plan.stores}, plan.options());
  launch_selection(plan, kernel, in, flags, out, kept, n);
}

}  // namespace tegula::detail::untyped
