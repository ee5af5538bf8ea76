// Arithmetic on ranges of integers. A mask function that is given ranges answers for a whole block of scores at once.
#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// Whether a condition may hold somewhere in a range, and whether it surely holds everywhere.
struct Verdict {
  bool somewhere, everywhere;

  Verdict(bool some, bool all) : somewhere(some), everywhere(all) {}
  Verdict(bool plain) : Verdict(plain, plain) {}

  friend Verdict operator!(Verdict a) { return {!a.everywhere, !a.somewhere}; }
  friend Verdict operator&&(Verdict a, Verdict b) { return {a.somewhere && b.somewhere, a.everywhere && b.everywhere}; }
  friend Verdict operator||(Verdict a, Verdict b) { return !(!a && !b); }
  friend Verdict operator&(Verdict a, Verdict b) { return a && b; }
  friend Verdict operator|(Verdict a, Verdict b) { return a || b; }
};

/// The integers from `low` to `high`, both included. An operation's result covers all that its operands could give.
struct Interval {
  int64_t low, high;

  Interval(int64_t least, int64_t most) : low(least), high(most) {}
  Interval(int64_t plain) : Interval(plain, plain) {}
  Interval(int plain) : Interval(plain, plain) {}
  Interval(unsigned plain) : Interval(plain, plain) {}
  Interval(double plain) = delete;  // A mask function computes in integers.

  static Interval between(int64_t a, int64_t b) { return {min(a, b), max(a, b)}; }
  static Interval unknown() { return {lowest<int>, highest<int>}; }

  friend Interval operator-(Interval a) { return {-a.high, -a.low}; }
  friend Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }
  friend Interval operator-(Interval a, Interval b) { return a + -b; }
  friend Interval operator*(Interval a, Interval b) {
    const Interval x = between(a.low * b.low, a.low * b.high), y = between(a.high * b.low, a.high * b.high);
    return {min(x.low, y.low), max(x.high, y.high)};
  }
  friend Interval operator/(Interval a, Interval b) {
    if (b.low != b.high || b.low == 0) return unknown();
    return between(a.low / b.low, a.high / b.low);
  }
  friend Interval operator%(Interval a, Interval b) {
    if (b.low != b.high || b.low <= 0) return unknown();
    if (a.low / b.low == a.high / b.low) return {a.low % b.low, a.high % b.low};
    return {a.low < 0 ? 1 - b.low : 0, b.low - 1};
  }

  friend Verdict operator<(Interval a, Interval b) { return {a.low < b.high, a.high < b.low}; }
  friend Verdict operator>(Interval a, Interval b) { return b < a; }
  friend Verdict operator<=(Interval a, Interval b) { return !(b < a); }
  friend Verdict operator>=(Interval a, Interval b) { return !(a < b); }
  friend Verdict operator==(Interval a, Interval b) { return a <= b && b <= a; }
  friend Verdict operator!=(Interval a, Interval b) { return a < b || b < a; }

  template <class T>
  friend const T* operator+(const T* table, Interval /*index*/) {
    static_assert(sizeof(T) == 0, "a mask function reads a table with lookup(table, index) or lookup_sorted");
    return table;
  }
};

/// How far apart two positions are.
inline auto distance(const auto& a, const auto& b) { return abs(a - b); }
inline Interval distance(const Interval& a, const Interval& b) {
  const Interval d = a - b;
  return {max(0, max(d.low, -d.high)), max(d.high, -d.low)};
}

/// table[index], of integers or `bool`. It can rule out a block only if the index is the same all over the block.
template <class T>
auto lookup(const T* table, const auto& index) {
  // A fill that is a tile keeps this small load from taking shared memory to run ahead.
  return cast<int>(load(table + index, true, index));
}
template <class T>
Interval lookup(const T* table, const Interval& index) {
  return index.low == index.high ? Interval(int(load(table + index.low))) : Interval::unknown();
}

/// The same of a table whose entries never decrease, and an index that is a head or a position.
template <class T>
auto lookup_sorted(const T* table, const auto& index) {
  return lookup(table, index);
}
template <class T>
Interval lookup_sorted(const T* table, const Interval& index) {
  return {int(load(table + index.low)), int(load(table + index.high))};
}

}  // namespace tegula::kernels
