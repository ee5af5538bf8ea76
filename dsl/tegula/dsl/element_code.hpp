// The names that the host and a compiled entry point share for types.
#pragma once
#include <tegula/dsl/numbers.hpp>

namespace tegula {

/// `Other` is a struct, `void` or a pointer. A complex type is named by all its bits. Bundles store these values.
enum class ElementType {
  Other,
  Boolean,
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128
};

enum class ParameterKind { Pointer, Number, Struct, Tensor };

namespace detail {

template <class T, bool IS_ENUM = __is_enum(T)>
struct ElementCode {
  enum { kValue = static_cast<int>(ElementType::Other) };
};
template <class T>
struct ElementCode<const T, false> : ElementCode<T> {};
template <class T>
struct ElementCode<T, true> : ElementCode<__underlying_type(T)> {};

#define TG_ELEMENT_CODE(Type, code)           \
  template <>                                 \
  struct ElementCode<Type> {                  \
    enum { kValue = static_cast<int>(code) }; \
  }
TG_ELEMENT_CODE(bool, ElementType::Boolean);
TG_ELEMENT_CODE(char, char(-1) < 0 ? ElementType::I8 : ElementType::U8);
TG_ELEMENT_CODE(signed char, ElementType::I8);
TG_ELEMENT_CODE(unsigned char, ElementType::U8);
TG_ELEMENT_CODE(short, ElementType::I16);
TG_ELEMENT_CODE(unsigned short, ElementType::U16);
TG_ELEMENT_CODE(int, ElementType::I32);
TG_ELEMENT_CODE(unsigned, ElementType::U32);
TG_ELEMENT_CODE(long, ElementType::I64);
TG_ELEMENT_CODE(unsigned long, ElementType::U64);
TG_ELEMENT_CODE(long long, ElementType::I64);
TG_ELEMENT_CODE(unsigned long long, ElementType::U64);
TG_ELEMENT_CODE(f8e4m3, ElementType::F8E4M3);
TG_ELEMENT_CODE(f8e5m2, ElementType::F8E5M2);
TG_ELEMENT_CODE(f16, ElementType::F16);
TG_ELEMENT_CODE(bf16, ElementType::BF16);
TG_ELEMENT_CODE(float, ElementType::F32);
TG_ELEMENT_CODE(double, ElementType::F64);
TG_ELEMENT_CODE(complex<float>, ElementType::C64);
TG_ELEMENT_CODE(complex<double>, ElementType::C128);
#undef TG_ELEMENT_CODE

}  // namespace detail
}  // namespace tegula
