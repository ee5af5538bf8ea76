// What `fetch` returns, and how each kind reaches shared memory.
#pragma once

#include "../axes.hpp"
#include "tensor_state.hpp"
#if !TG_CPU
#include "shared_tile.hpp"
#endif

#ifndef TG_NO_BULK_LOADS
#define TG_NO_BULK_LOADS TG_CHECK
#endif

namespace tegula::detail {

template <class P, class M>
struct FetchedLanes {
  using Element = Pointee<ElementOf<P>>;
  P addresses;
  M mask;

  const FetchedLanes& lanes() const { return *this; }
  static constexpr bool is_bulk() { return false; }

#if !TG_CPU
  // A matrix whose columns are adjacent in memory is kept that way.
  TG_CONSTANT(bool, kTransposed, P::Extents::kRank == 2 && fastest_axis<P>() == 1 && P::Extents::extent(0) > 1);
  using Arrived = Shared<Element, Either<kTransposed, Transposed<ShapeOf<P>>, ShapeOf<P>>, kTransposed>;
#endif
};

template <class T, class S>
struct FetchedTile {
  TensorState<const T> tensor;
  TilePlace place;

  auto lanes() const {
    const auto both = lanes_of<S>(tensor, place);
    return FetchedLanes<decltype(both.first), decltype(both.second)>{both.first, both.second};
  }
  static constexpr bool is_bulk() {
#if TG_HOPPER && !TG_NO_BULK_LOADS
    return box_for<S, const T>().rows != 0;
#else
    return false;
#endif
  }

#if !TG_CPU
  using Arrived = Shared<T, S>;
#endif
};

#if !TG_CPU

/// Eight threads to 128 bytes of a row, if there are rows enough: a thread's further vectors in that row then cost no
/// arithmetic.
constexpr Layout copy_layout(int bits, int column_bits, int vector_bits) {
  if (column_bits <= vector_bits + 3 || bits - column_bits < kThreadBits - 3)
    return place_run(0, 10, vector_bits, bits);
  return place_run(0, 3, vector_bits, bits) | place_run(3, 10, column_bits, bits);
}

/// Starts the threads' copies of a tile to `address`. What cannot move 16 bytes at a time passes through registers.
template <class P, class M>
void copy_lanes(unsigned address, const P& p, const M& mask) {
  using T = Pointee<ElementOf<P>>;
  using S = ShapeOf<P>;
  constexpr int kWidth = 16 / sizeof(T);
  constexpr Layout kLayout = copy_layout(S::kBits, S::shift(1), log2_ceil(kWidth));
  constexpr int kRegisters = register_bits(S::kBits, kLayout), kCount = 1 << count_bits(kRegisters);
  constexpr bool kVectors =
      !TG_CHECK && S::extent(0) % kWidth == 0 && (AnyAffine<P> || is_consecutive<P>()) && has_plain_edges<M, 0>();
  if constexpr (kVectors) {
    const auto& from = view_of<S, kLayout>(p);
    const auto& wanted = view_of<S, kLayout>(mask);
    bool fits = !cuts_a_vector<0, kWidth>(mask);
    if constexpr (AnyAffine<P>) {
      fits &= misalignment<0, kWidth>(p) == 0;
    } else {
      // Threads may disagree here, and the other path has barriers.
      int64_t low_bits = 0;
      TG_UNROLL
      for (int r = 0; r < kCount; r += kWidth) low_bits |= reinterpret_cast<int64_t>(from(r)) & 15;
      if (low_bits != 0 || !fits) {
        TG_MARK("unaligned");
        Held<T, S, kLayout> lanes{};
        TG_UNROLL
        for (int r = 0; r < kCount; ++r) {
          const bool live = bool(wanted(r)) && is_real<S>(first_index<kLayout>(thread()) | deposit<kRegisters>(r));
          lanes.reg[r] = __builtin_bit_cast(T, load_if(live, from(r), Bytes<sizeof(T)>{}));
        }
        write_shared(address, lanes);
        return;
      }
    }
    if (!TG_FALLBACKS && !fits) TG_MARK("retry TG_FALLBACKS");
    if (fits || !TG_FALLBACKS) {
      TG_MARK("load 16 %0", "n"(int(sizeof(T))));
      const int first = first_index<kLayout>(thread());
      const unsigned mine = moved_by(address, Panels<T, S>::offset(first));
      TG_UNROLL
      for (int r = 0; r < kCount; r += kWidth) {
        const int index = deposit<kRegisters>(r);
        if (!is_owner<kLayout>()) continue;
        copy_async(moved_by(mine, Panels<T, S>::offset(index)), from(r), bool(wanted(r)) && is_real<S>(first | index));
      }
      return;
    }
  }
  if constexpr (!kVectors || (TG_FALLBACKS && AnyAffine<P>)) write_shared(address, load(p, mask));
}

template <class Fetched>
void copy_by_threads(unsigned address, const Fetched& fetched, bool live) {
  const auto& lanes = fetched.lanes();
  if constexpr (!Fetched::Arrived::kTransposed) {
    copy_lanes(address, lanes.addresses, lanes.mask && live);
  } else {
    copy_lanes(address, with_axes<2, 0x3201>(lanes.addresses), with_axes<2, 0x3201>(lanes.mask && live));
  }
}

#endif
#if TG_HOPPER

template <class T, class S>
constexpr int bulk_bytes(const FetchedTile<T, S>& /*fetched*/) {
  return S::kLanes * sizeof(T);
}

/// One thread asks the copy engine for a tile.
template <class T, class S>
void copy_in_bulk(unsigned address, const FetchedTile<T, S>& fetched, unsigned signal) {
  constexpr int kRows = S::extent(1), kColumns = S::extent(0);
  constexpr int kBoxRows = box_for<S, const T>().rows, kBoxColumns = box_for<S, const T>().bytes / sizeof(T);
  if (fetched.tensor.fact == kAnyTensor) TG_MARK("retry TG_NO_BULK_LOADS");
  TG_MARK("load 16 %0", "n"(int(sizeof(T))));
  const BoxPlace corner = first_box<S>(fetched.tensor, fetched.place);
  TG_UNROLL
  for (int column = 0; column < kColumns; column += kBoxColumns) {
    TG_UNROLL
    for (int row = 0; row < kRows; row += kBoxRows) {
      BoxPlace box = corner;
      box.x += column;
      box.y += row;
      load_box(address + Panels<T, S>::unswizzled(row, column), box, signal);
    }
  }
}

#endif

}  // namespace tegula::detail
