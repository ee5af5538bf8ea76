// The CPU: a program is one thread, which holds every lane.
#pragma once

#include "host.hpp"

namespace tegula::detail {

constexpr int thread() { return 0; }
constexpr int member() { return 0; }
inline void barrier() {}
inline void warp_barrier() {}
inline unsigned shuffle_word(unsigned word, int /*from*/) { return word; }
inline unsigned ballot(bool bit) { return bit; }

template <class T, int COUNT>
T* scratch() {
  alignas(16) static thread_local T arena[COUNT];
  return arena;
}

template <class Body>
void run_program(const unsigned* id, const unsigned* count, const Body& body) {
  enter_program(id, count);
  body();
}

}  // namespace tegula::detail
