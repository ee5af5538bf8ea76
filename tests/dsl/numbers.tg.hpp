// Kernels for conversions, functions and random numbers.
#pragma once
#include <tegula/dsl.hpp>

namespace numbers {

using namespace tg;

template <class T>
void narrow(const T* codes, float* decoded, int code_count, const float* floats, const double* doubles,
            const int64_t* integers, T* encoded, int count) {
  for (auto [i, live] : tiles<1024>(code_count)) store(decoded + i, load(codes + i, live), live);
  for (auto [i, live] : tiles<1024>(count)) {
    store(encoded + i, load(floats + i, live), live);
    store(encoded + count + i, load(doubles + i, live), live);
    store(encoded + 2 * count + i, load(integers + i, live), live);
  }
  if (program_id(0) == 0) store(decoded + code_count + arange<0, 2>(), join(lowest<T>, highest<T>));
}
TG_KERNEL(Narrow, narrow);

/// Each function of a tile, and then of a plain number, which must find the same overload.
template <class T>
void functions(const T* in, T* out) {
  const auto i = arange<0, 256>();
  const auto each = [&out](auto x, auto offset, int step) {
    const auto put = [&](auto y) {
      store(out + offset, y);
      out += step;
    };
    put(exp(x));
    put(exp2(x));
    put(expm1(x));
    put(log(x));
    put(log2(x));
    put(log1p(x));
    put(pow(x, T(1.5)));
    put(rsqrt(x));
    put(sin(x));
    put(cos(x));
    put(tanh(x));
    put(erf(x));
    put(sigmoid(x));
    put(round(x));
  };
  each(load(in + i), i, 256);
  each(load(in), 0, 1);
}
TG_KERNEL(Functions, functions);

inline void draw(uint32_t* words, float* uniform, float* normal, uint64_t seed, uint64_t first) {
  const auto i = program_id(0) * 256 + arange<0, 256>();
  const auto [a, b, c, d] = randint4(seed, first + i);
  store(words + 5 * i, a);
  store(words + 5 * i + 1, b);
  store(words + 5 * i + 2, c);
  store(words + 5 * i + 3, d);
  store(words + 5 * i + 4, randint(seed, first + i));
  store(uniform + i, rand(seed, first + i));
  store(normal + i, randn(seed, first + i));
}
TG_KERNEL(Draw, draw);

inline void show(const f16* x) {
  const auto i = arange<0, 3>();
  print("program {}: {} {} {} 100% {}", program_id(0), trans(load(x + column(i) * 2 + arange<0, 2>())), i < 2,
        highest<uint64_t>, -0.25);
}
TG_KERNEL(Show, show);

}  // namespace numbers
