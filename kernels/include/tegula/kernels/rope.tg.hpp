#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// {tokens, cdiv(heads, HEADS), cdiv(pairs, PAIRS)} programs. A head has 2 * pairs elements, and pair j is elements 2j
/// and 2j + 1 if ADJACENT, else j and j + pairs.
template <class T, int HEADS, int PAIRS, bool ADJACENT>
void rope(const T* in, const Wide<T>* cosines, const Wide<T>* sines, T* out, int64_t heads, int64_t pairs) {
  const int64_t token = program_id(Axis::X), first_pair = program_id(Axis::Z) * PAIRS;
  auto h = column(program_id(Axis::Y) * HEADS + arange<0, HEADS>());
  auto j = first_pair + arange<0, PAIRS>();
  auto head = (token * heads + h) * (2 * pairs);
  // Every head reads the angles for itself, which costs less than passing them between threads.
  auto angle = broadcast<HEADS, PAIRS>(token * pairs + j);
  auto c = load(cosines + angle, j < pairs), s = load(sines + angle, j < pairs);
  if constexpr (ADJACENT) {
    auto k = 2 * first_pair + arange<0, 2 * PAIRS>();
    auto live = h < heads && k < 2 * pairs;
    auto [x, y] = split(reshape<HEADS, PAIRS, 2>(load(in + head + k, live)));
    store(out + head + k, reshape<HEADS, 2 * PAIRS>(join(x * c - y * s, x * s + y * c)), live);
  } else {
    auto live = h < heads && j < pairs;
    auto x = load(in + head + j, live);
    auto y = load(in + head + pairs + j, live);
    store(out + head + j, x * c - y * s, live);
    store<unordered>(out + head + pairs + j, x * s + y * c, live);
  }
}
TG_KERNEL(Rope, rope, HEADS = 16, PAIRS = 64, ADJACENT = false);

}  // namespace tegula::kernels
