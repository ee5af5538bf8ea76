// Every form of template and parameter that TG_KERNEL takes.
#pragma once
#include <cstddef>
#include <cstdint>
#include <tegula/dsl.hpp>

#include "add.tg.hpp"

namespace demo::inner {
using namespace tg;

enum class Activation { kNone, kRelu };

template <class In, class Out, std::size_t BLOCK, bool NEGATE, Activation ACTIVATION>
void convert(const In* __restrict__ x, Out* out, std::int64_t n) {
  auto i = program_id(0) * int{BLOCK} + arange<0, BLOCK>();
  auto t = cast<float>(load(x + i, i < n)) * (NEGATE ? -1.0F : 1.0F);
  if constexpr (ACTIVATION == Activation::kRelu) t = max(t, 0.0F);
  store(out + i, t, i < n);
}
TG_KERNEL(Convert, convert, BLOCK = 128, NEGATE = false, ACTIVATION = Activation::kNone);

struct Affine {
  double* out;
  float scale;
  std::int8_t offset;
};

inline void numbers(Affine affine, bool flag, std::int8_t small, std::uint64_t large, f16 narrow, double wide,
                    Activation activation) {
  store(affine.out, affine.scale * 2 + static_cast<float>(affine.offset));
  store(affine.out + 1, flag);
  store(affine.out + 2, small);
  store(affine.out + 3, large);
  store(affine.out + 4, narrow);
  store(affine.out + 5, wide);
  store(affine.out + 6, static_cast<int>(activation));
}
TG_KERNEL(Numbers, numbers);

}  // namespace demo::inner
