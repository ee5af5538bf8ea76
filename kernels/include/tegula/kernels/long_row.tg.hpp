// The two passes of a softmax over a row that is too long to hold.
#pragma once
#include <tegula/dsl.hpp>

#include "cut_row.tg.hpp"

namespace tegula::kernels {

/// max(x) and sum(exp(x - max(x))). A chunk is dealt in runs of RUN lanes to GROUPS groups, each with a running maximum
/// and sum of its own. Where a group is what one thread holds, the loop has no barrier.
template <int CHUNK, int GROUPS, int RUN, int ALIGN, class T>
auto peak_and_total(const T* in, const CutRow<ALIGN>& row, const auto& edges) {
  auto peaks = full<Wide<T>, 1, GROUPS, 1>(lowest<Wide<T>>);
  auto totals = zeros_like(peaks);
  for (auto [j, live] : chunks<CHUNK>(row.length)) {
    auto x = reshape<CHUNK / GROUPS / RUN, GROUPS, RUN>(load<evict_last>(in + row.body + j, live, -infinity<T>));
    auto higher = max(peaks, max<2, keep>(max<0, keep>(x)));
    totals = totals * exp(peaks - higher) + sum<2, keep>(sum<0, keep>(exp(x - higher)));
    peaks = higher;
  }
  auto peak = max(max(edges), max(peaks));
  return tuple(peak, sum(exp(edges - peak)) + sum(totals * exp(peaks - peak)));
}

/// out = exp(in - peak) * scale over a row's body. It goes backwards, because the end is the likeliest to be in the
/// cache still.
template <int CHUNK, unsigned LOADS, unsigned STORES, int ALIGN, class T>
void write_exponentials(const T* in, T* out, const CutRow<ALIGN>& row, Wide<T> peak, Wide<T> scale) {
  for (int64_t start = (row.length - 1) & -CHUNK; start >= 0; start -= CHUNK) {
    auto j = multiple_of<CHUNK>(start) + arange<0, CHUNK>();
    auto x = load<LOADS>(in + row.body + j, j < row.length);
    store<STORES | unordered>(out + row.body + j, exp(x - peak) * scale, j < row.length);
  }
}

}  // namespace tegula::kernels
