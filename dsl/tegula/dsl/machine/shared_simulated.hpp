// shared_gpu.hpp, as a host compiler sees it.
#pragma once

#include "../machine.hpp"

namespace tegula::detail {

struct BoxPlace {
  const void* map;
  int x, y, z, w;
  int element_bytes, bytes, rows;
};

TG_HOOK(char* tegula_simulator_access(unsigned /*address*/, bool /*write*/))
TG_HOOK(void tegula_simulator_publish())
TG_HOOK(unsigned tegula_simulator_take_buffer(int /*bytes*/))
TG_HOOK(void tegula_simulator_give_back(unsigned /*address*/))
TG_HOOK(unsigned tegula_simulator_lasting_buffer(int /*bytes*/, int /*key*/))
TG_HOOK(void tegula_simulator_copy(unsigned /*to*/, const void* /*from*/, int /*bytes*/))
TG_HOOK(void tegula_simulator_commit_copies())
TG_HOOK(void tegula_simulator_wait_for_copies(int /*left*/))
TG_HOOK(void tegula_simulator_open_signal(unsigned /*signal*/, int /*arrivals*/))
TG_HOOK(void tegula_simulator_close_signal(unsigned /*signal*/))
TG_HOOK(void tegula_simulator_arrive(unsigned /*signal*/, int /*bytes*/))
TG_HOOK(void tegula_simulator_arrive_after_copies(unsigned /*signal*/))
TG_HOOK(void tegula_simulator_fence())
TG_HOOK(unsigned* tegula_simulator_ring(int /*ring*/))
TG_HOOK(void tegula_simulator_wait_for_phase(unsigned /*signal*/, unsigned /*parity*/))
TG_HOOK(void tegula_simulator_load_box(unsigned /*to*/, const BoxPlace* /*box*/, unsigned /*signal*/))
TG_HOOK(void tegula_simulator_multicast_box(unsigned /*to*/, const BoxPlace* /*box*/, unsigned /*signal*/))
TG_HOOK(void tegula_simulator_arrive_in_member(int /*rank*/, unsigned /*signal*/))
TG_HOOK(void tegula_simulator_store_box(const BoxPlace* /*box*/, unsigned /*from*/, bool /*add*/))
TG_HOOK(void tegula_simulator_wait_for_boxes(int /*left*/, bool /*written*/))

template <bool WRITE>
char* shared_pointer(unsigned address) {
  return tegula_simulator_access(address, WRITE);
}

template <int BYTES>
unsigned aligned_scratch() {
  scratch<char, BYTES>();
  return 0;
}

/// Here every buffer is handed on as soon as it is given back.
template <int BYTES, int GROUP, int GROUP_UNITS>
struct SharedBuffer {
  static constexpr bool kCommon = true;
  unsigned address = 0;
  bool held = false;

  SharedBuffer() { take(); }
  SharedBuffer(const SharedBuffer&) = delete;
  explicit SharedBuffer(Unowned /*tag*/) {}
  ~SharedBuffer() { give_back(); }

  void take_over(SharedBuffer& other) {
    address = other.address;
    held = other.held;
    other.held = false;
  }
  void take() {
    address = tegula_simulator_take_buffer(BYTES);
    held = true;
  }
  void give_back() {
    if (held) tegula_simulator_give_back(address);
    held = false;
  }
};

template <int BYTES, int KEY>
unsigned lasting_buffer() {
  return tegula_simulator_lasting_buffer(BYTES, KEY);
}

inline int warp_number() { return thread() >> kWarpBits; }

template <int RING, int WORD>
unsigned ring_word() {
  return tegula_simulator_ring(RING)[WORD];
}
template <int RING, int WORD>
void set_ring_word(unsigned word) {
  tegula_simulator_ring(RING)[WORD] = word;
}

template <int BYTES>
void copy_async(unsigned to, const void* from, bool live) {
  tegula_simulator_copy(to, live ? from : nullptr, BYTES);
}
inline void commit_copies() { tegula_simulator_commit_copies(); }
template <int LEFT>
void wait_for_copies() {
  tegula_simulator_wait_for_copies(LEFT);
}

inline void publish_shared() { tegula_simulator_publish(); }
inline void order_bulk_accesses() {}

inline bool elected() {
  warp_barrier();
  return (thread() & 31) == 0;
}

inline void open_signal(unsigned signal, int arrivals) { tegula_simulator_open_signal(signal, arrivals); }
inline void close_signal(unsigned signal) { tegula_simulator_close_signal(signal); }
inline void arrive_if(bool live, unsigned signal) {
  if (live) tegula_simulator_arrive(signal, 0);
}
inline void arrive_after_copies(unsigned signal) { tegula_simulator_arrive_after_copies(signal); }
inline void program_fence() { tegula_simulator_fence(); }
inline void arrive_expecting(unsigned signal, int bytes) { tegula_simulator_arrive(signal, bytes); }
inline void wait_for_phase(unsigned signal, unsigned parity) { tegula_simulator_wait_for_phase(signal, parity); }

inline void load_box(unsigned to, const BoxPlace& box, unsigned signal) { tegula_simulator_load_box(to, &box, signal); }
inline void load_box(unsigned to, const BoxPlace& box, unsigned signal, CachePolicy /*policy*/) {
  load_box(to, box, signal);
}
inline void multicast_box(unsigned to, const BoxPlace& box, unsigned signal) {
  tegula_simulator_multicast_box(to, &box, signal);
}
inline void arrive_in_member_if(bool live, int rank, unsigned signal) {
  if (live) tegula_simulator_arrive_in_member(rank, signal);
}
template <bool ADD>
void store_box(const BoxPlace& box, unsigned from) {
  tegula_simulator_store_box(&box, from, ADD);
}
template <int LEFT>
void wait_for_box_reads() {
  tegula_simulator_wait_for_boxes(LEFT, false);
}
inline void wait_for_box_writes() { tegula_simulator_wait_for_boxes(0, true); }

}  // namespace tegula::detail
