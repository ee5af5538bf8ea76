// A tile in a trace. The files of this folder stand in for those that their first lines name, when the runtime compiles
// a kernel only to learn what it does. A tile is then one register, and an operation is a comment in the PTX. Plain
// numbers and control flow are real, so the planner sees which values reach which operation.
#pragma once

#include "../functions.hpp"
#include "../machine.hpp"
#include "../tuple.hpp"
#include "operations.hpp"

namespace tegula {
namespace detail {

TG_CONSTANT(int, kNoLimit, 1 << 30);

template <class T>
struct KindOf {
  TG_CONSTANT(int, kBytes, sizeof(T));
  TG_CONSTANT(int, kKind,
              int(Same<T, bool> ? ElementKind::kMask
                  : Signed<T>   ? ElementKind::kSigned
                  : Integer<T>  ? ElementKind::kUnsigned
                  : Floating<T> ? ElementKind::kReal
                                : ElementKind::kOther));
};
template <class T>
struct KindOf<T*> {
  TG_CONSTANT(int, kBytes, sizeof(Either<Same<const T, const void>, char, T>));
  TG_CONSTANT(int, kKind, int(ElementKind::kAddress));
};

template <class T, class S>
struct Traced;

template <Operation OP, class T, int DETAIL, int ABSENT, int... EXTENTS>
TG_INLINED int emit(Shape<EXTENTS...>* /*shape*/, int a, int b, int c) {
  constexpr Dims kDims = Shape<EXTENTS...>::dims();
  int id;
  asm volatile("// tg.op %0 %1 %2 %3 %4 %5 %6 %7 %8 %9 %10 %11 %12 %13"
               : "=r"(id)
               : "r"(a), "r"(b), "r"(c), "n"(int(OP)), "n"(int(KindOf<T>::kKind)), "n"(int(KindOf<T>::kBytes)),
                 "n"(DETAIL), "n"(int(kDims.rank)), "n"(int(kDims.extent[0])), "n"(int(kDims.extent[1])),
                 "n"(int(kDims.extent[2])), "n"(int(kDims.extent[3])), "n"(ABSENT));
  return id;
}

template <class X>
TG_INLINED int id_of(const X& x) {
  using T = ElementOf<X>;
  int id = -1;
  if constexpr (AnyTile<X>) {
    id = x.id;
  } else if constexpr (Integer<T> || Address<T>) {
    asm volatile("// tg.op %0 %1 -1 -1 %2 %3 %4 0 0 1 1 1 1"
                 : "=r"(id)
                 : "l"((int64_t)x), "n"(int(Operation::kNumber)), "n"(int(KindOf<T>::kKind)),
                   "n"(int(KindOf<T>::kBytes)));
  } else if constexpr (!Same<X, Absent>) {
    id = emit<Operation::kReal, float, 0, 7>(static_cast<Shape<>*>(nullptr), -1, -1, -1);
  }
  return id;
}

/// A plain value that an operation gives. Neither the optimiser nor the planner knows anything of it.
template <class T>
TG_INLINED T unknown() {
  uint64_t word;
  asm volatile("// tg.value %0" : "=l"(word));
  if constexpr (Integer<T>) {
    return T(word);
  } else if constexpr (sizeof(T) == 8) {
    return __builtin_bit_cast(T, word);
  } else if constexpr (sizeof(T) < 8 && (sizeof(T) & (sizeof(T) - 1)) == 0) {
    return __builtin_bit_cast(T, Unsigned<sizeof(T)>(word));
  } else {
    T value;
    for (unsigned i = 0; i < sizeof value; ++i) reinterpret_cast<char*>(&value)[i] = unknown<char>();
    return value;
  }
}

/// The result of an operation, which is a plain value if it has no axes.
template <Operation OP, class T, class S, int DETAIL = 0, class A = Absent, class B = Absent, class C = Absent>
TG_INLINED auto traced(const A& a = {}, const B& b = {}, const C& c = {}) {
  const int first = id_of(a), second = id_of(b), third = id_of(c);
  constexpr int kAbsent = int(Same<A, Absent>) | int(Same<B, Absent>) << 1 | int(Same<C, Absent>) << 2;
  [[maybe_unused]] const int id = emit<OP, T, DETAIL, kAbsent>(static_cast<S*>(nullptr), first, second, third);
  if constexpr (S::kRank == 0) {
    return unknown<T>();
  } else {
    Traced<T, S> tile;
    tile.id = id;
    return tile;
  }
}

template <class T, class S>
struct Traced {
  using Element = T;
  using Extents = S;
  int id;

  Traced() = default;
  Traced(const Traced&) = default;
  template <class U>
  TG_INLINED Traced(const Traced<U, S>& other) : id(traced<Operation::kCast, T, S>(other).id) {}

  template <class X>
  TG_INLINED Traced& operator=(const X& other) {
    id = traced<Operation::kAssign, T, S>(*this, other).id;
    return *this;
  }
  TG_INLINED Traced& operator=(const Traced& other) { return operator=<Traced>(other); }

  TG_TILE_MISUSES
};

template <class S, int BACK>
TG_INLINED auto coordinates() {
  return traced<Operation::kCoordinates, int, TG_SHAPE_OF((Dims{S::kRank}.with(BACK, S::extent(BACK)))), BACK>();
}

}  // namespace detail

template <class T, int... EXTENTS>
using Tile = detail::Traced<T, detail::Shape<EXTENTS...>>;

template <class Site, class T, int... EXTENTS, class V>
auto full(V value) {
  if constexpr (sizeof...(EXTENTS) == 0) {
    return T(value);
  } else {
    return detail::traced<detail::Operation::kFresh, T, detail::Shape<EXTENTS...>, Site::kSite>(T(value));
  }
}

template <class X, class V>
auto full_like(const X& model, V value) {
  using namespace detail;
  if constexpr (AnyTile<X>) {
    return traced<Operation::kMap, ElementOf<X>, ShapeOf<X>>(model, value);
  } else {
    return X(value);
  }
}

}  // namespace tegula
