// Faults of plain numbers and pointers. No library can wrap those operators, so on the CPU the kernel is compiled with
// the compiler's own checks for them, which call these handlers.
#pragma once

#include "values.hpp"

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
  if (is_library_file(where.file)) return;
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

struct SanitizedConversion {
  const char* file;
  unsigned line, column;
  const uint16_t *from, *to;  // a float's is a kind, then its width
};

inline void fail_plain_conversion(const void* description, const void* handle) {
  const auto& where = *static_cast<const SanitizedConversion*>(description);
  if (is_in_map[0] || is_library_file(where.file) || where.from[1] > 64) return;
  const auto bits = reinterpret_cast<uint64_t>(handle);
  Finding finding{Fault::kMisfit};
  finding.real = where.from[1] == 32 ? __builtin_bit_cast(float, uint32_t(bits)) : __builtin_bit_cast(double, bits);
  finding.bytes = 1 << (where.to[1] / 2 - 3);
  finding.to_signed = where.to[1] % 2 == 1;
  settle(finding, Dims{}, {where.file, int(where.line)});
}

// The linker's names for the two ends of this module.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

/// The function of a `map` may use the stack, constant tables, and the program's own state.
__attribute__((no_sanitize("address", "kernel-address"))) inline void watch_plain_access(const void* address) {
  if (!is_in_map[0]) return;
  const auto at = reinterpret_cast<uint64_t>(address), stack = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
#define TG_WITHIN(first, bytes) (at - reinterpret_cast<uint64_t>(first) < uint64_t(bytes))
  constexpr int kEntryFrame = 64 << 10;  // It holds the arguments.
  if (at - stack < reinterpret_cast<uint64_t>(program_frame) + kEntryFrame - stack ||
      TG_WITHIN(__ehdr_start, _end - __ehdr_start) || TG_WITHIN(&this_program, sizeof this_program) ||
      TG_WITHIN(&current_place, sizeof current_place) || address == is_in_map || address == has_failed) {
    return;
  }
#undef TG_WITHIN
  is_in_map[0] = false;
  fail_access_in_map({__FILE__, 0});
}

}  // namespace tegula::detail

#define TG_HANDLER(name)                                                                                          \
  extern "C" __attribute__((used, no_sanitize("address", "kernel-address"))) inline void __asan_##name##_noabort( \
      void* address) {                                                                                            \
    tegula::detail::watch_plain_access(address);                                                                  \
  }
#define TG_HANDLERS(size) TG_HANDLER(load##size) TG_HANDLER(store##size)
#ifdef TG_WATCHES_POINTERS
TG_HANDLERS(1)
TG_HANDLERS(2)
TG_HANDLERS(4)
TG_HANDLERS(8)
TG_HANDLERS(16)
TG_HANDLERS(N)
extern "C" __attribute__((used)) inline void __asan_handle_no_return() {}
#endif
#undef TG_HANDLERS
#undef TG_HANDLER

extern "C" __attribute__((used)) inline void __ubsan_handle_float_cast_overflow(void* where, void* operand) {
  tegula::detail::fail_plain_conversion(where, operand);
}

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
