#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

template <int BLOCK, unsigned HINTS, class T, class Range>
auto sum_over(T* in, const Range& range) {
  auto lanes = zeros<Wide<T>, BLOCK>();
  for (auto [i, live] : range) lanes += load<HINTS | unordered>(in + i, live);
  return sum(lanes);
}

/// Any grid along x. Each program leaves a partial sum, and the last to finish adds those up, in a fixed order.
/// `finished` is 0 before and after.
template <class T, int BLOCK, unsigned LOADS>
void two_stage_sum(const T* in, Wide<T>* total, Wide<T>* partials, unsigned* finished, int64_t n) {
  const int64_t programs = num_programs(Axis::X);
  store<unordered>(partials + program_id(Axis::X), sum_over<BLOCK, LOADS>(in, tiles<BLOCK>(n)));
  if (atomic_add(finished, 1) != programs - 1) return;

  store(total, sum_over<BLOCK, 0>(partials, chunks<BLOCK>(programs)));
  store(finished, 0);
}
TG_KERNEL(TwoStageSum, two_stage_sum, BLOCK = 4096, LOADS = 0);

}  // namespace tegula::kernels
