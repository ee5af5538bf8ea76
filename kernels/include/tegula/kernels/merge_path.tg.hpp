// Cutting a merge into pieces that programs make alone (merge path: Odeh and others, 2012), and making one.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// How many of the first `taken` keys of the stable merge of a and b are a's; the arguments may be tiles. A round
/// probes at each of `ways`, which has 1, 2, ... along its first axis. `longest` is at least `a_count`.
auto cut_of(const auto& a, const auto& a_count, const auto& b, const auto& b_count, const auto& taken, const auto& ways,
            int64_t longest) {
  const int bits = popcount(extent<0>(ways));  // that a round finds
  auto least = taken - b_count, most = min(taken, a_count);
  auto cut = zeros_like(most);
  // All searches probe multiples of one step, so the early rounds read few places.
  for (int shift = (63 - countl_zero(longest | 1)) / bits * bits; shift >= 0; shift -= bits) {
    auto probe = cut + (cast<int64_t>(ways) << shift);
    auto open = probe > least && probe <= most;
    auto overtaken = map(Ascending{}, load(b + (taken - probe), open), load(a + (probe - 1), open));
    cut += cast<int64_t>(sum<0>(probe <= most && !(open && overtaken))) << shift;
  }
  return cut;
}

/// Writes keys [from, to) of the merge of a and b, at most BLOCK, to their places in `out`. The cuts are those at
/// `from` and `to`; at either end of the merge any will do. Even with keys out of order, every access is in bounds.
template <int BLOCK, unsigned LOADS, unsigned STORES, class T, class In>
void merge_piece(In* a, int64_t a_count, In* b, int64_t b_count, int64_t from, int64_t to, int64_t first_cut,
                 int64_t last_cut, T* out) {
  first_cut = clamp(first_cut, max(from - b_count, 0), min(from, a_count));
  last_cut = clamp(last_cut, max(first_cut, to - b_count), min(first_cut + (to - from), a_count));
  const int64_t seam = last_cut - first_cut;
  auto i = from + arange<0, BLOCK>();
  auto keys = load<LOADS>(where(i < from + seam, a + (first_cut - from) + i, b - last_cut + i), i < to);
  store<STORES>(out + i, merge(keys, seam, Ascending{}, to - from), i < to);
}

}  // namespace tegula::kernels
