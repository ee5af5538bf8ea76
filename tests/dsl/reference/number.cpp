#include "number.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tegula::reference {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

constexpr Number kInfinity = std::numeric_limits<Number>::infinity();

struct Format {
  explicit Format(Type type)
      : fraction_bits(precision_of(type) - 1),
        exponent_bits(width_of(type) - precision_of(type)),
        least_exponent(2 - (1 << (exponent_bits - 1))),
        largest(type == Type::F8E4M3 ? 448 : std::ldexp(2 - std::ldexp(1.0L, -fraction_bits), 1 - least_exponent)) {}

  /// Subnormals share the least normal's.
  [[nodiscard]] int exponent_of(Number x) const { return std::max(std::ilogb(x), least_exponent); }

  int fraction_bits, exponent_bits, least_exponent;
  Number largest;
};

Number rounded(Number x, Type type) {
  if (x == 0 || std::isnan(x)) return x;
  const Format format(type);
  if (std::isfinite(x)) {
    const int unit = format.exponent_of(x) - format.fraction_bits;
    x = std::ldexp(std::nearbyint(std::ldexp(x, -unit)), unit);
  }
  if (std::abs(x) <= format.largest || (std::isinf(x) && type != Type::F8E4M3)) return x;
  return std::copysign(width_of(type) == 8 ? format.largest : kInfinity, x);
}

bool fits(Number x, Type type) {
  const Number end = std::ldexp(1.0L, width_of(type) - (is_signed(type) ? 1 : 0));
  return x >= (is_signed(type) ? -end : 0) && x < end;
}

}  // namespace

bool is_floating(Type type) { return type >= Type::F8E4M3; }
bool is_signed(Type type) { return type == Type::I8 || type == Type::I16 || type == Type::I32 || type == Type::I64; }
int width_of(Type type) { return 8 * static_cast<int>(size_of(type)); }

int precision_of(Type type) {
  constexpr int kPrecisions[] = {4, 3, 11, 8, 24, 53};
  return kPrecisions[static_cast<int>(type) - static_cast<int>(Type::F8E4M3)];
}

Type promoted(Type type) { return width_of(type) >= 32 ? type : is_floating(type) ? Type::F32 : Type::I32; }

// The promoted types are declared in the order of C++'s usual arithmetic conversions.
Type common_type(Type a, Type b) { return std::max(promoted(a), promoted(b)); }

std::uint64_t bits_of(Number integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

Number wrapped(std::uint64_t bits, Type type) {
  const auto low = static_cast<Number>(bits & ~std::uint64_t{0} >> (64 - width_of(type)));
  return fits(low, type) ? low : low - std::ldexp(1.0L, width_of(type));
}

Number converted(Number x, Type from, Type to) {
  if (to == Type::Boolean) return x != 0 ? 1 : 0;
  if (is_floating(to)) return rounded(x, to);
  if (is_floating(from) && !fits(std::trunc(x), to)) throw Unspecified{};
  return wrapped(bits_of(std::trunc(x)), to);
}

Number exactly(Number x, Type type) {
  if (is_floating(type) ? same(rounded(x, type), x) : fits(x, type)) return x;
  if (is_floating(type) || is_signed(type) || !fits(x, Type::I64)) throw Unspecified{};
  return wrapped(bits_of(x), type);
}

std::uint64_t encoded(Number x, Type type) {
  if (!is_floating(type)) return bits_of(x) & ~std::uint64_t{0} >> (64 - width_of(type));
  const Format format(type);
  const std::uint64_t sign_bit = std::uint64_t{1} << (width_of(type) - 1), sign = std::signbit(x) ? sign_bit : 0;
  if (std::isnan(x)) return sign_bit - 1;
  if (std::isinf(x)) return sign | (sign_bit - 1) >> format.fraction_bits << format.fraction_bits;
  const int exponent = format.exponent_of(x);
  // A normal number's leading 1 carries into the exponent's field.
  const auto significand = static_cast<std::uint64_t>(std::ldexp(std::abs(x), format.fraction_bits - exponent));
  return sign | ((static_cast<std::uint64_t>(exponent - format.least_exponent) << format.fraction_bits) + significand);
}

Number decoded(std::uint64_t code, Type type) {
  if (!is_floating(type)) return wrapped(code, type);
  const Format format(type);
  const std::uint64_t one = std::uint64_t{1} << format.fraction_bits, fraction = code % one;
  const int field = static_cast<int>(code / one % (1U << format.exponent_bits));
  Number size = std::ldexp(static_cast<Number>(field == 0 ? fraction : one + fraction),
                           std::max(field - 1, 0) + format.least_exponent - format.fraction_bits);
  if (size > format.largest) size = fraction == 0 ? kInfinity : std::numeric_limits<Number>::quiet_NaN();
  return (code >> (width_of(type) - 1) & 1) != 0 ? -size : size;
}

bool same(Number a, Number b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace tegula::reference
