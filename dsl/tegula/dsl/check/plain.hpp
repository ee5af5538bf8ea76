// Faults in arithmetic on plain numbers. No library can wrap those operators, so on the CPU the kernel is compiled with
// the compiler's own checks for them, which call these handlers.
#pragma once

#include "program.hpp"

namespace tegula::detail {

/// As g++ and clang lay it out.
struct SanitizedOperation {
  const char* file;
  unsigned line, column;
  const uint16_t* type;  // a kind, then twice the logarithm of the width, plus one if signed
};

inline void fail_plain_operation(const void* description, char operation, const void* left, const void* right) {
  const auto& where = *static_cast<const SanitizedOperation*>(description);
  // The library's own arithmetic may wrap in lanes that are padding.
  if (this_program.launch == nullptr || is_library_file(where.file)) return;
  Finding finding;
  finding.bytes = 1 << (where.type[1] / 2 - 3);
  const auto value_of = [&](const void* handle) {
    const auto bits = reinterpret_cast<int64_t>(handle);
    return finding.bytes == 4 && where.type[1] % 2 == 1 ? int32_t(bits) : bits;
  };
  finding.operation = operation;
  finding.left = value_of(left);
  finding.right = value_of(right);
  finding.fault = operation == '/' && finding.right == 0 ? Fault::kDivision : Fault::kOverflow;
  settle(finding, Dims{}, {where.file, int(where.line)});
}

}  // namespace tegula::detail

#define TG_HANDLER(name, operation)                                                                          \
  extern "C" __attribute__((used)) inline void __ubsan_handle_##name(void* where, void* left, void* right) { \
    tegula::detail::fail_plain_operation(where, operation, left, right);                                     \
  }
TG_HANDLER(add_overflow, '+')
TG_HANDLER(sub_overflow, '-')
TG_HANDLER(mul_overflow, '*')
TG_HANDLER(divrem_overflow, '/')
#undef TG_HANDLER

extern "C" __attribute__((used)) inline void __ubsan_handle_negate_overflow(void* where, void* operand) {
  tegula::detail::fail_plain_operation(where, '-', nullptr, operand);
}
