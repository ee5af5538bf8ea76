// names: scatter compact
// Moving lanes to computed places within a tile of one axis. A result lies as load<by_warp> gives it, so it can be
// stored at any offset, or through computed addresses, at full speed.
#pragma once

#include "histogram.hpp"
#include "reduce.hpp"

namespace tegula {
namespace detail {

template <class T, class S>
using ByWarp = Held<T, S, layouts().by_warp(S::kBits)>;

/// The first `count` lanes of an image in the arena, and zeros.
template <class S, class T>
ByWarp<T, S> read_by_warp(const T* image, int count) {
  ByWarp<T, S> tile;
  const int first = first_index<ByWarp<T, S>::kLayout>(thread()), room = count - first;
  const T* const mine = image + first;
  TG_UNROLL
  for (int r = 0; r < tile.kCount; ++r) {
    const int step = deposit<ByWarp<T, S>::kRegisters>(r);
    tile.reg[r] = step < room ? mine[step] : T{};
  }
  return tile;
}

}  // namespace detail

/// The inverse of gather: lane place[i] of the result is x[i]. A place out of range drops its lane, one of the lanes
/// that share a place wins, and a place that none has is unspecified.
template <class X, class I>
auto scatter(const X& x, const I& place) {
  using namespace detail;
  using S = ShapeOf<I>;
  using T = ElementOf<X>;
  static_assert(S::kRank == 1 && Same<JointShape<X, I>, S>,
                "scatter needs a tile of one axis, and a place for each element");
  static_assert(Integer<ElementOf<I>>, "scatter needs integer places");
  constexpr Layout kLayout = joint_layout<S, I, X>();
  const auto& value = view_of<S, kLayout>(x);
  const auto& to = view_of<S, kLayout>(place);
  T* const image = scratch<T, S::kLanes>();
  barrier();
  TG_UNROLL
  for (int r = 0; r < Held<T, S, kLayout>::kCount; ++r) {
    if (is_counted<S, kLayout>(r) && is_below<S::kLanes>(to(r))) image[int(to(r))] = value(r);
  }
  barrier();
  return read_by_warp<S>(image, S::kLanes);
}

/// auto [kept, count] = compact(t, mask): the lanes whose mask is true, in order at the front, and how many they are.
/// The other lanes are 0.
template <class X, class M>
auto compact(const X& x, const M& mask) {
  using namespace detail;
  using S = JointShape<X, M>;
  using T = ElementOf<X>;
  static_assert(S::kRank == 1, "compact needs a tile of one axis: use reshape");
  static_assert(Mask<M>, "a mask is a condition, and comes last: compact(x, x > 0)");
  using Result = ByWarp<T, S>;
  constexpr Layout kLayout = Result::kLayout;
  const auto& value = view_of<S, kLayout>(x);
  const auto& wanted = view_of<S, kLayout>(mask);
  int count = 0;
#if TG_CPU
  Result kept;
  for (int i = 0; i < S::kLanes; ++i) {
    kept.reg[count] = value(i);
    count += int(bool(wanted(i)));
  }
  for (int i = count; i < Result::kCount; ++i) kept.reg[i] = T{};
#else
  constexpr int kWarps = kThreads / 32, kHeader = 128;
  char* const arena = scratch<char, kHeader + S::kLanes* int(sizeof(T))>();
  int* const of_warp = reinterpret_cast<int*>(arena);
  T* const image = reinterpret_cast<T*>(arena + kHeader);
  // The mask is needed twice, and a thread has too few predicates to keep it.
  unsigned flags[(Result::kCount + 31) / 32] = {};
  TG_UNROLL
  for (int r = 0; r < Result::kCount; ++r) {
    if (is_counted<S, kLayout>(r) && bool(wanted(r))) flags[r / 32] |= 1U << r % 32;
  }
  int mine = 0;
  TG_UNROLL
  for (unsigned& word : flags) mine += set_bits(word = opaque(word));
  const auto stays = [&](int r) { return opaque(flags[r / 32] & 1U << r % 32) != 0; };
  mine = fold_threads<31>(Plus{}, mine, [](int /*thread*/) { return true; });
  barrier();
  if (thread() % 32 == 0) of_warp[thread() / 32] = mine;
  barrier();
  int next = 0;
  TG_UNROLL
  for (int warp = 0; warp < kWarps; ++warp) {
    if (warp == thread() / 32) next = count;
    count += of_warp[warp];
  }
  TG_UNROLL
  for (int r = 0; r < Result::kCount; ++r) {
    const unsigned staying = ballot(stays(r));
    const int place = next + set_bits(staying & earlier_threads());
    if (stays(r)) image[place] = value(r);
    next += set_bits(staying);
  }
  barrier();
  const auto kept = read_by_warp<S>(image, count);
#endif
  return tuple(kept, count);
}

}  // namespace tegula
