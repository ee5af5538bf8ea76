// How the library's host functions learn an element type from a buffer, a span or a raw pointer. Each is a thin
// template over a function in `detail::untyped`, so a new element type costs the host compiler nothing.
#pragma once
#include <tegula/argument.hpp>
#include <tegula/buffer.hpp>
#include <type_traits>
#include <utility>

namespace tegula::detail {

template <class T>
std::type_identity<T> element_behind(const Span<T>&);
template <class T>
std::type_identity<T> element_behind(const Pointer<T>&);
template <class T>
std::type_identity<T> element_behind(const Tensor<T>&);
template <class T>
std::type_identity<T> element_behind(T*);

template <class T>
using OurTwin = std::conditional_t<Twin<T, f16>, f16, std::conditional_t<Twin<T, bf16>, bf16, T>>;

/// The element type of a buffer, span or pointer, without `const`.
template <class Memory>
using Behind = OurTwin<std::remove_const_t<typename decltype(element_behind(std::declval<const Memory&>()))::type>>;

/// Parameters whose element type is that of another argument.
template <class Memory>
using InputLike = PointerParameter<const Behind<Memory>>;
template <class Memory>
using OutputLike = PointerParameter<Behind<Memory>>;

/// The type that arithmetic on its elements is done in.
template <class Memory>
using WideBehind = decltype(+Behind<Memory>());

template <class Memory>
concept Numbers = Real<Behind<Memory>> ||(std::is_integral_v<Behind<Memory>> && !std::is_same_v<Behind<Memory>, bool>);

/// `f16`, `bf16`, `float` or `double`.
template <class Memory>
concept Reals = Real<Behind<Memory>> && sizeof(Behind<Memory>) >= 2;

template <class Memory>
concept Integers = Numbers<Memory> && std::is_integral_v<Behind<Memory>>;

/// Memory for sums of `In`: of its wide type, or for integers of any 32- or 64-bit integers.
template <class Memory, class In>
concept SumsOf = std::is_same_v<Behind<Memory>, WideBehind<In>> ||
    (Integers<In>&& Integers<Memory> && sizeof(Behind<Memory>) >= 4);

/// A number of any type, which keeps its value until the library has compared it with the elements' range.
struct ExactNumber {
  template <class T>
  requires std::is_convertible_v<T, double> ExactNumber(const T& number) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = +number;
    } else {
      value = static_cast<double>(number);
    }
  }

  Argument value;
};

}  // namespace tegula::detail
