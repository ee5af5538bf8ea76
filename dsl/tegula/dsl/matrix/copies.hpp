// The threads' copies of a tile from global to shared memory.
#pragma once

#include "../memory.hpp"
#include "shared_tile.hpp"

namespace tegula::detail {

/// Eight threads to 128 bytes of a row, if there are rows enough: a thread's further vectors in that row then cost no
/// arithmetic.
constexpr Layout copy_layout(int bits, int column_bits, int vector_bits) {
  if (column_bits <= vector_bits + 3 || bits - column_bits < kThreadBits - 3)
    return place_run(0, 10, vector_bits, bits);
  return place_run(0, 3, vector_bits, bits) | place_run(3, 10, column_bits, bits);
}

/// Writes a tile that the threads have loaded. A producer signals by way of its asynchronous copies, which do not order
/// other writes. An ordinary arrival would, but synccheck refuses a signal that gets both kinds.
template <class Lanes>
void write_loaded(unsigned address, const Lanes& lanes) {
  write_shared(address, lanes);
  if constexpr (TG_PRODUCER) program_fence();
}

/// Asked before any conversion to a narrow float, which the optimiser cannot see through.
template <class Fill>
bool is_all_zeros([[maybe_unused]] const Fill& fill) {
  if constexpr (Same<Fill, Absent>) {
    return true;
  } else {
    return __builtin_bit_cast(Unsigned<sizeof fill>, fill) == 0;
  }
}

/// A view that takes a register's number at run time. It keeps only what the expression is made of.
template <class S, Layout L, class X>
auto rolled_view(const X& x) {
  if constexpr (AnyComputed<X>) {
    return X::lanes_from(rolled_view<S, L>(x.a), rolled_view<S, L>(x.b), rolled_view<S, L>(x.c), x.added);
  } else if constexpr (InRegisters<X> || InShared<X>) {
    constexpr int kRepeated = repeated_bits(ShapeOf<X>::dims(), S::dims()), kWide = register_bits(S::kBits, L);
    return [own = x.template view<ShapeOf<X>, without(L, kRepeated)>()](int r) {
      const int wanted = extract<extract<kWide>(kWide & ~kRepeated)>(r);
      auto lane = own.reg[0];
      TG_UNROLL
      for (int other = 1; other < own.kCount; ++other) lane = other == wanted ? own.reg[other] : lane;
      return lane;
    };
  } else {
    return view_of<S, L>(x);
  }
}

template <bool NEEDED, class X>
Either<NEEDED, const X&, Absent> given_if([[maybe_unused]] const X& x) {
  if constexpr (NEEDED) {
    return x;
  } else {
    return {};
  }
}

/// The rare way, which is a loop so that it takes few registers and little code.
template <class S, Layout L, class Addresses, class Wanted, class Lane>
void copy_singly(unsigned address, const Addresses& from, const Wanted& wanted, Lane filler) {
  constexpr int kRegisters = register_bits(S::kBits, L), kCount = 1 << count_bits(kRegisters),
                kBatch = lesser(kCount, 4);
  if (!is_owner<L>()) return;
  TG_ROLLED
  for (int start = 0; start < kCount; start += kBatch) {
    const auto index = [start](int i) { return first_index<L>(thread()) | deposit<kRegisters>(start + i); };
    Lane lanes[kBatch];
    TG_UNROLL
    for (int i = 0; i < kBatch; ++i)
      lanes[i] = load_if(bool(wanted(start + i)) && is_real<S>(index(i)), from(start + i), filler);
    TG_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (!is_real<S>(index(i))) continue;
      *reinterpret_cast<Lane*>(shared_pointer<true>(moved_by(address, Panels<Lane, S>::offset(index(i))))) = lanes[i];
    }
  }
  if constexpr (TG_PRODUCER) program_fence();
}

/// The addresses of a thread's vectors of WIDTH lanes, which must be asked for in order. Each row's is a step from the
/// row before, where the optimiser would multiply the stride anew. A producer has its products hoisted instead.
template <class S, Layout L, int WIDTH, class P, class View>
auto stepping_view(const P& p, const View& view) {
  if constexpr (AnyAffine<P> && !TG_PRODUCER) {
    return [&p, row = view(0)](int r) mutable {
      constexpr int kRegisters = register_bits(S::kBits, L), kColumn = S::mask(0);
      const int index = deposit<kRegisters>(r);
      if (r != 0 && (index & kColumn) == 0) {
        row += p.template offset<S>(index) - p.template offset<S>(deposit<kRegisters>(r - WIDTH) & ~kColumn);
#if TG_GPU
        asm("" : "+l"(row));
#endif
      }
      return row + p.template offset<S>(index & kColumn);
    };
  } else {
    return [&view](int r) { return view(r); };
  }
}

/// Starts the copy of a tile to room(). What cannot move 4 bytes at a time passes through registers.
template <unsigned SITE, class Plan, bool PLANNED, class Room, class P, class M, class Fill>
void copy_lanes(const Room& room, const P& p, const M& mask, const Fill& fill) {
  using T = Pointee<ElementOf<P>>;
  using S = ShapeOf<P>;
  // Indices that are in registers were laid out for the plan's layout.
  constexpr bool kSymbolic = AnyAffine<P> && (AnyBox<M> || !AnyTile<M>);
  constexpr bool kWhole = !PLANNED || (kSymbolic && Plan::kWidth * sizeof(T) == 16);
  constexpr Layout kLayout =
      kWhole ? copy_layout(S::kBits, S::shift(1), log2_ceil(16 / sizeof(T))) : Layout(Plan::kLayout);
  using V = Vectors<T, S, kLayout, 0, Plan::kBack == 0 && !TG_CHECK ? int(Plan::kWidth) : 1, Plan::kTests>;
  constexpr int kBytes = sizeof(typename V::Whole);
  if constexpr (kBytes < (PLANNED ? 4 : 16)) {
    const auto lanes = load_tile<SITE, Plan>(p, mask, fill);
    write_loaded(room(), lanes);
  } else {
    mark_access<false, kBytes, sizeof(T), S::kLanes, V::kLimit, (SITE >> kSiteShift)>();
    const auto& from = view_of<S, kLayout>(p);
    const auto& wanted = view_of<S, kLayout>(mask);
    const int first = first_index<kLayout>(thread());
    const int64_t misplaced = V::misplaced(p, from);
    const bool ragged = V::ragged(mask, wanted);
    // A view may need a conversion, which every thread must come to.
    [[maybe_unused]] const auto each_from = rolled_view<S, kLayout>(given_if<V::kTests != 0>(p));
    [[maybe_unused]] const auto each_wanted = rolled_view<S, kLayout>(given_if<V::kTests != 0>(mask));
    const unsigned address = room();
    const auto filler = bits_of_fill<T>(fill);
    const bool zero_filled = is_all_zeros(fill);
    if (misplaced == 0 && !ragged) {
      const unsigned mine = moved_by(address, Panels<T, S>::offset(first));
      auto in_order = stepping_view<S, kLayout, V::kWidth>(p, from);
      TG_UNROLL
      for (int r = 0; r < V::kCount * V::kWidth && is_owner<kLayout>(); r += V::kWidth) {
        const auto source = in_order(r);
        if (!is_real<S>(first | deposit<V::kRegisters>(r))) continue;
        const bool live = bool(wanted(r));
        const unsigned to = moved_by(mine, Panels<T, S>::offset(deposit<V::kRegisters>(r)));
        if (zero_filled || live) {
          copy_async<kBytes>(to, source, live);
        } else {
          TG_UNROLL
          for (int i = 0; i < V::kWidth; ++i) reinterpret_cast<typename V::Lane*>(shared_pointer<true>(to))[i] = filler;
        }
      }
      if (!zero_filled) program_fence();
    } else if constexpr (V::kTests != 0) {
      if (misplaced != 0) TG_MARK("unaligned");
      if (ragged) TG_MARK("ragged");
      if constexpr (kSymbolic && !V::template rolls<M>() && !TG_PRODUCER) {
        // Every thread comes this way, so neighbours can read neighbouring lanes, along either axis.
        using Singly = Access<Layouts{kThreadBits, 0, TG_HOPPER}.plain(S::kBits), 0, 1, Plan::kTests & kTestAxis>;
        write_loaded(address, load_tile<0, Singly>(p, mask, fill));
      } else {
        copy_singly<S, kLayout>(address, each_from, each_wanted, filler);
      }
    }
  }
}

}  // namespace tegula::detail
