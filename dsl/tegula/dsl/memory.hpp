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

template <class X, class P>
concept FitsAddresses =
    !AnyTile<X> || Same<ShapeOf<X>, ShapeOf<P>> || broadcasts_to(ShapeOf<X>::dims(), ShapeOf<P>::dims());

/// A plain pointer as a tile of one address.
template <class T>
Affine<T*, Shape<1>, kNoAxis> single_address(T* p) {
  return {p, {}};
}

template <unsigned HINTS, class P>
constexpr Layout load_layout() {
  if constexpr (InRegisters<P>) {
    return P::kLayout;
  } else if constexpr ((HINTS & for_dot) != 0) {
    return left_operand_layout(P::Extents::kBits - P::Extents::shift(1), P::Extents::shift(1));
  } else if constexpr ((HINTS & by_warp) != 0) {
    return layout_by_warp(P::Extents::kBits);
  } else {
    return layout_along(P::Extents::dims(), fastest_axis<P>());
  }
}

/// A value is stored from where it lies, unless that would scatter a warp's accesses.
template <class P, class V>
constexpr Layout store_layout() {
  const Dims dims = P::Extents::dims();
  const Layout own = joint_layout<typename P::Extents, P, V>();
  // An accumulator's four threads hold only 16 bytes of a row of narrow numbers: half a memory sector.
  constexpr Layout kPairs = place_run(0, 2, 1, 3), kEights = place_run(0, 2, 3, 5);
  if (!TG_CPU && AnyAffine<P> && sizeof(Pointee<ElementOf<P>>) <= 2 && fastest_axis<P>() == 0 &&
      dims.extent[0] % 32 == 0 && (own & 4095) == kPairs && threads_on(own, 8 | 16 | 1) == 0) {
    return own ^ kPairs ^ kEights;
  }
  return InRegisters<P> || is_coalesced(dims, own, fastest_axis<P>()) ? own : layout_along(dims, fastest_axis<P>());
}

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
  static_assert(Integer<T> || Floating<T> || Address<T> || __is_enum(T), "load reads numbers: load each member");
  TG_IF_CHECKED(check_access(Use::kLoad, p, mask, site); check_conversion(p, fill, !mask, site);)
  if constexpr (!AnyTile<P>) {
    // Another program may be writing, so one thread reads for all.
    auto lane =
        load<HINTS>(single_address(p), bool(mask) && (!Writable<P> || thread() == 0), fill TG_IF_CHECKED(, Site{}));
    if constexpr (Writable<P>) share_registers<kThreads - 1, 0>(lane.reg);
    return lane.reg[0];
#if TG_GPU
  } else if constexpr (PlainRun<P, M, HINTS> && !AnyTile<F>) {
    Plain<T, typename P::Extents> lanes{};
    if constexpr (!Same<F, Absent>) {
      const T value(fill);
      TG_UNROLL
      for (T& lane : lanes.reg) lane = value;
    }
    access_run<false>(lanes, p.base, p.odd, mask);
    return lanes;
#endif
  } else {
    constexpr Layout kLayout = load_layout<HINTS, P>();
#if TG_CPU
    return load_rows<T, kLayout>(p, mask, fill);
#else
    using S = typename P::Extents;
    Held<T, S, kLayout> lanes{};
    if constexpr (!Same<F, Absent>) assign_registers(lanes.reg, view_of<S, kLayout>(fill));
    if constexpr (AnyAffine<P> && S::kRank == 2) {
      // The type cannot tell which run-time stride is 1, so a column-major array is read along its columns.
      if constexpr (P::kUnit == kNoAxis && S::extent(0) > 1 && S::extent(1) > 1) {
        if (p.stride[0] != 1 && p.stride[1] == 1) {
          Held<T, S, layout_along(S::dims(), 1)> across{};
          if constexpr (!Same<F, Absent>) assign_registers(across.reg, view_of<S, decltype(across)::kLayout>(fill));
          access_lanes<false, HINTS, 1>(across, p, mask);
          lanes = across;
          return lanes;
        }
      }
    }
    access_lanes<false, HINTS, fastest_axis<P>()>(lanes, p, mask);
    return lanes;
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
  static_assert(Integer<T> || Floating<T> || Address<T> || __is_enum(T), "store writes numbers: store each member");
  TG_IF_CHECKED(check_access(Use::kStore, p, mask, site); check_conversion(p, value, mask, site);)
  if constexpr (!AnyTile<P>) {
    store<HINTS>(single_address(p), value, mask TG_IF_CHECKED(, Site{}));
#if TG_GPU
  } else if constexpr (PlainRun<P, M, HINTS> && Same<V, Plain<ElementOf<V>, ShapeOf<P>>>) {
    Plain<T, typename P::Extents> lanes;
    if constexpr (Same<T, ElementOf<V>>) {
      lanes = value;
    } else {
      assign_registers(lanes.reg, value);
    }
    access_run<true>(lanes, p.base, p.odd, mask);
#endif
  } else {
    constexpr Layout kLayout = store_layout<P, V>();
#if TG_CPU
    store_rows<HINTS, T, kLayout>(p, value, mask);
#else
    using S = typename P::Extents;
    if constexpr (HeldWhole<V, S>) {
      Held<T, S, kLayout> lanes(value);
      access_lanes<true, HINTS, fastest_axis<P>()>(lanes, p, mask);
    } else {
      Held<T, S, kLayout> lanes;
      assign_registers(lanes.reg, view_of<S, kLayout>(value));
      access_lanes<true, HINTS, fastest_axis<P>()>(lanes, p, mask);
    }
#endif
  }
}

/// `x`, which the caller promises is a multiple of N. An offset read from memory then allows wide accesses with no
/// test.
template <int N, detail::Integer T>
T multiple_of(T x TG_CALLER) {
  static_assert(N > 0, "multiple_of needs a positive constant");
  TG_IF_CHECKED(detail::check_multiple(x, N, site);)
  return x & -T(N & -N);
}

}  // namespace tegula
