// The units in which every machine moves data.
#pragma once

#include "../layout.hpp"

namespace tegula::detail {

TG_CONSTANT(int, kThreads, TG_THREADS);
TG_CONSTANT(int, kThreadBits, log2_ceil(TG_THREADS));

template <class T, int N>
struct alignas((sizeof(T) & (sizeof(T) - 1)) == 0 && sizeof(T) * N <= 16 ? sizeof(T) * N : alignof(T)) Vector {
  T lane[N];
};

struct Bytes8 {
  unsigned x, y;
};
struct Bytes16 {
  unsigned x, y, z, w;
};
template <int COUNT>
using Bytes = Either<COUNT == 16, Bytes16, Either<COUNT == 8, Bytes8, Unsigned<COUNT>>>;

struct Unowned {};

/// How long L2 should keep what an access touches.
struct CachePolicy {
  uint64_t code;
};

}  // namespace tegula::detail
