// What counting and ranking need of the hardware.
#pragma once

#include "../machine.hpp"

namespace tegula::detail {

#if TG_GPU

/// An address in the arena as a number, which takes half the work of a pointer.
using ArenaAddress = unsigned;
inline ArenaAddress address_in_arena(const void* at) { return unsigned(__cvta_generic_to_shared(at)); }
template <class T>
T* in_arena(ArenaAddress address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

/// Adds 1 to a counter in the arena, which other threads may be adding to, and gives the old count.
inline int count_one(int* counter) { return atomicAdd(counter, 1); }

/// The threads of the warp whose `word` agrees with this one's in `bit`, which is a power of two. Votes keep the logic
/// unit busy, so the multiplier takes the complement, with a -1 that the assembler cannot see through.
inline unsigned agreeing_threads(unsigned word, unsigned bit) {
  unsigned threads, minus_one;
  asm("{.reg .b32 a, b; mov.u32 a, %%lanemask_le; mov.u32 b, %%lanemask_gt; or.b32 %0, a, b;}" : "=r"(minus_one));
  asm volatile(
      "{.reg .pred p; and.b32 %0, %1, %2; setp.ne.b32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1;"
      "@!p mad.lo.s32 %0, %0, %3, %3;}"
      : "=&r"(threads)
      : "r"(word), "r"(bit), "r"(minus_one));
  return threads;
}

/// a & b & c, which the compiler would make two instructions.
inline unsigned common_bits(unsigned a, unsigned b, unsigned c) {
  asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

/// `x`, with all that the compiler knew of it forgotten.
inline unsigned opaque(unsigned x) {
  asm("" : "+r"(x));
  return x;
}

/// `x`, computed here: left to itself, the compiler keeps a choice's operands and makes it where it is used.
template <class T>
T settled(T x) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  copy_bytes(words, &x, sizeof x);
  TG_UNROLL
  for (unsigned& word : words) asm volatile("" : "+r"(word));
  copy_bytes(&x, words, sizeof x);
  return x;
}

#else

using ArenaAddress = uint64_t;
inline ArenaAddress address_in_arena(const void* at) { return reinterpret_cast<ArenaAddress>(at); }
template <class T>
T* in_arena(ArenaAddress address) {
  return reinterpret_cast<T*>(address);
}

inline int count_one(int* counter) { return (*counter)++; }  // a program's threads take turns

inline unsigned agreeing_threads(unsigned word, unsigned bit) {
  const unsigned set = ballot((word & bit) != 0);
  return (word & bit) != 0 ? set : ~set;
}

inline unsigned common_bits(unsigned a, unsigned b, unsigned c) { return a & b & c; }
template <class T>
T opaque(T x) {
  return x;
}
template <class T>
T settled(T x) {
  return x;
}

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
