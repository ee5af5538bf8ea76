// What counting and ranking need of the hardware.
#pragma once

#include "../machine.hpp"

namespace tegula::detail {

#if TG_GPU

/// Adds 1 to a counter in the arena, which other threads may be adding to, and gives the old count.
inline int count_one(int* counter) { return atomicAdd(counter, 1); }

/// The threads of the warp whose `word` agrees with this one's in `bit`, which is a power of two. From the same in C++,
/// the compiler makes twice the instructions.
inline unsigned agreeing_threads(unsigned word, unsigned bit) {
  unsigned threads;
  asm volatile(
      "{.reg .pred p; and.b32 %0, %1, %2; setp.ne.b32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0;}"
      : "=r"(threads)
      : "r"(word), "r"(bit));
  return threads;
}

/// `x`, with all that the compiler knew of it forgotten.
inline unsigned opaque(unsigned x) {
  asm("" : "+r"(x));
  return x;
}

#else

inline int count_one(int* counter) { return (*counter)++; }  // a program's threads take turns

inline unsigned agreeing_threads(unsigned word, unsigned bit) {
  const unsigned set = ballot((word & bit) != 0);
  return (word & bit) != 0 ? set : ~set;
}

inline unsigned opaque(unsigned x) { return x; }

#endif

/// The threads of the warp that come before this one.
inline unsigned earlier_threads() { return (1U << (thread() & 31)) - 1; }

/// Zeroes COUNT elements in the arena, and up to 15 bytes more. They start at a multiple of 16 bytes.
template <int COUNT, class T>
void clear_arena(T* from) {
  constexpr int kVectors = (COUNT * int(sizeof(T)) + 15) / 16;
  using Zeros = Vector<T, 16 / sizeof(T)>;
  TG_UNROLL
  for (int first = 0; first < kVectors; first += kThreads) {
    if (first + thread() < kVectors) reinterpret_cast<Zeros*>(from)[first + thread()] = Zeros{};
  }
}

}  // namespace tegula::detail
