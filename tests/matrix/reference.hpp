// What the tests of products share.
#pragma once
#include <cstdint>

#include "kernels/arrays.hpp"

namespace tegula::test {

/// Both of the simulator's architectures, since they use different instructions.
template <class Body>
void on_every_architecture(const Body& body) {
  for (const Device device : every_device(Simulators::HopperAndAmpere)) {
    CAPTURE(device);
    body(Stream(device));
  }
}

/// The m x n product of a(i, k) and b(k, j), in C order.
template <class A, class B>
Doubles product(std::int64_t m, std::int64_t n, std::int64_t depth, const A& a, const B& b) {
  Doubles c(m * n);
  for (std::int64_t i = 0; i < m; ++i) {
    for (std::int64_t k = 0; k < depth; ++k) {
      const double left = a(i, k);
      for (std::int64_t j = 0; j < n; ++j) c[i * n + j] += left * b(k, j);
    }
  }
  return c;
}

}  // namespace tegula::test
