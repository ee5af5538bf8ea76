// Fitting a caller's numbers, and the totals of integers, to element types without changing what they mean.
#pragma once
#include <cstdint>
#include <tegula/argument.hpp>
#include <tegula/kernels/comparison.tg.hpp>

#include "common/call.hpp"

namespace tegula::detail::untyped {

/// The finite values of a type lie between these. A `long double` holds any 64-bit integer exactly.
struct NumberRange {
  long double least, most;
};
NumberRange range_of(ElementType element);
bool holds_integers(ElementType element);

/// `number` as an operand of arithmetic on these elements. An integer type must hold it exactly, and for the others
/// their wide type must reach it.
Argument operand_for(const Call& call, const char* parameter, const Argument& number, ElementType element);

struct Condition {
  Comparison how;
  Argument bound;
};
/// A condition with a bound of the elements' wide type that the same elements meet. `how` changes only for
/// integers: to GreaterEqual if all meet it, and to Less if none does.
Condition condition_for(Comparison how, const Argument& bound, ElementType element);

/// Refuses a sum of `count` integers that might not fit in `total`. Nothing is wider than 64 bits, so those pass for
/// their own type.
void require_room(const Call& call, const char* parameter, ElementType total, ElementType element, std::int64_t count);

}  // namespace tegula::detail::untyped
