// names: dot accumulator
// The matrix product.
#pragma once

#include "../operators.hpp"
#if TG_CPU
#include "../matrix/product_cpu.hpp"
#else
#include "../matrix/product_gpu.hpp"
#endif

namespace tegula {
namespace detail {

template <class T, int ROWS, int COLUMNS>
using Accumulator = Held<T, Shape<ROWS, COLUMNS>, accumulator_layout(log2_ceil(ROWS), log2_ceil(COLUMNS))>;

struct Nothing {
  void operator()() const {}
};

template <class A, class B, class Given = bool>
struct Product {
  static_assert(ShapeOf<A>::kRank == 2 && ShapeOf<B>::kRank == 2, "dot takes two matrices: use reshape or column");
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
  using Result = Accumulator<Sum, ShapeOf<A>::extent(1), ShapeOf<B>::extent(0)>;
};

}  // namespace detail

/// Zeros, held as `dot` holds its result.
template <int ROWS, int COLUMNS, class T = float>
detail::Accumulator<T, ROWS, COLUMNS> accumulator() {
  return {};
}

/// a b + acc. The sums are float, or int32_t for 8-bit integers, or double. meanwhile() is other work of the
/// program's, which is done while the tensor cores multiply where they can.
template <class A, class B, class C, class Meanwhile = detail::Nothing>
TG_INLINED auto dot(const A& a, const B& b, const C& acc, const Meanwhile& meanwhile = {}) {
  using Product = detail::Product<A, B, detail::ElementOf<C>>;
  static_assert(detail::Same<detail::ShapeOf<C>, typename Product::Result::Extents>,
                "the accumulator of an MxK by KxN product is MxN");
  typename Product::Result sums(acc);
  detail::multiply<true, typename Product::Met>(sums, a, b, meanwhile);
  return sums;
}

template <class A, class B>
TG_INLINED auto dot(const A& a, const B& b) {
  using Product = detail::Product<A, B>;
  typename Product::Result sums;
  detail::multiply<false, typename Product::Met>(sums, a, b, detail::Nothing{});
  return sums;
}

}  // namespace tegula
