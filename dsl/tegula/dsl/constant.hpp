// A template constant as a run-time value of the host.
#pragma once
#include <tegula/dsl/numbers.hpp>

namespace tegula {
namespace detail {

template <class T>
concept Enumeration = __is_enum(T);

template <class T>
concept ConstantValue = Enumeration<T> ||(!__is_class(T) && requires(T value) { value % 2; });

}  // namespace detail

/// An integer, a `bool` or an enumerator. A macro cannot split `BLOCK = 1024`, but it can put one type before it.
struct Constant {
  template <detail::ConstantValue T>
  constexpr Constant(T x) : value(static_cast<long long>(x)) {}

  constexpr operator long long() const { return value; }

  template <detail::Enumeration T>
  constexpr operator T() const {
    return static_cast<T>(value);
  }

  template <detail::Enumeration T>
  constexpr bool operator==(T other) const {
    return value == static_cast<long long>(other);
  }

  long long value;
};

template <class T>
constexpr auto cdiv(T a, Constant b) {
  return cdiv(a, b.value);
}

}  // namespace tegula
