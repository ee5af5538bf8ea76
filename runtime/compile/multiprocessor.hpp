// What one multiprocessor of each architecture holds.
#pragma once

namespace tegula::detail {

struct Multiprocessor {
  int capability;
  int warps;
  int programs;
  int shared_kib;  // of which the driver keeps 1 for each program
};

inline constexpr int kMultiprocessorRegisters = 65536;

inline constexpr Multiprocessor kMultiprocessors[] = {
    {75, 32, 16, 64},   {80, 64, 32, 164},  {86, 48, 16, 100},  {87, 48, 16, 164},
    {89, 48, 24, 100},  {90, 64, 32, 228},  {100, 64, 32, 228}, {103, 64, 32, 228},
    {110, 48, 24, 228}, {120, 48, 24, 100}, {121, 48, 24, 100},
};

/// Null for an architecture that is not known.
constexpr const Multiprocessor* multiprocessor_of(int capability) {
  for (const Multiprocessor& known : kMultiprocessors) {
    if (known.capability == capability) return &known;
  }
  return nullptr;
}

/// What every card from sm_80 has.
inline constexpr Multiprocessor kLeastMultiprocessor = *multiprocessor_of(86);

}  // namespace tegula::detail
