// Indices, addresses and masks that stay symbolic: no registers and no layout until something consumes them. This is
// how `load` knows, at compile time, that its addresses are adjacent and its mask is a range.
#pragma once

#include "functions.hpp"
#include "tile.hpp"

#define TG_SYMBOLIC_MISUSES(Name)                                                                    \
  TG_TILE_MISUSES                                                                                    \
  TG_IF_CHECKED(TG_LOCATED_OPERATORS(Name))                                                          \
  template <class Other>                                                                             \
  Name& operator=(const Other&) {                                                                    \
    static_assert(Impossible<Other>,                                                                 \
                  "an index, address or mask expression cannot be reassigned: declare the variable " \
                  "as Tile<T, EXTENTS...> rather than auto");                                        \
    return *this;                                                                                    \
  }

#define TG_ODD_BITS(pointer_or_integer) (int((int64_t)(pointer_or_integer)) & 15)

namespace tegula {
namespace detail {

TG_CONSTANT(int, kNoLimit, 1 << 30);

#if TG_GPU && TG_PRODUCTS
// The optimiser would keep an address for each row across a loop: beside an accumulator, enough registers to halve the
// occupancy. So the rows are counted from a first address that it cannot see into.
template <bool HIDDEN, class T>
T hidden_if(T address) {
  if constexpr (HIDDEN) asm("" : "+l"(address));
  return address;
}
#define TG_FIRST_ADDRESS(x) hidden_if<(Address<T> && S::extent(0) > 1 && S::extent(1) > 1)>(x)
#else
#define TG_FIRST_ADDRESS(x) (x)
#endif

/// base + the sum of stride * coordinate, for an integer or a pointer. The stride along UNIT is known to be 1, and
/// that of an axis of extent 1 is 0. An `int` is carried in 64 bits, so that an offset made of it does not overflow.
template <class T, class S, int UNIT>
struct Affine {
  using Element = T;
  using Extents = S;
  TG_CONSTANT(int, kUnit, UNIT);
  static_assert(S::kRank >= 0);  // makes S check its extents
  Either<Same<T, int>, int64_t, T> base;
  int64_t stride[4];
  // Zero only if each term of `base` is a multiple of 16. The optimiser folds this one term at a time, whereas it looks
  // only a few steps into `base` itself.
  int odd = 1;
  TG_IF_CHECKED(Origin<T> origin = {};)

  template <class To>
  int64_t offset(int index) const {
    int64_t sum = 0;
    if constexpr (S::extent(0) > 1) sum += coordinate<To, 0>(index) * (UNIT == 0 ? 1 : stride[0]);
    if constexpr (S::extent(1) > 1) sum += coordinate<To, 1>(index) * stride[1];
    if constexpr (S::extent(2) > 1) sum += coordinate<To, 2>(index) * stride[2];
    if constexpr (S::extent(3) > 1) sum += coordinate<To, 3>(index) * stride[3];
    return sum;
  }

  template <class To, Layout L>
  auto view() const {
    return [*this, mine = TG_FIRST_ADDRESS(base + offset<To>(first_index<L>(thread())))](int r) {
      return T(mine + offset<To>(deposit<register_bits(To::kBits, L)>(r)));
    };
  }

  TG_SYMBOLIC_MISUSES(Affine)
};

/// True, if `on`, where each coordinate is in [low, high). Without LOW every `low` is 0. The 64-bit comparison is made
/// once, and the lanes' take 32 bits.
template <class S, bool LOW>
struct Box {
  using Element = bool;
  using Extents = S;
  TG_CONSTANT(bool, kHasLow, LOW);
  bool on = true;
  int low[4] = {};
  int high[4] = {kNoLimit, kNoLimit, kNoLimit, kNoLimit};
  int cuts[4] = {};    // the limits before clamping, ORed: what the compiler knows of their low bits shows here
  bool uncut = false;  // the limits are known to leave out no lane; far cheaper to compute than they are

  template <class To, int BACK>
  bool holds(int first, int index) const {
    const int mine = coordinate<To, BACK>(first), step = coordinate<To, BACK>(index);
    return bool(int(step < high[BACK] - mine) & int(!LOW || step >= low[BACK] - mine));
  }

  template <class To, Layout L>
  auto view() const {
    return [*this, first = first_index<L>(thread())](int r) {
      [[maybe_unused]] const int index = deposit<register_bits(To::kBits, L)>(r);
      bool inside = on;
      if constexpr (S::extent(0) > 1) inside &= holds<To, 0>(first, index);
      if constexpr (S::extent(1) > 1) inside &= holds<To, 1>(first, index);
      if constexpr (S::extent(2) > 1) inside &= holds<To, 2>(first, index);
      if constexpr (S::extent(3) > 1) inside &= holds<To, 3>(first, index);
      return inside;
    };
  }

  TG_SYMBOLIC_MISUSES(Box)
};

template <class X>
concept AnyAffine = requires(X x) {
  x.stride;
};
template <class X>
concept AnyBox = requires(X x) {
  x.high;
};

/// `where` of two runs of addresses. Choosing between their starts leaves a lane's offset a constant.
template <class F, class B, class C>
concept EitherRun =
    Same<F, Where> && Same<B, C> && Address<typename B::Element> && B::kUnit == 0 && B::Extents::kRank == 1;

template <class R>
concept Steppable = Address<R> ||(Integer<R> && sizeof(R) >= 4);

/// F of up to three operands that have no layout to give it. It waits for its consumer's, so that a causal mask or an
/// offset made of indices is never converted.
template <class F, class R, class A, class B = Absent, class C = Absent>
struct Computed {
  using Element = R;
  using Extents = JointShape<A, B, C>;
  using Function = F;
  A a;
  B b = {};
  C c = {};
  int64_t added = 0;  // by +=, to integers and addresses
  TG_IF_CHECKED(Origin<R> origin = {};)

  template <class To, Layout L>
  auto view() const {
    if constexpr (!TG_CPU && Extents::kLanes < To::kLanes) {
      // A row or column is worked out once, and not for each lane that repeats it.
      constexpr Layout kOwn = without(L, repeated_bits(Extents::dims(), To::dims()));
      return tile_from<R, Extents, kOwn>(lanes<Extents, kOwn>()).template view<To, L>();
    } else {
      return lanes<To, L>();
    }
  }

  template <class To, Layout L>
  auto lanes() const {
    if constexpr (EitherRun<F, B, C> && Same<To, ShapeOf<B>>) {
      return [x = view_of<To, L>(a), y = view_of<To, L>(b), z = view_of<To, L>(c), step = added](int r) {
        return R(F{}(x(r), y(0), z(0)) + deposit<register_bits(To::kBits, L)>(r) + step);
      };
    } else {
      return lanes_from(view_of<To, L>(a), view_of<To, L>(b), view_of<To, L>(c), added);
    }
  }

  /// From the operands' views.
  template <class X, class Y, class Z>
  static auto lanes_from(const X& x, const Y& y, const Z& z, int64_t step) {
    return [=](int r) {
      R value;
      if constexpr (Same<B, Absent>) {
        value = F{}(x(r));
      } else if constexpr (Same<C, Absent>) {
        value = F{}(x(r), y(r));
      } else {
        value = F{}(x(r), y(r), z(r));
      }
      if constexpr (Address<R> && TG_PRODUCER) {
        // As integers, the terms that a loop does not change stay together, so a step costs each lane one sum.
        value = reinterpret_cast<R>(reinterpret_cast<int64_t>(value) + step * int64_t{sizeof *value});
      } else if constexpr (Steppable<R>) {
        value = R(value + step);
      }
      return value;
    };
  }

  TG_SYMBOLIC_MISUSES(Computed)
};

template <class X>
concept AnyComputed = requires {
  typename X::Function;
};

/// How many of base, base + 1, ... are under `bound`, or up to it if `inclusive` is 1.
inline int count_below(int64_t base, int64_t bound, int inclusive, int extent) {
  const uint64_t room = uint64_t(bound) - uint64_t(base);
  return bound < base ? 0 : room >= uint64_t(extent) ? int(kNoLimit) : int(room) + inclusive;
}

}  // namespace detail

/// LO, LO + 1, ..., HI - 1.
template <int LO, int HI>
detail::Affine<int, detail::Shape<HI - LO>, (HI - LO > 1 ? 0 : detail::kNoAxis)> arange() {
  return {LO, {HI - LO > 1 ? 1 : 0}, LO & 15};
}

}  // namespace tegula
