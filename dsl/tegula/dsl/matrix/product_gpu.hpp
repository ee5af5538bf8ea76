// The matrix product on a GPU: the choice of instruction, and bringing the operands to where it reads them.
#pragma once

#include "by_groups.hpp"
#include "by_threads.hpp"
#include "by_warps.hpp"

namespace tegula::detail {

enum class Unit { kGroups, kWarps, kScalar };

constexpr Unit unit_for(Operand type, Dims sums) {
  if (type == Operand::kOther || sums.bits(1) < 4 || sums.bits(0) < 3) return Unit::kScalar;
  return TG_HOPPER && type != Operand::kF64 && kThreads >= 128 && sums.bits(1) >= 6 ? Unit::kGroups : Unit::kWarps;
}

template <class X>
concept NeedsFence = bool(X::Owner::kNeedsFence);

/// How one operand reaches the instruction. LEFT says which; DEPTH is the product's, rounded up to whole instructions.
template <class T, class X, bool LEFT, Unit UNIT, int DEPTH, Layout SUMS, int SUM_COLUMN_BITS>
struct Route {
  using S = ShapeOf<X>;
  TG_CONSTANT(int, kDepthAxis, LEFT ? 0 : 1);
  TG_CONSTANT(bool, kWhole, S::extent(kDepthAxis) == DEPTH);
  // The tensor cores transpose 16-bit operands only. Doubles are read by the threads, as is a transposed
  // left operand of floats.
  TG_CONSTANT(bool, kEitherWay, sizeof(T) == 2 || sizeof(T) == 8 || UNIT == Unit::kScalar);

  static constexpr bool is_ready() {
    if constexpr (InShared<X>) {
      return kWhole && Same<T, ElementOf<X>> &&
             (kEitherWay || bool(X::kTransposed) != LEFT || (LEFT && sizeof(T) == 4));
    } else if constexpr (InRegisters<X> && LEFT && sizeof(T) == 2 && UNIT != Unit::kScalar) {
      const Layout rows = without(SUMS, (1 << SUM_COLUMN_BITS) - 1);
      return kWhole && X::kLayout == (with_registers(rows, 0, S::shift(1)) | place_run(0, 2, 1, 3));
    }
    return false;
  }

  // Otherwise it is written to shared memory, with its threads' vectors along the stored rows if there is a choice.
  TG_CONSTANT(bool, kTransposed, kEitherWay ? target(layout_of<X>(), 0) >= S::shift(1) && S::extent(0) > 4 : !LEFT);
  using Padded = TG_SHAPE_OF(S::dims().with(kDepthAxis, DEPTH));
  using Stored = Either<kTransposed, Transposed<Padded>, Padded>;
  TG_CONSTANT(int, kBytes, is_ready() ? 0 : int(Panels<T, Stored>::kBytes));

  /// Reads the operand, which may itself use the arena.
  static decltype(auto) gather(const X& x) {
    if constexpr (is_ready() && !InRegisters<X>) {
      return x;
    } else if constexpr (kWhole) {
      return held_as<T>(x);
    } else {
      // Padding may hold a NaN, so both operands need zeros there.
      constexpr int kBits = S::dims().bits(kDepthAxis), kAdded = log2_ceil(DEPTH) - kBits;
      constexpr int kNew = ((1 << kAdded) - 1) << (S::shift(kDepthAxis) + kBits);
      constexpr Layout kLayout = with_registers(layout_of<X>(), S::shift(kDepthAxis) + kBits, kAdded);
      constexpr int kRegisters = register_bits(Padded::kBits, kLayout), kExtent = S::extent(kDepthAxis);
      const auto& given = held_as<T>(x);
      Held<T, Padded, kLayout> padded;
      TG_UNROLL
      for (int r = 0; r < padded.kCount; ++r) {
        const int index = deposit<kRegisters>(r);
        const bool real = coordinate<Padded, kDepthAxis>(first_index<kLayout>(thread()) | index) < kExtent;
        padded.reg[r] = real ? given.reg[extract<kRegisters & ~kNew>(index)] : T{};
      }
      return padded;
    }
  }

  template <class Gathered>
  static decltype(auto) place(const Gathered& tile, [[maybe_unused]] unsigned address) {
    if constexpr (is_ready()) {
      return tile;
    } else {
      if constexpr (kTransposed) {
        write_shared(address, trans(tile));
      } else {
        write_shared(address, tile);
      }
      return Shared<T, Stored, kTransposed>{address};
    }
  }
};

/// How a product is made. T is the type in which the operands meet.
template <class T, unsigned HINTS, class Sums, class A, class B>
struct Method {
  using S = typename Sums::Extents;
  static constexpr Unit unit() { return unit_for(KeptExact<T, HINTS> ? Operand::kOther : operand_of<T>(), S::dims()); }
  TG_CONSTANT(bool, kEightBitFloat, NarrowFloat<T> && sizeof(T) == 1);
  // On these types wgmma keeps only about 14 bits of a sum, so a long one is carried in float.
  TG_CONSTANT(bool, kCarriesSum, kEightBitFloat && !TG_FAST_MATH);
  TG_CONSTANT(int, kStep, unit() == Unit::kScalar ? 1 : Same<T, double> ? int{kDoublesDeep} : int(32 / sizeof(T)));
  TG_CONSTANT(int, kDepth, (ShapeOf<A>::extent(0) + kStep - 1) / kStep * kStep);
  using Left = Route<T, A, true, unit(), kDepth, Sums::kLayout, S::shift(1)>;
  using Right = Route<T, B, false, unit(), kDepth, Sums::kLayout, S::shift(1)>;
  TG_CONSTANT(int, kBytes, int(Left::kBytes) + int(Right::kBytes));
  /// The tensor cores need neither the threads nor the arena.
  TG_CONSTANT(bool, kRunsAlone, unit() == Unit::kGroups && kBytes == 0);

  TG_INLINED static void fence_operands() {
    if constexpr (unit() == Unit::kGroups && ((NeedsFence<A> && !InFragments<A>) || NeedsFence<B>)) publish_shared();
  }
  TG_INLINED static void free_operands() {
    if constexpr (requires { A::Owner::end_product(); }) A::Owner::end_product();
    if constexpr (requires { B::Owner::end_product(); }) B::Owner::end_product();
  }
};

/// Adds left x right to `sums` or, without ADD, sets them to it.
template <bool ADD, class T, unsigned HINTS, class Sums, class A, class B>
TG_INLINED void multiply(Sums& sums, const A& left, const B& right) {
  using How = Method<T, HINTS, Sums, A, B>;
  constexpr Unit kUnit = How::unit();
  if constexpr (How::kEightBitFloat && kUnit == Unit::kWarps && TG_ARCH < 89) {
    multiply<ADD, f16, HINTS>(sums, left, right);  // which holds every such number
  } else {
    constexpr int kDepth = How::kDepth, kBytes = How::kBytes;
    const auto& left_lanes = How::Left::gather(left);
    const auto& right_lanes = How::Right::gather(right);
    unsigned arena = 0;
    if constexpr (kBytes != 0) {
      TG_MARK("convert shared");
      arena = aligned_scratch<kBytes>();
      barrier();
    }
    const auto& a = How::Left::place(left_lanes, arena);
    const auto& b = How::Right::place(right_lanes, arena + How::Left::kBytes);
    if constexpr (kBytes != 0) {
      if constexpr (kUnit == Unit::kGroups) publish_shared();
      barrier();
    } else {
      How::fence_operands();
    }

    // A pipeline's source may use the arena too.
    const auto refill = [&] {
      if constexpr (kBytes == 0) b.use_idle_time();
    };
    if constexpr (!ADD && kUnit != Unit::kGroups) sums = 0;
    if constexpr (kUnit == Unit::kScalar) {
      if constexpr (!TG_HOPPER) refill();
      multiply_by_threads<kDepth>(sums, a, b);
    } else if constexpr (Same<T, double>) {
      multiply_doubles<kDepth>(sums, a, b, refill);
    } else if constexpr (kUnit == Unit::kWarps) {
      multiply_by_warps<kDepth>(sums, a, b, refill);
#if TG_HOPPER
    } else {
      const auto run = [&]<bool ALL>(Sums& onto) {
        ProductByGroups<kDepth, HINTS, Sums, decltype(pointee(&a)), decltype(pointee(&b))> product;
        product.template start<ALL>(onto, a, b);
        refill();
        product.template finish<0>(onto);
        product.keep_operand();
      };
      if constexpr (ADD && How::kCarriesSum) {
        Sums part;
        run.template operator()<false>(part);
        sums += part;
      } else {
        run.template operator()<ADD>(sums);
      }
#endif
    }
    How::free_operands();
  }
}

}  // namespace tegula::detail
