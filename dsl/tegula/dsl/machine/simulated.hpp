// A GPU as a host compiler sees it. The tests' simulator defines the hooks; a type check never calls them.
#pragma once

#include "host.hpp"

#if TG_SIMULATOR || defined(TG_DEFINES_HOOKS)
#define TG_HOOK(...) extern "C" __attribute__((visibility("default"))) __VA_ARGS__;
#else
#define TG_HOOK(...) \
  inline __VA_ARGS__ { __builtin_trap(); }
#endif

namespace tegula::detail {

TG_HOOK(void tegula_simulator_run(int /*threads*/, int /*members*/, void (* /*body*/)(const void*),
                                  const void* /*context*/))
/// The next program also has a producer, and rings: `sizes` has the bytes of a slot and the slots of each.
TG_HOOK(void tegula_simulator_add_producer(void (* /*body*/)(const void*), const void* /*context*/,
                                           const int* /*sizes*/, int /*rings*/))
TG_HOOK(int tegula_simulator_thread())
/// The thread ends at a fault, and may leave work unfinished.
TG_HOOK(void tegula_simulator_stop_early())
TG_HOOK(void tegula_simulator_barrier())
TG_HOOK(int tegula_simulator_member())
TG_HOOK(void tegula_simulator_cluster_barrier())
TG_HOOK(const void* tegula_simulator_in_member(int /*rank*/, const void* /*own*/))
TG_HOOK(void* tegula_simulator_scratch(int /*bytes*/))
/// Every thread of a warp offers a word, and gets all 32.
TG_HOOK(const unsigned* tegula_simulator_exchange(unsigned /*word*/))

inline int thread() { return tegula_simulator_thread(); }
inline void barrier() { tegula_simulator_barrier(); }
inline int member() { return TG_CLUSTER > 1 ? tegula_simulator_member() : 0; }
inline void cluster_barrier() { tegula_simulator_cluster_barrier(); }
template <class T>
const T* in_member(int rank, const T* own) {
  return static_cast<const T*>(tegula_simulator_in_member(rank, own));
}
inline void warp_barrier() { tegula_simulator_exchange(0); }
inline unsigned shuffle_word(unsigned word, int from) { return tegula_simulator_exchange(word)[from & 31]; }

inline unsigned ballot(bool bit) {
  const unsigned* const offered = tegula_simulator_exchange(bit ? 1 : 0);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= offered[lane] << lane;
  return bits;
}

template <class T, int COUNT>
T* scratch() {
  return static_cast<T*>(tegula_simulator_scratch(COUNT * int(sizeof(T))));
}

template <class Body>
void run_program(const unsigned* id, const unsigned* count, const Body& body) {
  enter_program(id, count);
  const auto call = [](const void* context) { (*static_cast<const Body*>(context))(); };
#if TG_PRODUCER
  static constexpr int kSizes[] = {TG_RING_SIZES};
  tegula_simulator_add_producer(call, &body, kSizes, sizeof kSizes / sizeof(int) / 3);
#else
  tegula_simulator_run(kThreads, TG_CLUSTER, call, &body);
#endif
}

}  // namespace tegula::detail
