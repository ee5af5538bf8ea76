// What checked mode does around + - * / and % on tiles.
#pragma once

#include "values.hpp"

namespace tegula::detail {

template <class X>
uint64_t origin_of([[maybe_unused]] const X& x) {
  if constexpr (!Address<ElementOf<X>>) {
    return 0;
  } else if constexpr (!AnyTile<X>) {
    return reinterpret_cast<uint64_t>(x);
  } else {
    return x.origin.address;
  }
}

template <class R, class A, class B>
R with_origin(R result, [[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  if constexpr (Address<ElementOf<R>>) result.origin.address = origin_of(a) | origin_of(b);
  return result;
}

template <char OP, class T>
bool overflows(T a, T b) {
  const auto x = uint64_t(int64_t(a)), y = uint64_t(int64_t(b));
  const auto wrapped = int64_t(OP == '+' ? x + y : OP == '-' ? x - y : x * y);
  if constexpr (OP == '/' || OP == '%') {
    return a == lowest<T> && b == -1;
  } else if constexpr (sizeof(T) == 4) {
    return wrapped != T(wrapped);
  } else if constexpr (OP == '*') {
#if TG_GPU
    return __mul64hi(a, b) != wrapped >> 63;
#else
    T product;
    return __builtin_mul_overflow(a, b, &product);
#endif
  } else {
    return ((a < 0) == (b < 0)) == (OP == '+') && (wrapped < 0) != (a < 0);
  }
}

template <char OP, class A, class B>
void check_arithmetic(Operator<OP> /*operation*/, const A& a, const B& b, Site site) {
  if constexpr (!TG_CHECK_BOUNDS && Integer<ElementOf<A>> && Integer<ElementOf<B>>) {
    using T = decltype(some<ElementOf<A>>() + some<ElementOf<B>>());
    constexpr bool kDivides = OP == '/' || OP == '%';
    if constexpr (kDivides || Signed<T>) {
      using S = JointShape<A, B>;
      constexpr Layout kLayout = joint_layout<S, A, B>();
      constexpr int kRegisters = register_bits(S::kBits, kLayout), kCount = 1 << count_bits(kRegisters);
      const auto& left = view_of<S, kLayout>(a);
      const auto& right = view_of<S, kLayout>(b);
      // Masked-off lanes load 0, and dividing by those is no fault.
      const int filled = this_program.first_filled;
      const int excused = Same<ShapeOf<B>, S> ? filled : AnyTile<B> && filled != highest<int> ? 0 : highest<int>;
      const int first = first_index<kLayout>(thread());
      Finding finding;
      TG_ROLLED
      for (int r = 0; r < kCount && finding.fault == Fault::kNone; ++r) {
        const int index = first | deposit<kRegisters>(r);
        if (!is_real<S>(index) || !is_owner<kLayout>()) continue;
        const T x = left(r), y = right(r);
        if (Signed<T> && overflows<OP>(x, y)) finding.fault = Fault::kOverflow;
        if (kDivides && y == 0 && position_of<S>(index) < excused) finding.fault = Fault::kDivision;
        finding.position = position_of<S>(index);
        finding.left = int64_t(x);
        finding.right = int64_t(y);
      }
      finding.operation = OP;
      finding.bytes = sizeof(T);
      constexpr Dims kDims = S::dims();
      settle(finding, kDims, site);
    }
  }
}

template <class C>
void check_condition(const C& condition, const char* message, Site site) {
  if constexpr (AnyTile<C>) {
    check_lanes<ShapeOf<C>, layout_of<C>()>(
        site, message,
        [](Finding& finding, int position, auto passes) {
          if (bool(passes)) return;
          finding.fault = Fault::kFailedCheck;
          finding.position = position;
        },
        condition);
  } else if (!condition) {
    // Inside the function of a `map`, threads differ and cannot meet. The program ends at its next access.
    publish({Fault::kFailedCheck}, Dims{}, site, message);
  }
}

}  // namespace tegula::detail
