// The second half of a product that was split along K: c is the sum of its parts, always in the same order.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

template <class Sum, class Out, int BM, int BN, int SPLITS>
void add_splits(Tiled<const Sum, SPLITS, BM, BN> parts, Tiled<Out, BM, BN> c) {
  const auto i = program_id(1), j = program_id(0);
  store<unordered>(c, i, j, sum<0>(load(parts, 0, i, j)));
}
TG_KERNEL(AddSplits, add_splits, BM = 4, BN = 256, SPLITS = 2);

}  // namespace tegula::kernels
