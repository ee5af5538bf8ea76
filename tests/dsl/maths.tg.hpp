// Kernels for the accuracy of functions, and for integers that meet floats.
#pragma once
#include <tegula/dsl.hpp>

namespace maths {

using namespace tg;

inline void tanh_and_exp(const float* x, float* tangents, float* powers, int n) {
  for (auto [i, live] : tiles<1024>(n)) {
    const auto lanes = load(x + i, live);
    store(tangents + i, tanh(lanes), live);
    store(powers + i, exp(lanes), live);
  }
}
TG_KERNEL(TanhAndExp, tanh_and_exp);

template <class From, class To>
void convert(const From* x, To* out, int n) {
  for (auto [i, live] : tiles<1024>(n)) store(out + i, cast<To>(load(x + i, live)), live);
}
TG_KERNEL(Convert, convert);

/// Each rounding of four lanes, and then of the first as a plain number.
template <class T>
void round_integers(const T* x, T* out) {
  const auto i = arange<0, 4>();
  const auto lanes = load(x + i);
  store(out + i, floor(lanes));
  store(out + 4 + i, ceil(lanes));
  store(out + 8 + i, trunc(lanes));
  store(out + 12 + i, round(lanes));
  const T first = load(x);
  store(out + 16, floor(first));
  store(out + 17, ceil(first));
  store(out + 18, trunc(first));
  store(out + 19, round(first));
}
TG_KERNEL(RoundIntegers, round_integers);

inline void of_plain_integers(double* out, int odd, int64_t square, int three) {
  store(out, sin(odd));
  store(out + 1, sqrt(square));
  store(out + 2, pow(three, 20));
  store(out + 3 + arange<0, 2>(), pow(full<float, 2>(-1), odd + arange<0, 2>()));
}
TG_KERNEL(OfPlainIntegers, of_plain_integers);

inline void fill_with_infinity(const f8e5m2* x, float* out) {
  const auto i = arange<0, 4>();
  store(out + i, load(x + i, i < 1, -infinity<float>));
  store(out + 4 + i, load(x + i, i < 1, infinity<f8e5m2>));
  store(out + 8 + i, full<f8e5m2, 4>(infinity<double>));
  store(out + 12 + i, cast<f8e5m2>(full<bf16, 4>(-infinity<float>)));
}
TG_KERNEL(FillWithInfinity, fill_with_infinity);

}  // namespace maths
