// All that the core of the language knows of the hardware. A family that needs more has its own file in machine/.
//
//   thread()                        this thread's number in its program
//   program(axis), programs(axis)   the program's place in the grid, and the grid's size
//   member()                        its rank in the cluster that shares that place
//   cluster_barrier()               waits for all the threads of a cluster of several programs
//   in_member(rank, pointer)        the same place in the arena of another of them
//   barrier(), warp_barrier()       wait for the program's or the warp's threads, and order their accesses
//   scratch<T, COUNT>()             the start of the arena in shared memory, which every operation reuses: one
//                                   passes a barrier before it writes there
//   shuffle_word(word, from)        the word of another thread of the warp
//   ballot(bit)                     a bit from each thread of the warp
//   load_if, store_if               a predicated access of 1 to 16 aligned bytes
#pragma once

#include "config.hpp"
#if TG_GPU
#include "machine/gpu.hpp"
#elif TG_CPU
#include "machine/cpu.hpp"
#else
#include "machine/simulated.hpp"
#endif

namespace tegula::detail {

/// The value that thread `from` of this warp has.
template <class T>
T shuffled(const T& value, int from) {
  if constexpr (Same<T, float> || Same<T, int> || Same<T, unsigned>) {
    return __builtin_bit_cast(T, shuffle_word(__builtin_bit_cast(unsigned, value), from));
  } else {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    copy_bytes(words, &value, sizeof(T));
    TG_UNROLL
    for (unsigned& word : words) word = shuffle_word(word, from);
    T result;
    copy_bytes(&result, words, sizeof(T));
    return result;
  }
}

}  // namespace tegula::detail
