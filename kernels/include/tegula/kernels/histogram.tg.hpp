#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Any grid. Adds to counts[v] for each sample v in [0, bins), where bins is at most BINS.
template <class T, class Count, int BINS, int BLOCK, unsigned LOADS>
void count_values(const T* samples, Count* counts, int bins, int64_t n) {
  auto bin = arange<0, BINS>();
  auto totals = zeros<Count, BINS>();
  for (auto [i, live] : tiles<BLOCK>(n)) totals += histogram<BINS>(load<LOADS>(samples + i, live));
  // The lanes past the end were counted as zeros, which is cheaper than to mask them.
  if (program_id(Axis::X) == 0) totals -= where(bin == 0, int(-n & (BLOCK - 1)), 0);
  atomic_add<relaxed | unordered | discard>(counts + bin, totals, bin < bins && totals != 0);
}
TG_KERNEL(CountValues, count_values, BINS = 256, BLOCK = 16384, LOADS = 0);

/// The same for more bins than a program can hold.
template <class T, class Count, int BLOCK>
void count_wide_values(const T* samples, Count* counts, int bins, int64_t n) {
  for (auto [i, live] : tiles<BLOCK>(n)) {
    auto value = load(samples + i, live);
    auto counted = live && value >= 0 && value < bins;
    atomic_add<relaxed | unordered | discard>(counts + where(counted, value, 0), 1, counted);
  }
}
TG_KERNEL(CountWideValues, count_wide_values, BLOCK = 1024);

}  // namespace tegula::kernels
