// Operators, the functions whose results are exact, and conversions.
#include <bit>
#include <cmath>

#include "script.hpp"

namespace tegula::test {
namespace {

using Binary = Number (*)(Number, Number, Type);

/// The operands in the type that C++ would compute in, but that a plain double does not widen a floating tile.
std::vector<Array> in_common_type(const std::vector<Array>& operands) {
  bool narrow_tile = false, double_tile = false;
  for (const Array& x : operands) {
    if (x.rank() > 0 && is_floating(x.type)) (x.type == Type::F64 ? double_tile : narrow_tile) = true;
  }
  Type type = Type::I32;
  for (const Array& x : operands) type = common_type(type, x.type);
  if (narrow_tile && !double_tile) type = Type::F32;
  std::vector<Array> result;
  for (const Array& x : operands) result.push_back(converted(x, type));
  return result;
}

/// Two operands in either order, of which both may have to broadcast.
std::pair<Value, Value> two_operands(Script& s, Types types) {
  Value a = s.operand(types);
  Shape wider = a.shape;
  for (int& extent : wider) extent = extent == 1 && s.one_in(2) ? s.between(2, 8) : extent;
  Value b = s.partner(types, wider);
  if (s.one_in(2)) std::swap(a, b);
  return {a, b};
}

enum class Form { kArithmetic, kBitwise, kComparison, kCall };

void binary(Script& s, Types types, const std::string& name, Form form, Binary f) {
  const auto [a, b] = two_operands(s, types);
  const std::vector<Array> both = in_common_type({a, b});
  const bool gives_mask =
      form == Form::kComparison || (form == Form::kBitwise && a.type == Type::Boolean && b.type == Type::Boolean);
  s.result(form == Form::kCall ? text(name, "(", a, ", ", b, ")") : text(a, " ", name, " ", b),
           tabulate(gives_mask ? Type::Boolean : both[0].type, joint_shape(a.shape, b.shape),
                    [&](const Index& i) { return f(both[0][i], both[1][i], both[0].type); }));
}

Number plus(Number a, Number b, Type type) {
  if (type == Type::F32) return static_cast<float>(a) + static_cast<float>(b);
  if (type == Type::F64) return static_cast<double>(a) + static_cast<double>(b);
  return is_signed(type) ? exactly(a + b, type) : wrapped(bits_of(a) + bits_of(b), type);
}

Number minus(Number a, Number b, Type type) {
  if (is_floating(type)) return plus(a, -b, type);
  return is_signed(type) ? exactly(a - b, type) : wrapped(bits_of(a) - bits_of(b), type);
}

// A product must be exact, because a compiler may fuse it with a later sum.
Number times(Number a, Number b, Type type) {
  if (!is_floating(type) && !is_signed(type)) return wrapped(bits_of(a) * bits_of(b), type);
  if (std::isfinite(a * b) && std::fma(a, b, -(a * b)) != 0) throw Unspecified{};
  return exactly(a * b, type);
}

// The sign of a zero is not followed, so nothing is divided by one.
Number over(Number a, Number b, Type type) {
  if (b == 0) throw Unspecified{};
  if (type == Type::F32) return static_cast<float>(a) / static_cast<float>(b);
  if (type == Type::F64) return static_cast<double>(a) / static_cast<double>(b);
  return exactly((a - std::fmod(a, b)) / b, type);
}

Number remainder(Number a, Number b, Type type) { return a - over(a, b, type) * b; }

void ceiling_division(Script& s) {
  const auto [a, b] = two_operands(s, only(Type::I8) | only(Type::U16) | only(Type::I32) | only(Type::I64));
  const Type type = common_type(a.type, b.type);
  s.result(text("cdiv(", a, ", ", b, ")"),
           tabulate(type, joint_shape(a.shape, b.shape), [&, &x = a, &y = b](const Index& i) {
             return over(x[i], y[i], type) + (std::fmod(x[i], y[i]) * y[i] > 0 ? 1 : 0);
           }));
}

void shift_bits(Script& s, bool left) {
  const Value a = s.operand(kIntegers), b = s.partner(kIntegers, a.shape);
  const Type type = promoted(a.type);
  s.result(text(a, left ? " << (" : " >> (", b, " & 31)"), tabulate(type, a.shape, [&](const Index& i) {
             const int by = static_cast<int>(bits_of(b[i]) & 31);
             return left ? wrapped(bits_of(a[i]) << by, type) : std::floor(std::ldexp(a[i], -by));
           }));
}

/// The result has the operand's promoted type, unless `type` says otherwise.
void unary(Script& s, Types types, const std::string& name, Number (*f)(Number, Type), Type type = Type::Other) {
  const Value a = s.operand(types);
  s.result(text(name, "(", a, ")"), tabulate(type == Type::Other ? promoted(a.type) : type, a.shape,
                                             [&](const Index& i) { return f(a[i], a.type); }));
}

Number square_root(Number x, Type type) {
  return type == Type::F64 ? std::sqrt(static_cast<double>(x)) : std::sqrt(static_cast<float>(x));
}

Number smaller(Number a, Number b, Type /*type*/) { return a < b || std::isnan(a) ? a : b; }
Number larger(Number a, Number b, Type /*type*/) { return a > b || std::isnan(a) ? a : b; }

void ternary(Script& s, const std::string& name, Number (*f)(Number, Number, Number, Type)) {
  const Value a = s.operand(kNumbers), b = s.partner(only(a.type), a.shape), c = s.partner(kNumbers, a.shape);
  const std::vector<Array> all = in_common_type({a, b, c});
  const Type type = all[0].type;
  if (is_floating(type) != is_floating(a.type) || is_signed(type) != is_signed(promoted(a.type))) throw Unspecified{};
  if (!is_floating(type) && type != promoted(a.type)) throw Unspecified{};
  s.result(text(name, "(", a, ", ", b, ", ", c, ")"),
           tabulate(type, a.shape, [&](const Index& i) { return f(all[0][i], all[1][i], all[2][i], type); }));
}

void where(Script& s) {
  const auto [a, b] = two_operands(s, kAnyType);
  const Shape shape = joint_shape(a.shape, b.shape);
  const Value condition = s.mask(shape);
  const std::vector<Array> both = a.type == b.type ? std::vector<Array>{a, b} : in_common_type({a, b});
  s.result(text("where(", condition, ", ", a, ", ", b, ")"),
           tabulate(both[0].type, shape, [&](const Index& i) { return both[condition[i] != 0 ? 0 : 1][i]; }));
}

void cast(Script& s) {
  const Value a = s.operand(kAnyType);
  const Type type = s.type_in(kAnyType);
  s.result(text("cast<", type, ">(", a, ")"), converted(a, type));
}

void bitcast(Script& s) {
  const Value a = s.operand(kNumbers);
  const Type type = s.type_in(kNumbers);
  if (width_of(type) != width_of(a.type)) throw Unspecified{};
  s.result(text("bitcast<", type, ">(", a, ")"), tabulate(type, a.shape, [&](const Index& i) {
             if (is_floating(a.type) && (a[i] == 0 || std::isnan(a[i]))) throw Unspecified{};
             return decoded(encoded(a[i], a.type), type);
           }));
}

void map(Script& s) {
  const Value a = s.operand(kNumbers), b = s.partner(only(a.type), a.shape);
  const std::string low = s.new_name(), high = s.new_name();
  s.line(text("const auto [", low, ", ", high, "] = map([](", a.type, " x, ", a.type,
              " y) { return x < y ? tuple(x, y) : tuple(y, x); }, ", a, ", ", b, ");"));
  s.result(low, tabulate(a.type, a.shape, [&](const Index& i) { return a[i] < b[i] ? a[i] : b[i]; }));
  s.result(high, tabulate(a.type, a.shape, [&](const Index& i) { return a[i] < b[i] ? b[i] : a[i]; }));
}

/// A variable of any type and layout is assigned a tile, and then added to in a loop.
void assignment(Script& s) {
  const Value a = s.operand(kNumbers), step = s.partner(only(Type::I8) | only(Type::I32), a.shape);
  const Type type = s.type_in(kNumbers);
  const std::string name = s.new_name();
  const std::string start = s.one_in(2)   ? s.loaded(s.data(type, a.shape)).name
                            : s.one_in(2) ? text("zeros<", type, ", ", a.shape, ">()")
                                          : text("Tile<", type, ", ", a.shape, ">(", a, ")");
  s.line(text("auto ", name, " = ", start, ";"));
  s.line(a.type == type ? text(name, " = ", a, ";") : text(name, " = cast<", type, ">(", a, ");"));
  const bool holds_sum = type == Type::I32 || type == Type::I64 || type == Type::F32 || type == Type::F64;
  s.line(text("for (int k = 0; k < zero + 2; ++k) ", name,
              holds_sum ? text(" += ", step) : text(" = cast<", type, ">(", name, " + ", step, ")"), ";"));
  Array total = converted(a, type);
  for (int k = 0; k < 2; ++k) {
    const std::vector<Array> both = in_common_type({total, step});
    const auto lane = [&](const Index& i) { return plus(both[0][i], both[1][i], both[0].type); };
    total = converted(tabulate(both[0].type, a.shape, lane), type);
  }
  s.result(name, total);
}

void constant(Script& s) {
  const Value model = s.operand(kAnyType), x = s.fresh(s.type_in(kAnyType), {});
  const bool zero = s.one_in(3), like = s.one_in(2);
  const Number lane = zero ? 0 : converted(x.values[0], x.type, model.type);
  const std::string arguments = text("<", model.type, ", ", model.shape, ">(");
  s.result(like ? (zero ? text("zeros_like(", model, ")") : text("full_like(", model, ", ", x, ")"))
                : (zero ? text("zeros", arguments, ")") : text("full", arguments, x, ")")),
           tabulate(model.type, model.shape, [&](const Index&) { return lane; }));
}

}  // namespace

#define BINARY(types, name, form, ...)                                                              \
  {                                                                                                 \
    name, [](Script& s) {                                                                           \
      binary(s, types, name, Form::form,                                                            \
             [](Number a, Number b, [[maybe_unused]] Type type) -> Number { return __VA_ARGS__; }); \
    }                                                                                               \
  }
#define UNARY(types, name, result, ...)                                                                              \
  {                                                                                                                  \
    "unary " name, [](Script& s) {                                                                                   \
      unary(                                                                                                         \
          s, types, name, [](Number a, [[maybe_unused]] Type type) -> Number { return __VA_ARGS__; }, Type::result); \
    }                                                                                                                \
  }

const std::vector<Operation>& lanewise_operations() {
  static const std::vector<Operation> operations = {
      BINARY(kAnyType, "+", kArithmetic, plus(a, b, type)),
      BINARY(kAnyType, "-", kArithmetic, minus(a, b, type)),
      BINARY(kAnyType, "*", kArithmetic, times(a, b, type)),
      BINARY(kNumbers, "/", kArithmetic, over(a, b, type)),
      BINARY(kIntegers, "%", kArithmetic, remainder(a, b, type)),
      BINARY(kIntegers | kMasks, "&", kBitwise, wrapped(bits_of(a) & bits_of(b), type)),
      BINARY(kIntegers | kMasks, "|", kBitwise, wrapped(bits_of(a) | bits_of(b), type)),
      BINARY(kMasks | only(Type::U8), "^", kBitwise, wrapped(bits_of(a) ^ bits_of(b), type)),
      BINARY(kMasks | only(Type::F16), "&&", kComparison, a != 0 && b != 0),
      BINARY(kMasks | only(Type::I64), "||", kComparison, a != 0 || b != 0),
      BINARY(kAnyType, "==", kComparison, a == b),
      BINARY(kAnyType, "!=", kComparison, a != b),
      BINARY(kAnyType, "<", kComparison, a < b),
      BINARY(kAnyType, "<=", kComparison, a <= b),
      BINARY(kAnyType, ">", kComparison, a > b),
      BINARY(kAnyType, ">=", kComparison, a >= b),
      BINARY(only(Type::U32) | only(Type::U64), "mul_high", kCall, static_cast<std::uint64_t>(__uint128_t{bits_of(a)} * bits_of(b) >> width_of(type))),
      BINARY(kNumbers, "min", kCall, smaller(a, b, type)),
      BINARY(kNumbers, "max", kCall, larger(a, b, type)),
      UNARY(kNumbers, "-", Other, minus(0, a, promoted(type))),
      UNARY(kIntegers, "~", Other, wrapped(~bits_of(a), promoted(type))),
      UNARY(kAnyType, "!", Boolean, a == 0),
      UNARY(kNumbers, "abs", Other, exactly(std::abs(a), promoted(type))),
      UNARY(kFloats, "floor", Other, std::floor(a)),
      UNARY(kFloats, "ceil", Other, std::ceil(a)),
      UNARY(kFloats, "trunc", Other, std::trunc(a)),
      UNARY(kFloats, "round", Other, a - std::remainder(std::isinf(a) ? 0 : a, 1.0L)),
      UNARY(kFloats, "sqrt", Other, square_root(a, type)),
      UNARY(kFloats, "isnan", Boolean, std::isnan(a)),
      UNARY(kFloats, "isinf", Boolean, std::isinf(a)),
      UNARY(kIntegers, "popcount", I32, std::popcount(encoded(a, type))),
      UNARY(kIntegers, "countl_zero", I32, std::countl_zero(encoded(a, type)) - 64 + width_of(type)),
      UNARY(kIntegers, "countr_zero", I32, a == 0 ? width_of(type) : std::countr_zero(encoded(a, type))),
      {"<<", [](Script& s) { shift_bits(s, true); }},
      {">>", [](Script& s) { shift_bits(s, false); }},
      {"cdiv", ceiling_division},
      {"clamp",
       [](Script& s) {
         ternary(s, "clamp",
                 [](Number x, Number low, Number high, Type t) { return smaller(larger(x, low, t), high, t); });
       }},
      {"fma",
       [](Script& s) {
         ternary(s, "fma", [](Number a, Number b, Number c, Type t) { return plus(times(a, b, t), c, t); });
       }},
      {"where", where},
      {"cast", cast},
      {"bitcast", bitcast},
      {"map", map},
      {"assignment", assignment},
      {"constant", constant},
  };
  return operations;
}

}  // namespace tegula::test
