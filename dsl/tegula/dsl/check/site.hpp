// How checked mode learns the user's line.
#pragma once

#include "../traits.hpp"

namespace tegula::detail {

struct Site {
  const char* file;
  int line;

  /// As a default argument, the place of the call.
  static Site here(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE()) {
    return {in_file, at_line};
  }
};

/// An operator has no default arguments, but the conversion of its operand has.
template <class X>
struct Located {
  X& operand;
  Site site;

  // Not for a type derived from X, which has operators of its own.
  template <Same<X> Y>
  Located(Y& x, Site where = Site::here()) : operand(x), site(where) {}
  template <class Y>
  requires Same<const Y, X> Located(const Y& x, Site where = Site::here()) : operand(x), site(where) {}
};

struct NoOrigin {};

/// The plain pointer that a tile of addresses was made from, which says whose bounds hold for it.
struct PointerOrigin {
  uint64_t address = 0;  // if unknown
};

template <class T>
using Origin = Either<Address<T>, PointerOrigin, NoOrigin>;

template <char OP>
struct Operator {};

// For lanewise.hpp, on which their definitions in values.hpp depend.
template <class T, class X>
void check_cast(const X& x, Site site);
template <class T>
void check_multiple(T x, int factor, Site site);
template <class F>
auto watched(const F& f);

}  // namespace tegula::detail

// Inside a tile's class. operators.hpp has the unchecked forms by these names, and check/arithmetic.hpp the rest.
#define TG_LOCATED_OPERATOR(Self, op, name)                                                       \
  template <class Right>                                                                          \
  friend auto operator op(Located<const Self> left, const Right& right) {                         \
    check_arithmetic(Operator<#op[0]>{}, left.operand, right, left.site);                         \
    return with_origin(name(left.operand, right), left.operand, right);                           \
  }                                                                                               \
  template <class Left>                                                                           \
  requires(!AnyTile<Left>) friend auto operator op(const Left& left, Located<const Self> right) { \
    check_arithmetic(Operator<#op[0]>{}, left, right.operand, right.site);                        \
    return with_origin(name(left, right.operand), left, right.operand);                           \
  }                                                                                               \
  template <class Right>                                                                          \
  friend Self& operator op##=(Located<Self> left, const Right& right) {                           \
    check_arithmetic(Operator<#op[0]>{}, left.operand, right, left.site);                         \
    return name##_in_place(left.operand, right);                                                  \
  }
#define TG_LOCATED_OPERATORS(Self)              \
  TG_LOCATED_OPERATOR(Self, +, unchecked_plus)  \
  TG_LOCATED_OPERATOR(Self, -, unchecked_minus) \
  TG_LOCATED_OPERATOR(Self, *, unchecked_times) \
  TG_LOCATED_OPERATOR(Self, /, unchecked_over)  \
  TG_LOCATED_OPERATOR(Self, %, unchecked_remainder)
