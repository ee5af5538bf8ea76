// How many adjacent lanes a thread holds in the tiles that no product lays out.
#pragma once
#include <span>

namespace tegula::detail {

inline constexpr int kWidestBytes = 16;

struct AccessSize {
  int lanes = 0;
  int element_bytes = 0;
  int width = 16;  // The most lanes that may move at a time.
  bool in_loop = false;
};

int vector_for(std::span<const AccessSize> accesses, int threads);

}  // namespace tegula::detail
