// What the CPU and the simulator share.
#pragma once

#include "words.hpp"

namespace tegula::detail {

struct Place {
  unsigned id[3], count[3];
};
inline thread_local Place current_place;

inline void enter_program(const unsigned* id, const unsigned* count) {
  current_place = {{id[0], id[1], id[2]}, {count[0], count[1], count[2]}};
}
inline unsigned program(int axis) { return current_place.id[axis]; }
inline unsigned programs(int axis) { return current_place.count[axis]; }

inline void copy_bytes(void* to, const void* from, uint64_t count) { __builtin_memcpy(to, from, count); }
inline CachePolicy cache_policy(bool /*keep*/) { return {}; }

/// Orders the stores that went round the caches before those that follow.
inline void finish_streaming() {
#ifdef __AVX__
  asm volatile("sfence" ::: "memory");
#endif
}

/// Ends the process unless a GPU could make this access.
inline void require_aligned(const void* at, uint64_t bytes) {
  if (TG_SIMULATOR && reinterpret_cast<uint64_t>(at) % bytes != 0) __builtin_trap();
}

template <class V>
V load_if(bool live, const void* at, V value, CachePolicy /*policy*/ = {}) {
  if (live) {
    require_aligned(at, sizeof(V));
    copy_bytes(&value, at, sizeof(V));
  }
  return value;
}

template <class V>
void store_if(bool live, void* at, V value, CachePolicy /*policy*/ = {}) {
  if (live) {
    require_aligned(at, sizeof(V));
    copy_bytes(at, &value, sizeof(V));
  }
}

}  // namespace tegula::detail
