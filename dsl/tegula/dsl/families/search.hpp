// names: lower_bound upper_bound
// Binary search in a sorted tile.
#pragma once

#include "histogram.hpp"
#include "keys.hpp"
#include "maths.hpp"

namespace tegula {
namespace detail {

/// For each lane of x, how many lanes of `sorted` pass the test passes(lane of sorted, lane of x). Those come first.
template <class T, class S, Layout L, class X, class Test>
auto count_passing(const Held<T, S, L>& sorted, const X& x, const Test& passes) {
  static_assert(S::kRank == 1, "a search needs a sorted tile of one axis");
  // The lanes become a heap, in which node k has children 2k and 2k + 1, since the probes of a plain bisection all fall
  // in one bank. If the extent is a power of two, the last lane is left over, and takes place 0.
  constexpr int kLanes = S::kLanes, kLevels = S::kBits, kNodes = 1 << kLevels;
  const auto node_of = [](unsigned index) {
    const unsigned from_one = index + 1 + kNodes;
    return from_one >> set_bits(from_one ^ (from_one - 1));
  };
  using Wanted = ShapeOf<X>;
  const auto& wanted = view_of<Wanted, layout_of<X>()>(x);
  T* const heap = scratch<T, kNodes>();
  barrier();
  TG_UNROLL
  for (int r = 0; r < sorted.kCount; ++r) {
    const int index = first_index<L>(thread()) | deposit<Held<T, S, L>::kRegisters>(r);
    if (is_counted<S, L>(r)) heap[node_of(index)] = sorted.reg[r];
  }
  barrier();
  if constexpr (kLanes < kNodes - 1) {  // the last lane fills the empty nodes
    for (int index = kLanes + thread(); index < kNodes - 1; index += kThreads)
      heap[node_of(index)] = heap[node_of(kLanes - 1)];
    barrier();
  }
  Held<int, Wanted, layout_of<X>()> count;
  // A few searches descend together, to hide each other's waits. A node is known by its offset in bytes.
  constexpr int kTogether = lesser(decltype(count)::kCount, 8);
  constexpr unsigned kSize = sizeof(T);
  const auto passed = [&](unsigned offset, int r) {
    return bool(passes(*reinterpret_cast<const T*>(reinterpret_cast<const char*>(heap) + offset), wanted(r)));
  };
  TG_UNROLL
  for (int first = 0; first < count.kCount; first += kTogether) {
    unsigned node[kTogether];
    TG_UNROLL
    for (unsigned& offset : node) offset = kSize;
    TG_UNROLL
    for (int step = 0; step < kLevels * kTogether; ++step) {
      unsigned& offset = node[step % kTogether];
      offset = opaque(2 * offset + opaque(passed(offset, first + step % kTogether) ? kSize : 0));
    }
    TG_UNROLL
    for (int k = 0; k < kTogether; ++k) {
      const int leaf = int(node[k] / kSize) - kNodes;
      count.reg[first + k] = kLanes == kNodes ? leaf + int(passed(0, first + k)) : lesser(leaf, kLanes);
    }
  }
  return relabel<Wanted, layout_of<X>()>(count);
}

}  // namespace detail

/// For each lane of x, which may have any shape, how many lanes of `sorted` are less than it.
template <class Sorted, class X, class Less = Ascending>
auto lower_bound(const Sorted& sorted, const X& x, const Less& less = {}) {
  return detail::count_passing(detail::held_as<detail::ElementOf<Sorted>>(sorted), x,
                               [&](auto lane, auto wanted) { return less(lane, wanted); });
}

/// The same, but those equal to it count too.
template <class Sorted, class X, class Less = Ascending>
auto upper_bound(const Sorted& sorted, const X& x, const Less& less = {}) {
  return detail::count_passing(detail::held_as<detail::ElementOf<Sorted>>(sorted), x,
                               [&](auto lane, auto wanted) { return !less(wanted, lane); });
}

}  // namespace tegula
