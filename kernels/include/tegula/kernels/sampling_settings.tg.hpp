// Shared by the host and the sampling kernels.
#pragma once
#include <cstdint>

namespace tegula {

/// How one row's token is chosen. The temperature applies first, and then each filter to what the one before has kept.
/// Equal logits are kept or dropped together, and the greatest is always kept.
struct SamplingSettings {
  float temperature = 1;  ///< Divides the logits. 0 takes the greatest logit, and the first among equals.
  int top_k = 0;          ///< Keeps this many of the likeliest tokens. 0 keeps all.
  float top_p = 1;        ///< Keeps the fewest likeliest tokens that have this share of the probability.
  float min_p = 0;        ///< Keeps the tokens that have at least this share of the likeliest one's probability.
  uint64_t seed = 0;
};

}  // namespace tegula
