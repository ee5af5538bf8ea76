// The types in which a matrix product is computed.
#pragma once

#include "../common.hpp"

namespace tegula::detail {

template <class A, class B>
concept Batched = ShapeOf<A>::kRank == 3 || ShapeOf<B>::kRank == 3;

template <class A, class B>
concept OfComplex = Complex<ElementOf<A>> || Complex<ElementOf<B>>;

/// The others are made of these.
template <class A, class B>
concept OneProduct = !Batched<A, B> && !OfComplex<A, B>;

/// Whether operands that meet as T must keep all their bits, and so stay off the tensor cores.
template <class T, unsigned HINTS>
concept KeptExact = Same<T, float> &&((HINTS & as_float) != 0 || (TG_TF32 == 0 && (HINTS & as_tf32) == 0));

/// Given is the accumulator's element type.
template <class A, class B, class Given = bool>
struct ProductTypes {
  static_assert(ShapeOf<A>::kRank == 2 && ShapeOf<B>::kRank == 2,
                "dot takes matrices, or batches of them: use reshape or column");
  static_assert(ShapeOf<A>::extent(0) == ShapeOf<B>::extent(1),
                "dot needs shapes MxK and KxN: an operand may want trans");
  using X = ElementOf<A>;
  using Y = ElementOf<B>;
  using Natural = decltype(some<X>() * some<Y>());
  using Sum = decltype(some<Natural>() + some<Given>());
  /// Operands of unlike types meet in one that holds both.
  using Met = Either<!Same<Sum, Natural>, Sum,
                     Either<Same<X, Y>, X,
                            Either<NarrowFloat<X> && sizeof(Y) == 1, Either<sizeof(X) == 1, f16, X>,
                                   Either<NarrowFloat<Y> && sizeof(X) == 1, Either<sizeof(Y) == 1, f16, Y>, Sum>>>>;
};

}  // namespace tegula::detail
