// Kernels that measure the device itself. The clock and the bare matrix instructions are no part of the language.
#pragma once
#include <tegula/dynamic_kernel.hpp>
#include <tegula/timing.hpp>

namespace tegula::detail {

/// `(int64_t cycles)`: keeps a GPU busy.
const DynamicKernel& spin_kernel();

inline constexpr int kCopyBlock = 4096;
/// `(const float* from, float* to)`: each program copies `kCopyBlock` elements.
const DynamicKernel& copy_kernel();

struct ArithmeticProbe {
  DynamicKernel kernel;  // (double* out, int rounds), with an element of `out` for each program
  double flops_per_round;
};
ArithmeticProbe arithmetic_probe(Arithmetic kind, int architecture);

}  // namespace tegula::detail
