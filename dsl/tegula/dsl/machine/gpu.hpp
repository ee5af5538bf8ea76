// The machine as NVRTC sees it.
#pragma once

#include "words.hpp"

namespace tegula::detail {
inline double power_of_e(double x) { return ::exp(x); }
inline double power_of_two(double x) { return ::exp2(x); }
}  // namespace tegula::detail

// NVRTC's global functions of these names differ from ours (in NaN, ties or cost), and would win on plain numbers.
#define min tg_min
#define max tg_max
#define round tg_round
#define exp tg_exp
#define exp2 tg_exp2
#define any tg_any
#define all tg_all

extern __shared__ __align__(16) char tg_arena[];

namespace tegula::detail {

inline int thread() {
  const int index = threadIdx.x;
  __builtin_assume(index >= 0 && index < kThreads);
  return index;
}

inline unsigned dynamic_shared_bytes() {
  unsigned bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

// The hardware's y and z end at 65535. In a grid of under 2^31 programs only one axis can be longer, and the launch
// then swaps it with x and says which in the low bits of the shared memory's size, so no grid needs a division.
#if TG_ANY_GRID
inline int hardware_axis(int axis) {
  const int swapped = dynamic_shared_bytes() & 3;
  return axis == swapped ? 0 : axis == 0 ? swapped : axis;
}
#define TG_ALONG(vector, axis) (hardware_axis(axis) == 0 ? vector.x : hardware_axis(axis) == 1 ? vector.y : vector.z)
#else
#define TG_ALONG(vector, axis) (axis == 0 ? vector.x : axis == 1 ? vector.y : vector.z)
#endif
// The launch multiplies the hardware's x by the cluster's size.
inline uint3 in_clusters(unsigned x, unsigned y, unsigned z) { return {x / TG_CLUSTER, y, z}; }
inline unsigned program(int axis) { return TG_ALONG(in_clusters(blockIdx.x, blockIdx.y, blockIdx.z), axis); }
inline unsigned programs(int axis) { return TG_ALONG(in_clusters(gridDim.x, gridDim.y, gridDim.z), axis); }
#undef TG_ALONG

inline int member() { return blockIdx.x % TG_CLUSTER; }
#if TG_CLUSTER > 1
inline void cluster_barrier() { asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory"); }
template <class T>
const T* in_member(int rank, const T* own) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(rank));
  return own;
}
#endif

inline void barrier() { __syncthreads(); }
inline void warp_barrier() { asm volatile("bar.warp.sync -1;" ::: "memory"); }

// The launch gives the kernel as much shared memory as the largest marker left in its PTX.
template <class T, int COUNT>
T* scratch() {
  TG_MARK("scratch %0", "n"(COUNT * int(sizeof(T))));
  return reinterpret_cast<T*>(tg_arena);
}

inline void copy_bytes(void* to, const void* from, size_t count) { memcpy(to, from, count); }

inline unsigned shuffle_word(unsigned word, int from) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(from));
  return word;
}

inline unsigned ballot(bool bit) { return __ballot_sync(~0U, bit); }

inline CachePolicy cache_policy(bool keep) {
  CachePolicy policy;
  if (keep) {
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy.code));
  } else {
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy.code));
  }
  return policy;
}

// Predicated instructions rather than branches, which take NVRTC far longer to optimise.
#define TG_IF_LIVE(operand, instruction) "{.reg .pred p; setp.ne.b32 p, " operand ", 0; @p " instruction ";}"
#define TG_LIST(...) __VA_ARGS__
// The operands are numbered as a load has them: the data, then the address, the predicate and the policy. A
// policy is L2's: whichever it is, what is streamed or wanted much later should not displace anything in L1.
#define TG_ACCESS(Type, type, data, address, live_operand, policy_operand, out, in)                                   \
  inline Type load_if(bool live, const void* at, Type v) {                                                            \
    asm volatile(TG_IF_LIVE(live_operand, "ld.global" type " " data ", [" address "]")                                \
                 : TG_LIST out                                                                                        \
                 : "l"(at), "r"(int(live)));                                                                          \
    return v;                                                                                                         \
  }                                                                                                                   \
  inline Type load_if(bool live, const void* at, Type v, CachePolicy policy) {                                        \
    asm volatile(TG_IF_LIVE(live_operand, "ld.global.L1::evict_first.L2::cache_hint" type " " data ", [" address      \
                                          "], " policy_operand)                                                       \
                 : TG_LIST out                                                                                        \
                 : "l"(at), "r"(int(live)), "l"(policy.code));                                                        \
    return v;                                                                                                         \
  }                                                                                                                   \
  inline void store_if(bool live, void* at, Type v) {                                                                 \
    asm volatile(TG_IF_LIVE(live_operand, "st.global" type " [" address "], " data)::TG_LIST in, "l"(at),             \
                 "r"(int(live)));                                                                                     \
  }                                                                                                                   \
  inline void store_if(bool live, void* at, Type v, CachePolicy policy) {                                             \
    asm volatile(TG_IF_LIVE(live_operand,                                                                             \
                            "st.global.L2::cache_hint" type " [" address "], " data ", " policy_operand)::TG_LIST in, \
                 "l"(at), "r"(int(live)), "l"(policy.code));                                                          \
  }
TG_ACCESS(Bytes16, ".v4.b32", "{%0, %1, %2, %3}", "%4", "%5", "%6", ("+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)),
          ("r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)))
TG_ACCESS(Bytes8, ".v2.b32", "{%0, %1}", "%2", "%3", "%4", ("+r"(v.x), "+r"(v.y)), ("r"(v.x), "r"(v.y)))
TG_ACCESS(uint32_t, ".b32", "%0", "%1", "%2", "%3", ("+r"(v)), ("r"(v)))
TG_ACCESS(uint16_t, ".b16", "%0", "%1", "%2", "%3", ("+h"(v)), ("h"(v)))
// PTX has no 8-bit registers.
struct WidenedByte {
  uint16_t x;
};
TG_ACCESS(WidenedByte, ".u8", "%0", "%1", "%2", "%3", ("+h"(v.x)), ("h"(v.x)))
#undef TG_ACCESS

template <class... Policy>
uint8_t load_if(bool live, const void* at, uint8_t v, Policy... policy) {
  return uint8_t(load_if(live, at, WidenedByte{v}, policy...).x);
}
template <class... Policy>
void store_if(bool live, void* at, uint8_t v, Policy... policy) {
  store_if(live, at, WidenedByte{v}, policy...);
}

}  // namespace tegula::detail
