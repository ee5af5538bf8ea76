#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// Any grid along x. Each program leaves a partial sum, and the last to finish adds those up, in a fixed order.
/// `finished` is 0 before and after. A program keeps LANES running sums, and LANES divides BLOCK.
template <class T, int BLOCK, int LANES, unsigned LOADS>
void two_stage_sum(const T* in, Wide<T>* total, Wide<T>* partials, unsigned* finished, int64_t n) {
  auto sums = zeros<Wide<T>, LANES>();
  for (auto [i, live] : tiles<BLOCK>(n)) sums += sum<0>(reshape<BLOCK / LANES, LANES>(load<LOADS>(in + i, live)));
  store<unordered>(partials + program_id(Axis::X), sum(sums));
  if (atomic_add(finished, 1) != num_programs(Axis::X) - 1) return;

  sums = 0;
  for (auto [i, live] : chunks<LANES>(num_programs(Axis::X))) sums += load(partials + i, live);
  store(total, sum(sums));
  store(finished, 0);
}
TG_KERNEL(TwoStageSum, two_stage_sum, BLOCK = 4096, LANES = 512, LOADS = 0);

}  // namespace tegula::kernels
