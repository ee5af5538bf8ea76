#include "compile/standard_headers.hpp"

#include <array>

namespace tegula::detail {
namespace {

constexpr std::array<Header, 2> kStandardHeaders = {{
    {"cstdint",
     "#pragma once\n#include <tegula/dsl/numbers.hpp>\nusing intptr_t = long; using uintptr_t = unsigned long;\n"
     "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;\n"
     "using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t; }\n"
     "#define INT8_MAX 127\n#define INT16_MAX 32767\n#define INT32_MAX 2147483647\n"
     "#define INT64_MAX 9223372036854775807L\n#define INT8_MIN (-128)\n#define INT16_MIN (-32768)\n"
     "#define INT32_MIN (-INT32_MAX - 1)\n#define INT64_MIN (-INT64_MAX - 1)\n#define UINT8_MAX 255\n"
     "#define UINT16_MAX 65535\n#define UINT32_MAX 4294967295U\n#define UINT64_MAX 18446744073709551615UL\n"
     "#define SIZE_MAX UINT64_MAX\n#define INT32_C(n) n\n#define UINT32_C(n) n##U\n#define INT64_C(n) n##L\n"
     "#define UINT64_C(n) n##UL\n"},
    {"cstddef",
     "#pragma once\nusing size_t = unsigned long; using ptrdiff_t = long;\n"
     "namespace std { using ::size_t; using ::ptrdiff_t; using nullptr_t = decltype(nullptr);\n"
     "enum class byte : unsigned char {}; }\n"},
}};

}  // namespace

std::span<const Header> standard_headers() { return kStandardHeaders; }

}  // namespace tegula::detail
