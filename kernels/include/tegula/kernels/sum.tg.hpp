#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// `programs` programs, at most BLOCK. Each keeps LANES running sums and leaves a partial sum, and the last to finish
/// adds those up, in a fixed order. `finished` is 0 before and after.
template <class T, class Total, int BLOCK, int LANES, unsigned LOADS>
void two_stage_sum(const T* in, Total* total, Total* partials, unsigned* finished, int programs, int64_t n) {
  auto sums = zeros<Total, LANES>();
  for (auto [i, live] : tiles<BLOCK>(n)) {
    auto x = load<LOADS>(in + i, live);
    if constexpr (LANES == BLOCK) {
      sums += cast<Total>(x);
    } else if constexpr (sizeof(T) < 4) {  // So few fit in 32 bits, which cost less.
      sums += cast<Total>(sum<0>(reshape<BLOCK / LANES, LANES>(x)));
    } else {
      sums += sum<0>(reshape<BLOCK / LANES, LANES>(cast<Total>(x)));
    }
  }
  store<unordered>(partials + program_id(Axis::X), sum(sums));
  if (int(atomic_add(finished, 1)) != programs - 1) return;

  // The whole GPU waits for this, so it is one load with no loop.
  auto k = arange<0, BLOCK>();
  store<unordered>(total, sum(load(partials + k, k < programs)));
  store<unordered>(finished, 0);
}
TG_KERNEL(TwoStageSum, two_stage_sum, BLOCK = 4096, LANES = 512, LOADS = 0);

}  // namespace tegula::kernels
