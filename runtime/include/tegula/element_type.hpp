// Element types as run-time values.
#pragma once
#include <cstddef>
#include <string_view>
#include <tegula/detail/alias.hpp>
#include <tegula/dsl/element_code.hpp>

namespace tegula {

/// The type's spelling in a kernel, such as "bf16" or "int32_t".
std::string_view name_of(ElementType type);

/// Bytes an element; 0 for `Other`.
std::size_t size_of(ElementType type);

template <class T>
inline constexpr ElementType element_type_of = static_cast<ElementType>(detail::ElementCode<T>::kValue);

}  // namespace tegula
