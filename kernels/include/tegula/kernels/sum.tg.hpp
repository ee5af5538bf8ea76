#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// The sum of a range's tiles, by way of LANES running sums. LANES divides BLOCK.
template <int BLOCK, int LANES, unsigned HINTS, class T>
auto sum_over(T* in, const auto& range) {
  auto sums = zeros<Wide<T>, LANES>();
  for (auto [i, live] : range) sums += sum<0>(reshape<BLOCK / LANES, LANES>(load<HINTS | unordered>(in + i, live)));
  return sum(sums);
}

/// `programs` programs. Each leaves a partial sum, and the last to finish adds those up, in a fixed order. `finished`
/// is 0 before and after.
template <class T, int BLOCK, int LANES, unsigned LOADS>
void two_stage_sum(const T* in, Wide<T>* total, Wide<T>* partials, unsigned* finished, int programs, int64_t n) {
  store<unordered>(partials + program_id(Axis::X), sum_over<BLOCK, LANES, LOADS>(in, tiles<BLOCK>(n)));
  if (int(atomic_add(finished, 1)) != programs - 1) return;

  store(finished, 0);
  store<unordered>(total, sum_over<BLOCK, LANES, 0>(partials, chunks<BLOCK>(programs)));
}
TG_KERNEL(TwoStageSum, two_stage_sum, BLOCK = 4096, LANES = 512, LOADS = 0);

}  // namespace tegula::kernels
