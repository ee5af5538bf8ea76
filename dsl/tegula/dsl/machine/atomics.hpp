// One thread's atomic accesses. ORDER is `relaxed`, `acquire`, `release` or `acq_rel`, and may have `across_system`.
#pragma once

#include "../hints.hpp"
#include "../machine.hpp"
#include "../numbers.hpp"

#if !TG_GPU && defined(TG_JIT)
extern "C" __attribute__((visibility("default"))) int sched_yield() noexcept;
#endif

namespace tegula::detail {

enum class Atomic { kAdd, kMin, kMax, kAnd, kOr, kXor, kExchange, kCompareExchange, kLoad, kStore };

#if TG_GPU

template <unsigned ORDER>
void memory_fence() {
  if constexpr ((ORDER & across_system) != 0) {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  }
}
inline void note_atomic(bool /*changed_memory*/) {}

#define TG_IN_SCOPE(head, tail, ...)                              \
  if constexpr ((ORDER & across_system) != 0) {                   \
    asm volatile(head ".sys.global" tail __VA_ARGS__ : "memory"); \
  } else {                                                        \
    asm volatile(head ".gpu.global" tail __VA_ARGS__ : "memory"); \
  }
#define TG_IN_ORDER(head, ...)                         \
  if constexpr ((ORDER & acq_rel) == 0) {              \
    TG_IN_SCOPE(head ".relaxed", __VA_ARGS__)          \
  } else if constexpr ((ORDER & acq_rel) == acquire) { \
    TG_IN_SCOPE(head ".acquire", __VA_ARGS__)          \
  } else if constexpr ((ORDER & acq_rel) == release) { \
    TG_IN_SCOPE(head ".release", __VA_ARGS__)          \
  } else {                                             \
    TG_IN_SCOPE(head ".acq_rel", __VA_ARGS__)          \
  }
#define TG_ATOM(name, type, reg) \
  TG_IN_ORDER("atom", "." name "." type " %0, [%1], %2;", : "=" reg(old) : "l"(at), reg(bits))
#define TG_ATOM_BY_SIZE(name, kind) \
  if constexpr (sizeof(T) == 4) {   \
    TG_ATOM(name, kind "32", "r")   \
  } else {                          \
    TG_ATOM(name, kind "64", "l")   \
  }

template <unsigned ORDER, class Bits>
Bits load_atomically(const void* at) {
  Either<sizeof(Bits) == 8, uint64_t, uint32_t> old;
  if constexpr (sizeof(Bits) == 1) {
    TG_IN_ORDER("ld", ".u8 %0, [%1];", : "=r"(old) : "l"(at))
  } else if constexpr (sizeof(Bits) == 2) {
    TG_IN_ORDER("ld", ".u16 %0, [%1];", : "=r"(old) : "l"(at))
  } else if constexpr (sizeof(Bits) == 4) {
    TG_IN_ORDER("ld", ".b32 %0, [%1];", : "=r"(old) : "l"(at))
  } else {
    TG_IN_ORDER("ld", ".b64 %0, [%1];", : "=l"(old) : "l"(at))
  }
  return Bits(old);
}

template <unsigned ORDER, class Bits>
void store_atomically(void* at, Bits bits) {
  if constexpr (sizeof(Bits) == 1) {
    TG_IN_ORDER("st", ".u8 [%0], %1;", : : "l"(at), "r"(unsigned(bits)))
  } else if constexpr (sizeof(Bits) == 2) {
    TG_IN_ORDER("st", ".b16 [%0], %1;", : : "l"(at), "h"(bits))
  } else if constexpr (sizeof(Bits) == 4) {
    TG_IN_ORDER("st", ".b32 [%0], %1;", : : "l"(at), "r"(bits))
  } else {
    TG_IN_ORDER("st", ".b64 [%0], %1;", : : "l"(at), "l"(bits))
  }
}

template <unsigned ORDER, class Bits>
Bits compare_exchange(void* at, Bits expected, Bits bits) {
  Bits old;
  if constexpr (sizeof(Bits) == 1) {  // through the two bytes that hold it
    const int shift = int(reinterpret_cast<uint64_t>(at) & 1) * 8;
    char* const pair = static_cast<char*>(at) - shift / 8;
    uint16_t seen = load_atomically<relaxed, uint16_t>(pair), guess;
    do {
      guess = uint16_t((seen & ~(0xff << shift)) | expected << shift);
      seen = compare_exchange<ORDER>(pair, guess, uint16_t(guess ^ (expected ^ bits) << shift));
      old = Bits(seen >> shift);
    } while (old == expected && seen != guess);
  } else if constexpr (sizeof(Bits) == 2) {
    TG_IN_ORDER("atom", ".cas.b16 %0, [%1], %2, %3;", : "=h"(old) : "l"(at), "h"(expected), "h"(bits))
  } else if constexpr (sizeof(Bits) == 4) {
    TG_IN_ORDER("atom", ".cas.b32 %0, [%1], %2, %3;", : "=r"(old) : "l"(at), "r"(expected), "r"(bits))
  } else {
    TG_IN_ORDER("atom", ".cas.b64 %0, [%1], %2, %3;", : "=l"(old) : "l"(at), "l"(expected), "l"(bits))
  }
  return old;
}

template <Atomic OP, class T>
concept NativeAtomic = (sizeof(T) >= 4 && (Integer<T> || OP == Atomic::kAdd || OP == Atomic::kExchange)) ||
                       (OP == Atomic::kAdd && (Same<T, f16> || (Same<T, bf16> && TG_ARCH >= 90)));

template <Atomic OP, unsigned ORDER, class T>
T native_atomic(T* at, T value) {
  const auto bits = __builtin_bit_cast(Unsigned<sizeof(T)>, value);
  Unsigned<sizeof(T)> old;
  if constexpr (OP == Atomic::kAdd && Same<T, f16>) {
    TG_ATOM("add.noftz", "f16", "h")
  } else if constexpr (OP == Atomic::kAdd && Same<T, bf16>) {
    TG_ATOM("add.noftz", "bf16", "h")
  } else if constexpr (OP == Atomic::kAdd && Floating<T>) {
    TG_ATOM_BY_SIZE("add", "f")
  } else if constexpr (OP == Atomic::kAdd) {
    TG_ATOM_BY_SIZE("add", "u")
  } else if constexpr (OP == Atomic::kMin && Signed<T>) {
    TG_ATOM_BY_SIZE("min", "s")
  } else if constexpr (OP == Atomic::kMin) {
    TG_ATOM_BY_SIZE("min", "u")
  } else if constexpr (OP == Atomic::kMax && Signed<T>) {
    TG_ATOM_BY_SIZE("max", "s")
  } else if constexpr (OP == Atomic::kMax) {
    TG_ATOM_BY_SIZE("max", "u")
  } else if constexpr (OP == Atomic::kAnd) {
    TG_ATOM_BY_SIZE("and", "b")
  } else if constexpr (OP == Atomic::kOr) {
    TG_ATOM_BY_SIZE("or", "b")
  } else if constexpr (OP == Atomic::kXor) {
    TG_ATOM_BY_SIZE("xor", "b")
  } else {
    TG_ATOM_BY_SIZE("exch", "b")
  }
  return __builtin_bit_cast(T, old);
}
#undef TG_ATOM_BY_SIZE
#undef TG_ATOM
#undef TG_IN_ORDER
#undef TG_IN_SCOPE

#else

template <unsigned ORDER>
void memory_fence() {
  __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

/// A program whose atomics keep changing nothing is waiting for another, which may need its core.
inline void note_atomic([[maybe_unused]] bool changed_memory) {
#ifdef TG_JIT
  static thread_local unsigned idle;
  if (!changed_memory && ++idle % 16 == 0) sched_yield();
#endif
}

template <unsigned ORDER, class Bits>
Bits load_atomically(const void* at) {
  return __atomic_load_n(static_cast<const Bits*>(at), __ATOMIC_ACQUIRE);
}
template <unsigned ORDER, class Bits>
void store_atomically(void* at, Bits bits) {
  if constexpr (ORDER != relaxed) finish_streaming();
  __atomic_store_n(static_cast<Bits*>(at), bits, __ATOMIC_RELEASE);
}
template <unsigned ORDER, class Bits>
Bits compare_exchange(void* at, Bits expected, Bits bits) {
  __atomic_compare_exchange_n(static_cast<Bits*>(at), &expected, bits, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return expected;
}

template <Atomic OP, class T>
concept NativeAtomic = OP == Atomic::kAdd&& Integer<T> && !Same<T, bool>;

template <Atomic OP, unsigned ORDER, class T>
T native_atomic(T* at, T value) {
  return __atomic_fetch_add(at, value, __ATOMIC_ACQ_REL);
}

#endif

}  // namespace tegula::detail
