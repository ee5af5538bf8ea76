#pragma once
#include <tegula/dsl.hpp>

namespace complex_numbers {

constexpr int kFormulas = 17;

template <class T>
void formulas(const tg::complex<T>* as, const tg::complex<T>* bs, tg::complex<T> c, tg::complex<T>* out, T* reals,
              int n) {
  using namespace tg;
  for (auto [i, live] : tiles<256>(n)) {
    auto a = load(as + i, live), b = load(bs + i, live, 1);
    auto running = a;
    running *= b;
    running += 2;
    int row = 0;
    const auto put = [&, i = i, live = live](auto value) { store<unordered>(out + row++ * n + i, value, live); };
    put(a + b), put(1.5 - a), put(a * b + c), put(a / b), put(conj(a) * real(b)), put(exp(a));
    put(log(a)), put(sqrt(a)), put(where(imag(a) > 0, a, -b)), put(polar(abs(a), real(b))), put(running);
    put(norm(a)), put(sin(a)), put(cos(a)), put(pow(a, i % 7 - 3)), put(pow(a, b));
    put(map([](auto z, auto w) { return z == w ? z : exp(z) / w; }, a, b));
    store<unordered>(reals + i, abs(a), live);
    store<unordered>(reals + n + i, arg(a), live);
  }
}
TG_KERNEL(Formulas, formulas);

/// The product of a 20 x 24 and a 24 x 40 matrix, the sums of its rows, their running sum, and its total.
template <class T>
void product(const tg::complex<T>* a, const tg::complex<T>* b, tg::complex<T>* out) {
  using namespace tg;
  auto i = arange<0, 20>();
  auto k = arange<0, 24>();
  auto j = arange<0, 40>();
  auto c = dot(load(a + column(i) * 24 + k), load(b + column(k) * 40 + j));
  store(out + column(i) * 40 + j, c);
  store(out + 800 + i, sum<1>(c));
  store(out + 820 + i, cumsum(sum<1>(c)));
  store(out + 840, sum(c));
}
TG_KERNEL(Product, product);

}  // namespace complex_numbers
