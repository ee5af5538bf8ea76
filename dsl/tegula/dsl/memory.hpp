// Masked loads and stores.
#pragma once

#include "addresses.hpp"
#if TG_CPU
#include "access_cpu.hpp"
#else
#include "access_gpu.hpp"
#endif
#if TG_CHECK
#include "check/access.hpp"
#endif

namespace tegula {
namespace detail {

/// A plain pointer as a tile of one address.
template <class T>
Affine<T*, Shape<1>, kNoAxis> single_address(T* p) {
  return {p, {}};
}

#if !TG_CPU

template <unsigned HINTS, class Plan, class P>
constexpr Layout load_layout() {
  if constexpr (InRegisters<P>) {
    return P::kLayout;
  } else if constexpr ((HINTS & for_dot) != 0) {
    return layouts().left_operand(P::Extents::kBits - P::Extents::shift(1), P::Extents::shift(1));
  } else if constexpr ((HINTS & by_warp) != 0) {
    return layouts().by_warp(P::Extents::kBits);
  } else {
    return Plan::kLayout;
  }
}

template <class Plan, class P>
constexpr Layout layout_to_access(Layout own) {
  if (InRegisters<P>) return own;
  return accessed_layout(layouts(), P::Extents::dims(), own, Plan::kBack, sizeof(Pointee<ElementOf<P>>), Plan::kWidth);
}

template <unsigned HINTS, class Plan, Layout L, class P, class M, class F>
auto load_lanes(const P& p, const M& mask, [[maybe_unused]] const F& fill) {
  Held<Pointee<ElementOf<P>>, ShapeOf<P>, L> lanes{};
  if constexpr (!Same<F, Absent>) assign_registers(lanes.reg, view_of<ShapeOf<P>, L>(fill));
  access_lanes<false, HINTS, Plan>(lanes, p, mask);
  return lanes;
}

template <unsigned HINTS, class Plan, class P, class M, class F>
auto load_tile(const P& p, const M& mask, const F& fill) {
  using S = ShapeOf<P>;
  constexpr Layout kHeld = load_layout<HINTS, Plan, P>();
  using Result = Held<Pointee<ElementOf<P>>, S, kHeld>;
  if constexpr (AnyAffine<P> && S::kRank == 2 && (Plan::kTests & kTestAxis) != 0) {
    // Nothing tells which run-time stride is 1, so a column-major array is read along its columns.
    if constexpr (P::kUnit == kNoAxis && S::extent(0) > 1 && S::extent(1) > 1) {
      constexpr Layouts kAcross{kThreadBits, log2_ceil(lesser(Plan::kWidth, TG_VECTOR)), TG_HOPPER};
      using Across = Access<kAcross.along(S::dims(), 1), 1, Plan::kWidth, kTestAlignment | kTestMask | kTestAdjacency>;
      if (p.stride[0] != 1 && p.stride[1] == 1)
        return Result(load_lanes<HINTS, Across, Across::kLayout>(p, mask, fill));
    }
  }
  constexpr Layout kAccessed = InRegisters<P> || (HINTS & by_warp) != 0 ? kHeld
                               : S::extent(Plan::kBack) == S::kLanes
                                   ? layouts().loaded_vector(S::kBits, kHeld, Plan::kWidth)
                                   : layout_to_access<Plan, P>(kHeld);
  return Result(load_lanes<HINTS, Plan, kAccessed>(p, mask, fill));
}

template <class T, class F>
Bytes<sizeof(T)> bits_of_fill([[maybe_unused]] const F& fill) {
  if constexpr (Same<F, Absent>) {
    return {};
  } else {
    return __builtin_bit_cast(Bytes<sizeof(T)>, T(fill));
  }
}

// matrix/ahead.hpp has it.
template <unsigned HINTS, class Lanes, class P, class M, class Fill>
TG_INLINED auto load_lanes_ahead(const P& p, const M& mask, const Fill& fill);

template <unsigned HINTS, class P>
using Loaded = Held<Pointee<ElementOf<P>>, ShapeOf<P>, load_layout<HINTS, AccessOf<HINTS, P>, P>()>;

template <unsigned HINTS, class P, class V, class M>
void store_tile(const P& p, const V& value, const M& mask) {
  using S = ShapeOf<P>;
  using Plan = AccessOf<HINTS, P>;
  constexpr bool kGiven = HeldWhole<V, S> || InRegisters<P>;
  constexpr Layout kAccessed = layout_to_access<Plan, P>(kGiven ? joint_layout<S, P, V>() : Layout(Plan::kLayout));
  using Lanes = Held<Pointee<ElementOf<P>>, S, kAccessed>;
  if constexpr (HeldWhole<V, S>) {
    Lanes lanes(value);
    access_lanes<true, HINTS, Plan>(lanes, p, mask);
  } else {
    Lanes lanes;
    assign_registers(lanes.reg, view_of<S, kAccessed>(value));
    access_lanes<true, HINTS, Plan>(lanes, p, mask);
  }
}

#endif

}  // namespace detail

/// The elements at `p`. A lane whose mask is false touches no memory, and is `fill`.
template <unsigned HINTS = 0, class P, class M = bool, class F = detail::Absent>
requires(!detail::AnyTensor<P>) TG_ACCESS_INLINED auto load(
    const P& p, const M& mask = true, [[maybe_unused]] const F& fill = {} TG_CALLER) {
  using namespace detail;
  static_assert(Address<ElementOf<P>>, "load needs addresses: a pointer plus an index, as in load(x + i)");
  static_assert(Mask<M>, "a mask is a condition, as in load(x + i, i < n)");
  static_assert(FitsAddresses<M, P> && FitsAddresses<F, P>, "the mask and the fill must broadcast to the addresses");
  using T = Pointee<ElementOf<P>>;
  static_assert(__is_trivially_copyable(T), "load reads numbers and plain structs");
#if TG_CHECK
  if constexpr (!AnyTile<P> && !Writable<P>) {
    if (is_in_map[thread()]) return PlainlyLoaded<T>(read_in_map(p, mask, fill, site));
  }
#endif
  TG_IF_CHECKED(check_access(Use::kLoad, p, mask, site); check_conversion(p, fill, !mask, site);)
#if TG_ROLES
  constexpr bool kMade = LoadAt<(HINTS >> kSiteShift)>::kMade;
  if constexpr (!AnyTile<P> && !kMade) {
    return Missing<PlainlyLoaded<T>>::value();
  } else if constexpr (!AnyTile<P> && !Writable<P> && !Record<T>) {
    return PlainlyLoaded<T>(__builtin_bit_cast(T, load_if(bool(mask), p, bits_of_fill<T>(fill))));
  } else if constexpr (AheadOf<HINTS, P>::kRing >= 0) {
    return load_lanes_ahead<HINTS, Loaded<HINTS, P>>(p, mask, fill);
  } else if constexpr (!kMade) {
    return Missing<Loaded<HINTS, P>>::value();
  } else
#endif
      if constexpr (!AnyTile<P>) {
    // Another program may be writing, so one thread reads for all.
    if constexpr (Writable<P>) TG_MARK("load_for_all");
    auto lane = load<HINTS & kOwnHints>(single_address(p), bool(mask) && (!Writable<P> || thread() == 0),
                                        fill TG_IF_CHECKED(, Site{}));
    if constexpr (Writable<P>) share_registers<kThreads - 1, 0>(lane.reg);
    return PlainlyLoaded<T>(lane.reg[0]);
#if TG_CPU
  } else {
    return load_rows<T, 0>(p, mask, fill);
#else
  } else if constexpr (PlainRun<P, M, HINTS> && !AnyTile<F>) {
    Plain<T, typename P::Extents> lanes{};
    if constexpr (!Same<F, Absent>) {
      const T value(fill);
      TG_UNROLL
      for (T& lane : lanes.reg) lane = value;
    }
    access_run<false>(lanes, p.base, p.odd, mask);
    return lanes;
  } else {
    return load_tile<HINTS, AccessOf<HINTS, P>>(p, mask, fill);
#endif
  }
}

/// Writes `value`, converted as by `cast`, wherever the mask is true.
template <unsigned HINTS = 0, class P, class V, class M = bool>
requires(!detail::AnyTensor<P>) TG_ACCESS_INLINED
    void store(const P& p, const V& value, const M& mask = true TG_CALLER) {
  using namespace detail;
  static_assert(Address<ElementOf<P>>, "store needs addresses first: store(out + i, value, mask)");
  static_assert(Mask<M>, "a mask is a condition, and comes last: store(out + i, value, i < n)");
  static_assert(Writable<P>, "store cannot write through a pointer to const");
  static_assert(FitsAddresses<V, P> && FitsAddresses<M, P>, "the value and the mask must broadcast to the addresses");
  using T = Pointee<ElementOf<P>>;
  static_assert(__is_trivially_copyable(T), "store writes numbers and plain structs");
  static_assert(!Record<T> || Complex<T> || Same<ElementOf<V>, T>,
                "these addresses are of whole structs: for one member, write store(member<&Struct::name>(p), value)");
  TG_IF_CHECKED(check_access(Use::kStore, p, mask, site); check_conversion(p, value, mask, site);)
  if constexpr (TG_PRODUCER) {
    return;
  } else if constexpr (!AnyTile<P>) {
    store<HINTS & kOwnHints>(single_address(p), value, mask TG_IF_CHECKED(, Site{}));
  } else if constexpr (Widens<V, T>) {
    store<HINTS>(p, exactly(value), mask TG_IF_CHECKED(, Site{}));
#if TG_CPU
  } else {
    store_rows<HINTS, T, 0>(p, value, mask);
#else
  } else if constexpr (PlainRun<P, M, HINTS> && Same<V, Plain<ElementOf<V>, ShapeOf<P>>>) {
    Plain<T, typename P::Extents> lanes(value);
    access_run<true>(lanes, p.base, p.odd, mask);
  } else {
    store_tile<HINTS>(p, value, mask);
#endif
  }
}

}  // namespace tegula
