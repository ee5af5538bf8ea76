// names: ravel interleave reshape flip slice at concat shift join split gather
// Changes of shape that move lanes. Those that rename, drop or add index bits, or move lanes within a thread, stay in
// registers; the rest are one gather through shared memory.
#pragma once

#include "../axes.hpp"

namespace tegula {
namespace detail {

/// The tile's lanes by index, where every thread can read them until the arena's next use.
template <class T, class S, Layout L>
const T* staged(const Held<T, S, L>& tile) {
  if constexpr (TG_CPU) {
    return tile.reg;
  } else if constexpr (StaysPut<T>) {
    return TG_GPU ? Missing<const T*>::value() : scratch<T, 1 << S::kBits>();
  } else {
    constexpr int kRegisters = Held<T, S, L>::kRegisters;
    constexpr int kWidth = lesser(~kRegisters & (kRegisters + 1), lanes_at_once<T>());
    TG_MARK("convert shared");
    T* const image = scratch<T, 1 << S::kBits>();
    T* const mine = image + first_index<L>(thread());
    barrier();
    if (is_owner<L>()) {
      TG_UNROLL
      for (int r = 0; r < tile.kCount; r += kWidth) {
        Vector<T, kWidth> part;
        TG_UNROLL
        for (int i = 0; i < kWidth; ++i) part.lane[i] = tile.reg[r + i];
        *reinterpret_cast<Vector<T, kWidth>*>(mine + deposit<kRegisters>(r)) = part;
      }
    }
    barrier();
    return image;
  }
}

/// The tile whose lane `index`, in register r, is lane(index, r).
template <class T, class S, Layout L = Home<S>::kLayout, class F>
Held<T, S, L> tabulated(const F& lane) {
  Held<T, S, L> to;
  const int first = first_index<L>(thread());
  TG_UNROLL
  for (int r = 0; r < to.kCount; ++r) to.reg[r] = lane(first | deposit<Held<T, S, L>::kRegisters>(r), r);
  return to;
}

/// Lane `index` of the result is lane source(index, r) of x. Padding may ask for any lane.
template <class To, Layout L = Home<To>::kLayout, class X, class F>
auto rearranged(const X& x, const F& source) {
  using T = ElementOf<X>;
  const auto& tile = held_as<T>(x);
  const T* const image = staged(tile);
  return tabulated<T, To, L>(
      [&](int index, int r) { return image[source(index, r) & ((1 << X::Extents::kBits) - 1)]; });
}

/// The index in From of To's lane `index`, with its coordinate along BACK changed to `moved`. They differ along BACK
/// alone.
template <class From, class To, int BACK>
int with_coordinate(int index, int moved) {
  constexpr int kShift = From::shift(BACK), kAbove = From::shift(BACK + 1), kAboveInTo = To::shift(BACK + 1);
  constexpr int kMask = From::mask(BACK);
  return index >> kAboveInTo << kAbove | (int(unsigned(moved) << kShift) & kMask) | (index & ((1 << kShift) - 1));
}

/// Along axis BACK, lane c of the result is lane source(c) of x.
template <class To, int BACK, bool FLIPS = false, class X, class F>
auto slid(const X& x, const F& source) {
  using S = ShapeOf<X>;
  constexpr Layout kFrom = layout_of<X>();
  const auto from = [&](int index, int /*register*/) {
    return with_coordinate<S, To, BACK>(index, source(coordinate<To, BACK>(index)));
  };
  if constexpr (!TG_CPU && !StaysPut<ElementOf<X>> && slides_in_place(S::dims(), kFrom, BACK, FLIPS)) {
    constexpr int kThreadsOnAxis = threads_on(kFrom, S::mask(BACK));
    const auto& tile = held_as<ElementOf<X>>(x);
    Held<ElementOf<X>, To, slid_layout(kFrom, S::dims(), To::dims(), BACK)> to;
    if constexpr (kThreadsOnAxis != 0) TG_MARK("convert shuffles");
    TG_UNROLL
    for (int r = 0; r < to.kCount; ++r) {
      to.reg[r] = tile.reg[extract<register_bits(S::kBits, kFrom)>(from(deposit<decltype(to)::kRegisters>(r), r))];
      if constexpr (kThreadsOnAxis != 0) to.reg[r] = shuffled(to.reg[r], thread() ^ kThreadsOnAxis);
    }
    return to;
  } else {
    return rearranged<To>(x, from);
  }
}

/// A tile, held so that the index bits BITS can be picked.
template <int BITS, class X>
decltype(auto) for_picking(const X& x) {
  constexpr Layout kLayout = layout_for_picking(ShapeOf<X>::kBits, layout_of<X>(), BITS);
  if constexpr (kLayout == layout_of<X>()) {
    return held_as<ElementOf<X>>(x);
  } else {
    return Held<ElementOf<X>, ShapeOf<X>, kLayout>(x);
  }
}

/// The lanes whose index bits BITS are VALUE.
template <class To, int BITS, int VALUE, class T, class S, Layout L>
auto picked(const Held<T, S, L>& tile) {
  constexpr int kRegisters = Held<T, S, L>::kRegisters;
  Held<T, To, without(L, BITS)> to;
  TG_UNROLL
  for (int r = 0; r < to.kCount; ++r) to.reg[r] = tile.reg[extract<kRegisters>(deposit<kRegisters & ~BITS>(r) | VALUE)];
  share_registers<threads_on(L, BITS), holder_of<L>(VALUE)>(to.reg);
  return relabel<To, without(L, BITS)>(to);
}

/// Two tiles as one, with a new index bit at BIT that tells them apart.
template <class To, int BIT, class A, class B>
auto paired(const A& a, const B& b) {
  using S = JointShape<A, B>;
  using T = decltype(Where{}(true, some<ElementOf<A>>(), some<ElementOf<B>>()));
  constexpr Layout kLayout = joint_layout<S, A, B>();
  constexpr int kBelow = 1 << count_bits(register_bits(S::kBits, kLayout) & ((1 << BIT) - 1));
  const auto& first = view_of<S, kLayout>(a);
  const auto& second = view_of<S, kLayout>(b);
  Held<T, To, with_registers(kLayout, BIT, 1)> to;
  TG_UNROLL
  for (int r = 0; r < to.kCount / 2; ++r) {
    to.reg[r + r / kBelow * kBelow] = T(first(r));
    to.reg[r + r / kBelow * kBelow + kBelow] = T(second(r));
  }
  return to;
}

constexpr bool differ_only_along(Dims a, Dims b, int back) {
  return a.rank == b.rank && broadcasts_to(a.with(back, 1), b) && broadcasts_to(b.with(back, 1), a);
}

}  // namespace detail

/// The same lanes in row-major order.
template <int... EXTENTS, class X>
auto reshape(const X& x) {
  using namespace detail;
  using From = ShapeOf<X>;
  using To = Shape<EXTENTS...>;
  static_assert(int(From::kLanes) == int(To::kLanes), "reshape must keep the number of elements");
  if constexpr (is_dense(From::dims()) && is_dense(To::dims())) {
    return relabel<To, layout_of<X>()>(held_as<ElementOf<X>>(x));
  } else {
    return rearranged<To>(x, [](int index, int) { return index_of<From>(position_of<To>(index)); });
  }
}

template <class X>
auto ravel(const X& x) {
  return reshape<detail::ShapeOf<X>::kLanes>(x);
}

template <int AXIS = 0, class X>
auto flip(const X& x) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue, kLast = S::extent(kBack) - 1;
  return slid<S, kBack, true>(x, [](int c) { return kLast - c; });
}

/// Coordinates [LO, HI) of an axis.
template <int AXIS, int LO, int HI, class X>
auto slice(const X& x) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue, kPadded = 1 << log2_ceil(HI - LO), kShift = S::shift(kBack);
  static_assert(0 <= LO && LO < HI && HI <= S::extent(kBack), "a slice needs 0 <= LO < HI <= the axis's extent");
  using To = TG_SHAPE_OF(S::dims().with(kBack, HI - LO));
  if constexpr (LO % kPadded == 0) {
    constexpr int kBits = S::mask(kBack) & ~((kPadded - 1) << kShift);
    return picked<To, kBits, LO << kShift>(for_picking<kBits>(x));
  } else {
    return slid<To, kBack>(x, [](int c) { return c + LO; });
  }
}

/// Coordinate I of an axis, which the result lacks.
template <int AXIS, int I, class X>
auto at(const X& x) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue;
  static_assert(0 <= I && I < S::extent(kBack), "at needs 0 <= I < the axis's extent");
  return picked<TG_SHAPE_OF(S::dims().without(kBack)), S::mask(kBack), I << S::shift(kBack)>(
      for_picking<S::mask(kBack)>(x));
}

template <int AXIS = 0, class A, class B>
auto concat(const A& a, const B& b) {
  using namespace detail;
  using First = ShapeOf<A>;
  using Second = ShapeOf<B>;
  constexpr int kBack = Back<First, AXIS>::kValue, kSeam = First::extent(kBack);
  static_assert(differ_only_along(First::dims(), Second::dims(), kBack), "concat needs equal extents on other axes");
  using To = TG_SHAPE_OF(First::dims().with(kBack, kSeam + Second::extent(kBack)));
  if constexpr (Same<First, Second> && (kSeam & (kSeam - 1)) == 0) {
    return paired<To, First::shift(kBack + 1)>(a, b);
  } else {
    const auto head = slid<To, kBack>(a, [](int c) { return c; });
    const auto tail = slid<To, kBack>(b, [](int c) { return c - kSeam; });
    const auto in_head = [](int index, int) { return coordinate<To, kBack>(index) < kSeam; };
    return where(tabulated<bool, To, decltype(head)::kLayout>(in_head), head, tail);
  }
}

/// out[i] = x[i - BY] along an axis, and `fill` where there is no such lane.
template <int AXIS, int BY, class X, class F = int>
auto shift(const X& x, const F& fill = 0) {
  using namespace detail;
  using S = ShapeOf<X>;
  constexpr int kBack = Back<S, AXIS>::kValue;
  constexpr unsigned kExtent = S::extent(kBack);
  const auto moved = slid<S, kBack>(x, [](int c) { return c - BY; });
  const auto has_source = [](int index, int) { return unsigned(coordinate<S, kBack>(index) - BY) < kExtent; };
  return where(tabulated<bool, S, decltype(moved)::kLayout>(has_source), moved, cast<ElementOf<X>>(fill));
}

/// a and b along a new last axis of extent 2.
template <class A, class B>
auto join(const A& a, const B& b) {
  using namespace detail;
  using S = JointShape<A, B>;
  static_assert(S::kRank < 4, "a tile has at most 4 axes");
  return paired<typename MakeShape<S::kRank + 1, S::extent(2), S::extent(1), S::extent(0), 2>::Type, 0>(a, b);
}

/// a[0], b[0], a[1], ... along the last axis.
template <class A, class B>
auto interleave(const A& a, const B& b) {
  using namespace detail;
  using S = JointShape<A, B>;
  static_assert(S::kRank > 0, "interleave needs a tile: use join for two plain numbers");
  return paired<TG_SHAPE_OF(S::dims().with(0, 2 * S::extent(0))), 0>(a, b);
}

/// The inverse of join: auto [a, b] = split(t).
template <class X>
auto split(const X& x) {
  static_assert(detail::ShapeOf<X>::extent(0) == 2, "split needs a last axis of extent 2");
  const auto& tile = detail::for_picking<1>(x);
  const auto first = at<-1, 0>(tile);
  return tuple(first, at<-1, 1>(tile));
}

/// NumPy's take_along_axis: the lanes of x that `index` names along an axis; the other axes broadcast. An index out of
/// range gives an unspecified lane. From a tile of one axis, an index of any shape may pick, a plain number too.
template <int AXIS = 0, class X, class I>
auto gather(const X& x, const I& index TG_CALLER) {
  using namespace detail;
  using S = ShapeOf<X>;
  using Wanted = ShapeOf<I>;
  constexpr int kBack = Back<S, AXIS>::kValue;
  static_assert(Integer<ElementOf<I>>, "gather needs integer indices");
  static_assert(S::kRank == 1 || int(S::kRank) == int(Wanted::kRank), "gather needs indices of the tile's rank");
  TG_IF_CHECKED(check_lane_numbers(index, S::extent(kBack), site);)
  if constexpr (S::kRank == 1) {
    const auto& which = view_of<Wanted, layout_of<I>()>(index);
    return relabel<Wanted, layout_of<I>()>(
        rearranged<Wanted, layout_of<I>()>(x, [&](int, int r) { return int(which(r)); }));
  } else {
    using To = typename Joined<TG_SHAPE_OF(S::dims().with(kBack, 1)), Wanted>::Type;
    using Whole = TG_SHAPE_OF(To::dims().with(kBack, S::extent(kBack)));
    constexpr int kOwn = ((1 << Whole::kBits) - 1) & ~repeated_bits(S::dims(), Whole::dims());
    constexpr Layout kLayout = joint_layout<To, I>();
    const auto& which = view_of<To, kLayout>(index);
    return rearranged<To, kLayout>(
        x, [&](int lane, int r) { return extract<kOwn>(with_coordinate<Whole, To, kBack>(lane, int(which(r)))); });
  }
}

}  // namespace tegula
