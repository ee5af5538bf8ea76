// Element types as run-time values.
#pragma once
#include <cstddef>
#include <string_view>
#include <tegula/detail/alias.hpp>
#include <tegula/dsl/complex_number.hpp>
#include <tegula/dsl/element_code.hpp>
#include <type_traits>

namespace tegula {

/// The type's spelling in a kernel, such as "bf16" or "int32_t".
std::string_view name_of(ElementType type);

/// Bytes an element; 0 for `Other`.
std::size_t size_of(ElementType type);

constexpr bool is_complex(ElementType type) { return type == ElementType::C64 || type == ElementType::C128; }

template <class T>
inline constexpr ElementType element_type_of = detail::ForeignComplex<std::remove_const_t<T>, float> ? ElementType::C64
                                               : detail::ForeignComplex<std::remove_const_t<T>, double>
                                                   ? ElementType::C128
                                                   : static_cast<ElementType>(detail::ElementCode<T>::kValue);

}  // namespace tegula
