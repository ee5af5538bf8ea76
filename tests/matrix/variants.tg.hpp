#pragma once
#include <tegula/kernels/attention_variants.tg.hpp>

namespace tegula::test {

/// A mask with many holes, which differ by head, beside a table of blocks.
struct Stripes {
  const bool* blocks;  // for each 64 keys

  auto sees(const auto& at) const {
    return !((at.key / 100 + at.head) % 3 == 0) && (kernels::lookup(blocks, at.key / 64) != 0 || 2 * at.key > at.query);
  }
};
TG_TYPE(Stripes);

struct CappedWindow : kernels::SlidingWindow, kernels::SoftCap, kernels::SinkScores {};
TG_TYPE(CappedWindow);

}  // namespace tegula::test
