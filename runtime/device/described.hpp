// GPUs that need not be present: kernels are chosen and compiled for them, and never run.
#pragma once
#include <vector>

#include "device/backend.hpp"

namespace tegula::detail {

/// Its streams are idle, and the `handle` of each function that it loads is a `Code`.
Backend& described_gpu(int architecture, int multiprocessors);

/// Every card that there may be of one architecture.
struct CardFamily {
  int architecture;
  std::vector<Backend*> cards;  // The smallest first.
};

const std::vector<CardFamily>& card_families();

}  // namespace tegula::detail
