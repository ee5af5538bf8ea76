// names: atomic_add atomic_min atomic_max atomic_and atomic_or atomic_xor atomic_xchg atomic_cas atomic_load atomic_store
// Atomics on a plain pointer or a tile of addresses. Each lane acts once, and the whole program gets the old values.
#pragma once

#include "../machine/atomics.hpp"
#include "../memory.hpp"
#include "maths.hpp"

namespace tegula {
namespace detail {

template <Atomic OP, class T>
T updated(T old, T value) {
  if constexpr (OP == Atomic::kAdd) {
    return T(old + value);
  } else if constexpr (OP == Atomic::kMin) {
    return T(Smaller{}(old, value));
  } else if constexpr (OP == Atomic::kMax) {
    return T(Larger{}(old, value));
  } else if constexpr (OP == Atomic::kAnd) {
    return T(old & value);
  } else if constexpr (OP == Atomic::kOr) {
    return T(old | value);
  } else if constexpr (OP == Atomic::kXor) {
    return T(old ^ value);
  } else {
    return value;
  }
}

template <Atomic OP, unsigned ORDER, class T>
T atomic_lane(const T* address, T value, T expected) {
  using Bits = Unsigned<sizeof(T)>;
  T* const at = const_cast<T*>(address);
  if constexpr (OP == Atomic::kLoad) {
    return __builtin_bit_cast(T, load_atomically<ORDER, Bits>(at));
  } else if constexpr (OP == Atomic::kStore) {
    store_atomically<ORDER>(at, __builtin_bit_cast(Bits, value));
    return value;
  } else if constexpr (OP == Atomic::kCompareExchange) {
    return __builtin_bit_cast(
        T, compare_exchange<ORDER>(at, __builtin_bit_cast(Bits, expected), __builtin_bit_cast(Bits, value)));
  } else if constexpr (NativeAtomic<OP, T>) {
    return native_atomic<OP, ORDER>(at, value);
  } else {
    for (Bits seen = load_atomically<relaxed, Bits>(at);;) {
      const T old = __builtin_bit_cast(T, seen);
      const Bits found = compare_exchange<ORDER>(at, seen, __builtin_bit_cast(Bits, updated<OP>(old, value)));
      if (found == seen) return old;
      seen = found;
    }
  }
}

template <Atomic OP, class T>
bool changes_memory(T old, T value, T expected) {
  using Bits = Unsigned<sizeof(T)>;
  const auto same = [old](T other) { return __builtin_bit_cast(Bits, old) == __builtin_bit_cast(Bits, other); };
  if constexpr (OP == Atomic::kLoad || OP == Atomic::kStore) {
    return OP == Atomic::kStore;
  } else {
    return !same(updated<OP>(old, value)) && (OP != Atomic::kCompareExchange || same(expected));
  }
}

constexpr unsigned order_of(Atomic op, unsigned hints) {
  const unsigned possible = op == Atomic::kLoad ? acquire : op == Atomic::kStore ? release : acq_rel;
  const unsigned asked = (hints & acq_rel) != 0 ? hints & acq_rel : (hints & relaxed) != 0 ? 0U : unsigned{acq_rel};
  return (asked & possible) != 0 ? asked & possible : unsigned{relaxed};
}

template <Atomic OP, unsigned HINTS, class P, class V, class E, class M>
auto atomic_lanes(const P& p, const V& value, const E& expected, const M& mask TG_CALLER) {
  static_assert(Address<ElementOf<P>>, "an atomic needs addresses first: atomic_add(counts + i, value, mask)");
  static_assert(Mask<M>, "a mask is a condition, and comes last: atomic_add(counts + i, value, i < n)");
  static_assert(Writable<P> || OP == Atomic::kLoad, "an atomic cannot write through a pointer to const");
  static_assert(FitsAddresses<V, P> && FitsAddresses<E, P> && FitsAddresses<M, P>,
                "the value and the mask must broadcast to the addresses");
  using T = Pointee<ElementOf<P>>;
  static_assert(Integer<T> || (Floating<T> && OP != Atomic::kAnd && OP != Atomic::kOr && OP != Atomic::kXor),
                "this atomic takes integers; add, min, max, xchg, cas, load and store take floats too");
  using S = ShapeOf<P>;
  constexpr Layout kLayout = joint_layout<S, P, V>();
  using Old = Held<T, S, kLayout>;
  constexpr bool kGivesOld = OP != Atomic::kStore && (HINTS & discard) == 0;
  if constexpr (TG_PRODUCER && kGivesOld) return relabel<S, kLayout>(Missing<Old>::value());
  if constexpr (TG_PRODUCER && !kGivesOld) return;
  // One access can carry the order itself. Several are cheaper between two fences.
  constexpr unsigned kOrder = order_of(OP, HINTS), kEach = Old::kCount == 1 ? kOrder : unsigned{relaxed};
#if TG_CHECK
  check_access(OP == Atomic::kLoad                               ? Use::kAtomicLoad
               : OP == Atomic::kStore || OP == Atomic::kExchange ? Use::kAtomicStore
                                                                 : Use::kAtomicUpdate,
               p, mask, site);
  check_conversion(p, value, mask, site);
  note_order(kOrder);
#endif
  const auto& address = view_of<S, kLayout>(p);
  const auto& given = view_of<S, kLayout>(value);
  const auto& hoped = view_of<S, kLayout>(expected);
  const auto& wanted = view_of<S, kLayout>(mask);
  const int first = first_index<kLayout>(thread());
  // The barrier also extends the order of one thread's access to those of the whole program.
  if constexpr ((HINTS & unordered) == 0) keep_order<T*>();
  if constexpr (kEach != kOrder && (kOrder & release) != 0) memory_fence<HINTS>();
  Old old{};
  bool changed = false;
  TG_UNROLL
  for (int r = 0; r < Old::kCount; ++r) {
    if (is_owner<kLayout>() && bool(wanted(r)) && is_real<S>(first | deposit<Old::kRegisters>(r))) {
      old.reg[r] = atomic_lane<OP, kEach | (TG_GPU ? HINTS & across_system : 0)>(address(r), T(given(r)), T(hoped(r)));
      if constexpr (!TG_GPU) changed |= changes_memory<OP>(old.reg[r], T(given(r)), T(hoped(r)));
    }
  }
  if constexpr (kEach != kOrder && (kOrder & acquire) != 0) memory_fence<HINTS>();
  if (thread() == 0) note_atomic(changed);
  if constexpr (kGivesOld) {
    share_registers<copies_of(kLayout), 0>(old.reg);
    return relabel<S, kLayout>(old);
  }
}

}  // namespace detail

// Each gives the old value, or 0 where the mask is false.
#define TG_ATOMIC(name, OP)                                                                               \
  template <unsigned HINTS = 0, class P, class V, class M = bool>                                         \
  requires(!detail::AnyTensor<P>) auto name(const P& p, const V& value, const M& mask = true TG_CALLER) { \
    return detail::atomic_lanes<detail::Atomic::OP, HINTS>(p, value, false, mask TG_IF_CHECKED(, site));  \
  }
TG_ATOMIC(atomic_add, kAdd)
TG_ATOMIC(atomic_min, kMin)
TG_ATOMIC(atomic_max, kMax)
TG_ATOMIC(atomic_and, kAnd)
TG_ATOMIC(atomic_or, kOr)
TG_ATOMIC(atomic_xor, kXor)
TG_ATOMIC(atomic_xchg, kExchange)
TG_ATOMIC(atomic_store, kStore)
#undef TG_ATOMIC

/// Writes `value` where memory holds the bits of `expected`.
template <unsigned HINTS = 0, class P, class E, class V, class M = bool>
auto atomic_cas(const P& p, const E& expected, const V& value, const M& mask = true TG_CALLER) {
  return detail::atomic_lanes<detail::Atomic::kCompareExchange, HINTS>(p, value, expected, mask TG_IF_CHECKED(, site));
}

template <unsigned HINTS = 0, class P, class M = bool>
auto atomic_load(const P& p, const M& mask = true TG_CALLER) {
  return detail::atomic_lanes<detail::Atomic::kLoad, HINTS>(p, false, false, mask TG_IF_CHECKED(, site));
}

}  // namespace tegula
