// matrix_gpu.hpp, as a host compiler sees it.
#pragma once

#include "operands.hpp"
#include "shared_simulated.hpp"

namespace tegula::detail {

struct GroupProduct {
  Operand type;
  int columns;
  void *upper, *lower;
  const LeftFragment* fragment;  // null if `left` describes the operand
  uint64_t left, right;
  bool left_transposed, right_transposed, add;
};

TG_HOOK(void tegula_simulator_load_matrices(unsigned* /*to*/, unsigned /*row*/, bool /*transpose*/))
TG_HOOK(void tegula_simulator_warp_multiply(Operand /*type*/, void* /*upper*/, void* /*lower*/, const unsigned* /*a*/,
                                            const unsigned* /*b*/))
TG_HOOK(void tegula_simulator_multiply_doubles(double* /*upper*/, double* /*lower*/, const DepthPair* /*operands*/))
TG_HOOK(void tegula_simulator_group_multiply(const GroupProduct* /*product*/))
TG_HOOK(void tegula_simulator_group_barrier())
TG_HOOK(void tegula_simulator_commit_products())
TG_HOOK(void tegula_simulator_wait_for_products(int /*left*/))

template <bool TRANSPOSE>
void load_matrices(unsigned (&to)[4], unsigned row) {
  tegula_simulator_load_matrices(to, row, TRANSPOSE);
}

template <Operand TYPE, class Sum>
void warp_multiply(Sum* upper, Sum* lower, const LeftFragment& a, const unsigned* b) {
  tegula_simulator_warp_multiply(TYPE, upper, lower, a.word, b);
}

inline void warp_multiply(double* upper, double* lower, DepthPair top, DepthPair bottom, DepthPair right) {
  const DepthPair operands[] = {top, bottom, right};
  tegula_simulator_multiply_doubles(upper, lower, operands);
}

template <class T>
void pin(T& /*x*/) {}
inline void keep_alive(const LeftFragment* /*fragments*/, int /*count*/) {}
inline void begin_group_products() { tegula_simulator_group_barrier(); }
inline void commit_group_products() { tegula_simulator_commit_products(); }
template <int LEFT>
void wait_for_group_products() {
  tegula_simulator_wait_for_products(LEFT);
}

template <Operand TYPE, bool LEFT_TRANSPOSED, bool RIGHT_TRANSPOSED, int N, class Sum, class Left>
void group_multiply(Columns<N> /*columns*/, Sum* upper, Sum* lower, const Left& a, uint64_t b, bool add) {
  GroupProduct product{TYPE, N, upper, lower, nullptr, 0, b, LEFT_TRANSPOSED, RIGHT_TRANSPOSED, add};
  if constexpr (Same<Left, LeftFragment>) {
    product.fragment = &a;
  } else {
    product.left = a;
  }
  tegula_simulator_group_multiply(&product);
}

}  // namespace tegula::detail
