// names: sum min max any all reduce
// Reductions, whole and by axis. The order of combining depends on the layout alone, so a launch repeats its bits.
#pragma once

#include "../operators.hpp"
#include "maths.hpp"

namespace tegula {

/// sum<AXIS, keep>(t) keeps the axis, with extent 1.
enum Keep { keep = 1 };

namespace detail {

TG_CONSTANT(int, kAllAxes, 1 << 20);

#if TG_CPU

/// f over `count` adjacent values, in independent chains that the compiler can vectorise.
template <int COUNT, class F, class T>
T fold_run(const F& f, const T* values) {
  constexpr int kChains = COUNT >= 1024  ? 64
                          : COUNT >= 128 ? 32
                          : COUNT >= 16  ? 8
                                         : 1,
                kWhole = COUNT / kChains * kChains;
  T chain[kChains];
  for (int c = 0; c < kChains; ++c) chain[c] = values[c];
  for (int at = kChains; at < kWhole; at += kChains) {
#pragma GCC unroll 1
    for (int c = 0; c < kChains; ++c) chain[c] = f(chain[c], values[at + c]);
  }
  for (int c = 0; c < COUNT - kWhole; ++c) chain[c] = f(chain[c], values[kWhole + c]);
  for (int half = kChains / 2; half > 0; half /= 2) {
    for (int c = 0; c < half; ++c) chain[c] = f(chain[c], chain[c + half]);
  }
  return chain[0];
}

/// Folds away the index bits BITS, which are one axis or all.
template <int BITS, class Result, class F, class T, class S, Layout L>
auto fold_bits(const F& f, const Held<T, S, L>& tile) {
  Held<T, Result, 0> to;
  if constexpr (to.kCount == 1) {
    constexpr int kRun = S::kPadded ? S::extent(0) : int(S::kLanes), kStep = 1 << log2_ceil(kRun);
    to.reg[0] = fold_run<kRun>(f, tile.reg);
    for (int row = kStep; row < tile.kCount; row += kStep) {
      if (is_real<S>(row)) to.reg[0] = f(to.reg[0], fold_run<kRun>(f, tile.reg + row));
    }
  } else if constexpr (BITS == 0) {
    assign_registers(to.reg, tile);
  } else {
    constexpr int kInner = BITS & -BITS, kSpan = BITS + kInner, kExtent = S::kLanes / Result::kLanes;
    for (int outer = 0; outer < tile.kCount / kSpan; ++outer) {
      const T* const from = tile.reg + outer * kSpan;
      T* const total = to.reg + outer * kInner;
      if constexpr (kInner == 1) {
        *total = fold_run<kExtent>(f, from);
      } else {
        for (int i = 0; i < kInner; ++i) total[i] = from[i];
        for (int k = 1; k < kExtent; ++k) {
          for (int i = 0; i < kInner; ++i) total[i] = f(total[i], from[k * kInner + i]);
        }
      }
    }
  }
  return relabel<Result, 0>(to);
}

#else

/// Combines the values of the warp's threads that differ in the bits THREADS. real(t) says whether thread t has one.
template <int THREADS, class F, class T, class Test>
T fold_threads(const F& f, T total, const Test& real) {
  const int me = thread() & 31;
  TG_UNROLL
  for (int bit = 1; bit < 32; bit *= 2) {
    if ((THREADS & bit) == 0) continue;
    const T other = shuffled(total, me ^ bit);
    total = real((me & -bit) | bit) ? T(f(total, other)) : (me & bit) != 0 ? other : total;
  }
  return total;
}

/// Folds away the index bits BITS: in registers, then across a warp, then across warps. Padding needs no identity: a
/// group of lanes has a real one exactly when its lowest index is real.
template <int BITS, class Result, class F, class T, class S, Layout L>
auto fold_bits(const F& f, const Held<T, S, L>& tile) {
  using To = Held<T, Result, without(L, BITS)>;
  constexpr int kRegisters = Held<T, S, L>::kRegisters, kFolded = kRegisters & BITS, kSteps = 1 << count_bits(kFolded);
  constexpr int kInRegisters = extract<kRegisters>(kFolded), kKept = (Held<T, S, L>::kCount - 1) & ~kInRegisters;
  constexpr int kAcross = threads_on(L, BITS), kWarps = kAcross & ~31, kParts = 1 << count_bits(kWarps);
  const auto real = []([[maybe_unused]] int thread, [[maybe_unused]] int index = 0) {
    if constexpr (S::kPadded) {
      return is_real<S>((first_index<L>(thread) & BITS) | index);
    } else {
      return true;
    }
  };
  const int me = thread();
  To to;
  TG_UNROLL
  for (int r = 0; r < To::kCount; ++r) {
    const T* const lane = tile.reg + (kKept != 0 ? deposit<kKept>(r) : 0);
    T total = lane[0];
    TG_UNROLL
    for (int k = 1; k < kSteps; ++k) {
      if constexpr (S::kPadded) {
        if (!real(me, deposit<kFolded>(k))) continue;
      }
      total = f(total, lane[deposit<kInRegisters>(k)]);
    }
    to.reg[r] = fold_threads<kAcross & 31>(f, total, [&](int lane_of_warp) { return real((me & ~31) | lane_of_warp); });
  }
  if constexpr (kWarps != 0) {
    T* const mine = scratch<T, (kParts << Result::kBits)>() + first_index<To::kLayout>(me) * kParts;
    constexpr int kSilent = copies_of(L) | (kAcross & 31);
    barrier();
    if ((me & kSilent) == 0) {
      TG_UNROLL
      for (int r = 0; r < To::kCount; ++r) mine[deposit<To::kRegisters>(r) * kParts + extract<kWarps>(me)] = to.reg[r];
    }
    barrier();
    if constexpr (Result::kBits == 0 && kParts > 8) {
      to.reg[0] = fold_threads<kParts - 1>(f, mine[me & (kParts - 1)], [&](int k) { return real(deposit<kWarps>(k)); });
    } else {
      TG_UNROLL
      for (int r = 0; r < To::kCount; ++r) {
        const T* const parts = mine + deposit<To::kRegisters>(r) * kParts;
        to.reg[r] = parts[0];
        TG_UNROLL
        for (int k = 1; k < kParts; ++k) {
          if (real(deposit<kWarps>(k))) to.reg[r] = f(to.reg[r], parts[k]);
        }
      }
    }
  }
  if constexpr (Result::kRank == 0) {
    return to.reg[0];
  } else {
    return to;
  }
}

/// fold_bits for all the lanes of a tile that fills every thread. It is the commonest, and compiles far sooner.
template <class F, class T, int COUNT>
T fold_everything(const F& f, const T (&reg)[COUNT]) {
  constexpr int kParts = kThreads >> kWarpBits;
  const int me = thread();
  T total = reg[0];
  TG_UNROLL
  for (int r = 1; r < COUNT; ++r) total = f(total, reg[r]);
  TG_UNROLL
  for (int bit = 1; bit < 32; bit *= 2) total = f(total, shuffled(total, me ^ bit));
  if constexpr (kParts > 1) {
    T* const parts = scratch<T, kParts>();
    barrier();
    if ((me & 31) == 0) parts[me >> kWarpBits] = total;
    barrier();
    total = parts[0];
    TG_UNROLL
    for (int k = 1; k < kParts; ++k) total = f(total, parts[k]);
  }
  return total;
}

#endif

/// The operands of a reduction or scan as one tile, of the type that f returns.
template <class F, class... X>
decltype(auto) accumulable(const X&... operands) {
  if constexpr (sizeof...(X) == 1) {
    return held_as<decltype(some<const F&>()(some<ElementOf<X>>()..., some<ElementOf<X>>()...))>(operands...);
  } else {
    using Given = tuple<ElementOf<X>...>;
    using T = decltype(some<const F&>()(some<Given>(), some<Given>()));
    static_assert(AnyTuple<T>, "with several tiles, the function takes two tuples and returns tuple(x, y)");
    return each_lane([](auto... lane) { return T(Given(lane...)); }, operands...);
  }
}

template <int AXIS, int KEEP, class F, class X>
auto fold(const F& f, const X& tile) {
  if constexpr (!AnyTile<X>) {
    static_assert(AXIS == kAllAxes, "a plain number has no axis");
    return tile;
#if TG_PRODUCER
  } else if constexpr (StaysPut<ElementOf<X>> && AXIS == kAllAxes) {
    return Missing<ElementOf<X>>::value();
#endif
#if TG_GPU
  } else if constexpr (AXIS == kAllAxes && Same<F, OneOrBoth> && !X::Extents::kPadded) {  // a barrier can do this one
    bool mine = false;
    TG_UNROLL
    for (const bool lane : tile.reg) mine |= lane;
    return __syncthreads_or(mine) != 0;
#endif
#if !TG_CPU && TG_THREADS <= 256
  } else if constexpr (AXIS == kAllAxes && X::kCount * kThreads == X::Extents::kLanes && copies_of(X::kLayout) == 0) {
    return fold_everything(f, tile.reg);
#endif
  } else if constexpr (AXIS == kAllAxes) {
    return fold_bits<(1 << X::Extents::kBits) - 1, Shape<>>(f, tile);
  } else {
    using S = typename X::Extents;
    constexpr int kBack = Back<S, AXIS>::kValue;
    using Result = TG_SHAPE_OF(KEEP != 0 ? S::dims().with(kBack, 1) : S::dims().without(kBack));
    if constexpr (StaysPut<ElementOf<X>>) {
      using Lanes = Held<ElementOf<X>, Result, without(X::kLayout, S::mask(kBack))>;
      return Missing<Either<Result::kRank == 0, ElementOf<X>, Lanes>>::value();
    } else {
      return fold_bits<S::mask(kBack), Result>(f, tile);
    }
  }
}

}  // namespace detail

/// Combines lanes with f, which is associative and commutative. With several tiles, f takes and returns tuples.
template <int AXIS = detail::kAllAxes, int KEEP = 0, class F, class... X>
auto reduce(const F& f, const X&... operands) {
  if constexpr ((detail::AnyTile<X> || ...) || sizeof...(X) > 1) {
    return detail::unzipped(detail::fold<AXIS, KEEP>(f, detail::accumulable<F>(operands...)));
  } else {
    return (operands, ...);
  }
}

#define TG_REDUCTION(name, Function, Type)                                                  \
  template <int AXIS = detail::kAllAxes, int KEEP = 0, class X>                             \
  auto name(const X& x) {                                                                   \
    using T = Type;                                                                         \
    if constexpr (!detail::AnyTile<X>) {                                                    \
      return detail::fold<AXIS, KEEP>(detail::Function{}, T(x));                            \
    } else if constexpr (detail::InRegisters<X> && detail::Same<T, detail::ElementOf<X>>) { \
      return detail::fold<AXIS, KEEP>(detail::Function{}, x);                               \
    } else {                                                                                \
      return detail::fold<AXIS, KEEP>(detail::Function{}, detail::held_as<T>(x));           \
    }                                                                                       \
  }
TG_AXIS_MISUSE(sum)
TG_REDUCTION(sum, Plus, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(min, Smaller, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(max, Larger, detail::Promoted<detail::ElementOf<X>>)
TG_REDUCTION(any, OneOrBoth, bool)
TG_REDUCTION(all, Both, bool)
#undef TG_REDUCTION

}  // namespace tegula
