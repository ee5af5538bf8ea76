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

template <int COUNT, int PIECE>
struct Pieces {
  Bytes<PIECE> piece[COUNT / PIECE];
};
/// So many bytes, as accesses of up to PIECE bytes move them.
template <int COUNT, int PIECE>
using InPieces = Either<COUNT == PIECE, Bytes<COUNT>, Pieces<COUNT, PIECE>>;

/// How many adjacent lanes one access of shared memory can move.
template <class T>
constexpr int lanes_at_once() {
  return sizeof(T) == piece_of(sizeof(T)) ? 16 / sizeof(T) : 1;
}

struct Unowned {};

/// How long L2 should keep what an access touches.
struct CachePolicy {
  uint64_t code;
};

}  // namespace tegula::detail
