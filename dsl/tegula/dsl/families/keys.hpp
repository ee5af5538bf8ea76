// names: Ascending Descending sortable_bits
// The order of numbers: that of <, with every NaN greatest.
#pragma once

#include "../operators.hpp"

namespace tegula {

/// The default comparator.
struct Ascending {
  template <class A, class B>
  bool operator()(A a, B b) const {
    using T = detail::Compared<A, B>;
    if constexpr (detail::Floating<T>) {
      return bool(int(!(T(a) >= T(b))) & int(T(a) == T(a)));
    } else {
      return T(a) < T(b);
    }
  }
};

struct Descending {
  template <class A, class B>
  bool operator()(A a, B b) const {
    return Ascending{}(b, a);
  }
};

namespace detail {

/// A number's bits, one to one, as an unsigned integer that rises with it. -0 is just under 0, and NaNs are on top.
template <class T>
struct RisingBits {
  using Bits = Unsigned<sizeof(T)>;
  TG_CONSTANT(Bits, kSign, Bits(1) << (8 * sizeof(T) - 1));

  /// The greatest code that is no NaN.
  static Bits top() { return Bits(__builtin_bit_cast(Bits, highest<T>) + (Same<T, f8e4m3> ? 0 : 1)); }
  /// Negative NaNs would come first: subtracting their count wraps them round.
  static Bits negative_nans() { return Bits(kSign - 1 - top()); }

  static Bits encode(T x) {
    const auto bits = __builtin_bit_cast(Bits, x);
    if constexpr (Floating<T>) {
      return Bits(((bits & kSign) != 0 ? ~bits : bits | kSign) - negative_nans());
    } else {
      return Signed<T> ? Bits(bits ^ kSign) : bits;
    }
  }

  static T decode(Bits code) {
    if constexpr (Floating<T>) {
      const auto bits = Bits(code + negative_nans());
      return __builtin_bit_cast(T, Bits((bits & kSign) != 0 ? bits ^ kSign : ~bits));
    } else {
      return T(Signed<T> ? Bits(code ^ kSign) : code);
    }
  }
};

struct SortableBits {
  template <class T>
  Unsigned<sizeof(T)> operator()(T x) const {
    using Bits = Unsigned<sizeof(T)>;
    if constexpr (Floating<T>) {
      constexpr Bits kSign = RisingBits<T>::kSign;
      const auto bits = __builtin_bit_cast(Bits, x), size = Bits(bits & ~kSign);
      return size > RisingBits<T>::top() ? Bits(-1) : Bits((bits & kSign) != 0 ? kSign - size : kSign + size);
    } else {
      return RisingBits<T>::encode(x);
    }
  }
};

}  // namespace detail

/// Unsigned integers of the same size that compare as `Ascending` compares x: -0 and 0 get one, and all NaNs another.
template <class X>
auto sortable_bits(const X& x) {
  return detail::apply_function<detail::SortableBits>(x);
}

}  // namespace tegula
