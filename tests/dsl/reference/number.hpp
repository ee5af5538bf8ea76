// Numbers of every element type, by textbook formulas that share nothing with the language's bit tricks.
#pragma once
#include <cstddef>
#include <cstdint>
#include <tegula/element_type.hpp>

namespace tegula::reference {

using Type = ElementType;

/// Holds any value of any element type exactly.
using Number = long double;

/// Thrown where the language leaves a result open, or where it would depend on the order of roundings.
struct Unspecified {};

bool is_floating(Type type);
bool is_signed(Type type);
int width_of(Type type);
/// A floating type's significant bits.
int precision_of(Type type);

/// The type in which arithmetic is done.
Type promoted(Type type);
Type common_type(Type a, Type b);

/// An integer's two's complement, and back.
std::uint64_t bits_of(Number integer);
Number wrapped(std::uint64_t bits, Type type);

/// As `cast` does.
Number converted(Number x, Type from, Type to);
/// `x`, if the type holds it. Unsigned types wrap.
Number exactly(Number x, Type type);

/// Between a value and the bits that memory holds.
std::uint64_t encoded(Number x, Type type);
Number decoded(std::uint64_t code, Type type);

/// Equal, or both NaN.
bool same(Number a, Number b);

}  // namespace tegula::reference
