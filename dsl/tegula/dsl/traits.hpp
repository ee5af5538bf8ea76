// The few traits that <type_traits> would be too slow to compile for.
#pragma once

#include "config.hpp"

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using size_t = decltype(sizeof(0));

namespace tegula {
template <class T>
struct complex;
}

namespace tegula::detail {

template <class A, class B>
struct Likeness {
  enum { kSame = 0 };
};
template <class A>
struct Likeness<A, A> {
  enum { kSame = 1 };
};
template <class A, class B>
concept Same = Likeness<A, B>::kSame == 1;

/// For a static_assert that fails only where it is instantiated.
template <class T>
concept Impossible = Same<T*, void>;

template <class T>
concept Address = !__is_class(T) && requires(T p) {
  *p;
};

/// Includes bool and unscoped enums.
template <class T>
concept Integer = !__is_class(T) && requires(T x) {
  x % x;
};

template <class T>
concept Signed = Integer<T> && T(-1)
< T(0);

template <class T>
concept NarrowFloat = requires {
  typename T::Bits;
};

template <class T>
concept Floating = Same<T, float> || Same<T, double> || NarrowFloat<T>;

/// A user's struct, or a complex number.
template <class T>
concept Record = __is_class(T) && !NarrowFloat<T>;

template <class T>
concept Complex = Same<T, complex<float>> || Same<T, complex<double>>;

template <class X>
concept AnyTile = requires {
  typename X::Extents;
};

template <bool FIRST>
struct Choose {
  template <class A, class B>
  using Type = A;
};
template <>
struct Choose<false> {
  template <class A, class B>
  using Type = B;
};
template <bool FIRST, class A, class B>
using Either = typename Choose<FIRST>::template Type<A, B>;

template <class T>
using RealPart = Either<Same<T, complex<float>>, float, Either<Same<T, complex<double>>, double, T>>;

/// A value of T, for decltype alone.
template <class T>
T some();

template <class T>
T pointee(const T*);
/// What a pointer points to, without const.
template <class P>
using Pointee = decltype(pointee(some<P>()));

/// The type in which arithmetic on a T is done.
template <class T>
using Promoted = decltype(+some<T>());

template <int BYTES>
using Unsigned = Either<BYTES == 1, uint8_t, Either<BYTES == 2, uint16_t, Either<BYTES == 4, uint32_t, uint64_t>>>;

constexpr int log2_ceil(int n) { return n <= 1 ? 0 : 1 + log2_ceil(n - n / 2); }
constexpr int count_bits(int mask) { return mask != 0 ? 1 + count_bits(mask & (mask - 1)) : 0; }
constexpr int lesser(int a, int b) { return a < b ? a : b; }
constexpr int greater(int a, int b) { return a < b ? b : a; }

/// The widest access in which so many bytes can be moved, if they are aligned for it.
constexpr int piece_of(int bytes) { return lesser(16, bytes & -bytes); }

}  // namespace tegula::detail
