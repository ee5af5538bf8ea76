// What sorting a tile is made of on every device: one thread's merge of two sorted runs.
#pragma once

#include "lanewise.hpp"
#include "machine/order.hpp"

namespace tegula::detail {

/// A key with the value that travels with it.
template <class K, class V>
struct alignas(2 * greater(sizeof(K), sizeof(V))) KeyValue {
  K key;
  V value;
};

template <class Less>
struct ByKey {
  Less less;
  template <class E>
  bool operator()(const E& a, const E& b) const {
    return less(a.key, b.key);
  }
};

/// The stable merge of lanes [begin, seam) and [seam, end) in the arena, from its `skipped`-th lane on. It never
/// branches, so it reads one lane past `end`, and one more for each that is taken after the last.
template <class T, class Less>
class Merger {
 public:
  Merger(const T* lanes, int begin, int seam, int end, int skipped, const Less& less)
      : seam_(address_in_arena(lanes + seam)), end_(address_in_arena(lanes + end)), less_(less) {
    // Merge path: the first run gives the skipped lanes up to the first of its own that the other run overtakes.
    const int across = seam + begin + skipped;
    int low = greater(begin, across - end), high = lesser(seam, begin + skipped);
    while (low < high) {
      const int middle = (low + high) >> 1;
      const bool overtaken = less(lanes[across - 1 - middle], lanes[middle]);
      high = overtaken ? middle : high;
      low = overtaken ? low : middle + 1;
    }
    left_ = address_in_arena(lanes + low);
    right_ = address_in_arena(lanes + (across - low));
    a_ = lanes[low];
    b_ = lanes[across - low];
  }

  T next() {
    const bool from_right = bool(int(right_ < end_) & (int(left_ >= seam_) | int(bool(less_(b_, a_)))));
    const T taken = settled(from_right ? b_ : a_);
    const ArenaAddress following = (from_right ? right_ : left_) + unsigned{sizeof(T)};
    const T fresh = *in_arena<T>(following);
    left_ = from_right ? left_ : following;
    right_ = from_right ? following : right_;
    a_ = from_right ? a_ : fresh;
    b_ = from_right ? fresh : b_;
    return taken;
  }

 private:
  ArenaAddress left_, right_, seam_, end_;
  T a_, b_;
  const Less& less_;
};

}  // namespace tegula::detail
