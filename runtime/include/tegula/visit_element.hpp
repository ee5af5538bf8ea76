// From an element type as a run-time value to the type itself.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/dsl/numbers.hpp>
#include <tegula/element_type.hpp>

namespace tegula {

/// Gives `visitor(T{})` for the type `T` that `type` names. `Other` is visited as bytes, `std::uint8_t`, and a complex
/// type as its parts.
template <class Visitor>
auto visit_element(ElementType type, Visitor&& visitor) {
  switch (type) {
    case ElementType::Boolean:
      return visitor(bool{});
    case ElementType::I8:
      return visitor(std::int8_t{});
    case ElementType::I16:
      return visitor(std::int16_t{});
    case ElementType::U16:
      return visitor(std::uint16_t{});
    case ElementType::I32:
      return visitor(std::int32_t{});
    case ElementType::U32:
      return visitor(std::uint32_t{});
    case ElementType::I64:
      return visitor(std::int64_t{});
    case ElementType::U64:
      return visitor(std::uint64_t{});
    case ElementType::F8E4M3:
      return visitor(f8e4m3{});
    case ElementType::F8E5M2:
      return visitor(f8e5m2{});
    case ElementType::F16:
      return visitor(f16{});
    case ElementType::BF16:
      return visitor(bf16{});
    case ElementType::F32:
    case ElementType::C64:
      return visitor(float{});
    case ElementType::F64:
    case ElementType::C128:
      return visitor(double{});
    default:
      return visitor(std::uint8_t{});
  }
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
