// Shared memory by address, buffers that outlive an operation, and the copies that run beside the threads.
#pragma once

#include "../machine.hpp"

namespace tegula::detail {

/// For one access, which writes or reads.
template <bool WRITE>
char* shared_pointer(unsigned address) {
  return static_cast<char*>(__cvta_shared_to_generic(address));
}

/// The arena's first address that suits a swizzled tile.
template <int BYTES>
unsigned aligned_scratch() {
  return (unsigned(__cvta_generic_to_shared(scratch<char, BYTES + 1024>())) + 1023) & ~1023U;
}

/// Only 48 KiB of shared memory may be static, so ptxas lays out one static byte for each KiB of a buffer, and the
/// buffers mirror those tokens from the top of dynamic shared memory.
inline unsigned buffer_of(unsigned token, int units) {
  const unsigned top = (unsigned(__cvta_generic_to_shared(tg_arena)) + dynamic_shared_bytes()) & ~1023U;
  return top - ((token & 1023) + units) * 1024;
}

/// One buffer for all who ask with the same KEY. It lasts until the program ends.
template <int BYTES, int KEY>
unsigned lasting_buffer() {
  constexpr int kUnits = (BYTES + 1023) / 1024;
  __shared__ char tokens[kUnits];
  auto token = unsigned(__cvta_generic_to_shared(tokens));
  asm volatile("// tg.lasting %1 %2" : "+r"(token) : "n"(kUnits * 1024), "n"(KEY));
  return buffer_of(token, kUnits);
}

/// Shared memory of its own for each place where this is inlined, or else that of its GROUP.
template <int BYTES, int GROUP, int GROUP_UNITS>
struct SharedBuffer {
  TG_CONSTANT(int, kUnits, (BYTES + 1023) / 1024);
  TG_CONSTANT(bool, kCommon, GROUP != 0 && kUnits <= GROUP_UNITS);
  unsigned address;
  bool held;

  TG_INLINED SharedBuffer() {
    if constexpr (kCommon) {
      address = lasting_buffer<GROUP_UNITS * 1024, -GROUP>();
    } else {
      unsigned token;
      asm volatile("// tg.buffer %2\n\t{.shared .b8 tg_token[%1]; mov.u32 %0, tg_token;}"
                   : "=r"(token)
                   : "n"(int(kUnits)), "n"(kUnits * 1024));
      address = buffer_of(token, kUnits);
    }
    take();
  }
  explicit SharedBuffer(Unowned /*tag*/) : address(0), held(false) {}
  SharedBuffer(const SharedBuffer&) = delete;

  void take_over(SharedBuffer& /*other*/) {}
  void take() { held = true; }
  void give_back() { held = false; }
};

/// The warp's number, in a form that the compiler can keep in a uniform register.
inline int warp_number() {
#if TG_ROLES
  int number;
  asm("mov.u32 %0, tg_warp;" : "=r"(number));
  return number;
#else
  return __shfl_sync(~0U, thread() >> kWarpBits, 0);
#endif
}

// The runtime declares these registers when it joins the roles.
template <int RING, int WORD>
unsigned ring_word() {
  unsigned word;
  asm volatile("mov.u32 %0, tg_ring%1_%2;" : "=r"(word) : "n"(RING), "n"(WORD));
  return word;
}
template <int RING, int WORD>
void set_ring_word(unsigned word) {
  asm volatile("mov.u32 tg_ring%0_%1, %2;" ::"n"(RING), "n"(WORD), "r"(word));
}

/// 4, 8 or 16 bytes, or zeros if not `live`. They have arrived once their group has been waited for.
template <int BYTES>
void copy_async(unsigned to, const void* from, bool live) {
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(live ? 16 : 0) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from), "n"(BYTES), "r"(live ? BYTES : 0)
                 : "memory");
  }
}
inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int LEFT>
void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(LEFT) : "memory");
}

inline void program_fence() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }

// A signal is 8 bytes of shared memory. Its phase ends when all its arrivals and announced bytes have come.
inline void arrive_if(bool live, unsigned signal) {
  asm volatile(TG_IF_LIVE("%1", "mbarrier.arrive.shared.b64 _, [%0]")::"r"(signal), "r"(int(live)) : "memory");
}
/// The thread arrives once the copies that it has started have.
inline void arrive_after_copies(unsigned signal) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(signal) : "memory");
}
#if TG_ARCH >= 90
#define TG_PHASE_TEST "try_wait"
#else
#define TG_PHASE_TEST "test_wait"
#endif
inline void wait_for_phase(unsigned signal, unsigned parity) {
  asm volatile("{.reg .pred p; TG_WAIT: mbarrier." TG_PHASE_TEST
               ".parity.shared.b64 p, [%0], %1; @!p bra TG_WAIT;}" ::"r"(signal),
               "r"(parity)
               : "memory");
}

#if TG_TMA

/// Orders this thread's accesses to shared memory before later ones by wgmma and the copy engine.
inline void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
/// Orders the copy engine's accesses to global memory with those of the threads.
inline void order_bulk_accesses() { asm volatile("fence.proxy.async.global;" ::: "memory"); }

/// True in one thread of the warp, and always the same one.
inline bool elected() {
  int one;
  asm volatile("{.reg .pred p; elect.sync _|p, -1; selp.b32 %0, 1, 0, p;}" : "=r"(one));
  return one != 0;
}

inline void open_signal(unsigned signal, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(signal), "r"(arrivals) : "memory");
}
inline void close_signal(unsigned signal) {
  asm volatile("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(signal) : "memory");
}
inline void arrive_expecting(unsigned signal, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes) : "memory");
}

/// Where a box starts in a tensor, and its size, which the simulator needs because it cannot read a tensor map.
struct BoxPlace {
  const void* map;
  int x, y, z, w;
  int element_bytes, bytes, rows;
};

inline void prefetch_map(const void* map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map)); }

// sm_120 emulates a copy whose destination may be another program's.
#if TG_ARCH >= 100
#define TG_OWN_SHARED "shared::cta"
#else
#define TG_OWN_SHARED "shared::cluster"
#endif
inline void load_box(unsigned to, const BoxPlace& box, unsigned signal) {
  asm volatile("cp.async.bulk.tensor.4d." TG_OWN_SHARED
               ".global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], "
               "[%6];" ::"r"(to),
               "l"(box.map), "r"(box.x), "r"(box.y), "r"(box.z), "r"(box.w), "r"(signal)
               : "memory");
}

inline void load_box(unsigned to, const BoxPlace& box, unsigned signal, CachePolicy policy) {
  asm volatile("cp.async.bulk.tensor.4d." TG_OWN_SHARED
               ".global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
               "l"(box.map), "r"(box.x), "r"(box.y), "r"(box.z), "r"(box.w), "r"(signal), "l"(policy.code)
               : "memory");
}

/// To the same address, and the same signal, in every program of the cluster.
inline void multicast_box(unsigned to, const BoxPlace& box, unsigned signal) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, "
      "%3, %4, %5}], [%6], %7;" ::"r"(to),
      "l"(box.map), "r"(box.x), "r"(box.y), "r"(box.z), "r"(box.w), "r"(signal), "h"(uint16_t((1 << TG_CLUSTER) - 1))
      : "memory");
}

inline void arrive_in_member_if(bool live, int rank, unsigned signal) {
  asm volatile(
      "{.reg .pred p; .reg .b32 a; setp.ne.b32 p, %1, 0; @p mapa.shared::cluster.u32 a, %0, %2; "
      "@p mbarrier.arrive.shared::cluster.b64 _, [a];}" ::"r"(signal),
      "r"(int(live)), "r"(rank)
      : "memory");
}

/// Each call is a group of its own.
template <bool ADD>
void store_box(const BoxPlace& box, unsigned from) {
#define TG_STORE_BOX(instruction)                                                                              \
  asm volatile(instruction ".bulk_group [%0, {%1, %2, %3, %4}], [%5];" ::"l"(box.map), "r"(box.x), "r"(box.y), \
               "r"(box.z), "r"(box.w), "r"(from)                                                               \
               : "memory")
  if constexpr (ADD) {
    TG_STORE_BOX("cp.reduce.async.bulk.tensor.4d.global.shared::cta.add");
  } else {
    TG_STORE_BOX("cp.async.bulk.tensor.4d.global.shared::cta");
  }
#undef TG_STORE_BOX
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/// Until all but the last LEFT of this thread's boxes have left shared memory.
template <int LEFT>
void wait_for_box_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(LEFT) : "memory");
}
inline void wait_for_box_writes() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

#else

inline void publish_shared() {}

#endif

}  // namespace tegula::detail
