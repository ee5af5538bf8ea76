#pragma once
#include <tegula/dsl.hpp>

#include "row_part.tg.hpp"
#include "standardise.tg.hpp"

namespace tegula::kernels {

/// As `normalise`, for rows of any length, with one program for each row or part of one.
template <class T, int CHUNK, bool CENTRED, bool ADDS, RowPass PASS, unsigned LOADS, unsigned STORES>
void normalise_long(const T* in, const T* residual, const T* weight, const T* bias, T* sums, T* out, Wide<T>* shares,
                    int64_t columns, int64_t stretch, int64_t in_pitch, int64_t residual_pitch, int64_t sum_pitch,
                    int64_t out_pitch, Wide<T> epsilon) {
  const RowPart<PASS> part(columns, stretch);
  const auto start = [&](auto* array, int64_t pitch) { return array + part.row * pitch + part.begin; };
  const auto with_residual = [&](const auto& x, const auto& j, const auto& live) {
    if constexpr (ADDS) {
      return cast<T>(x + load(start(residual, residual_pitch) + j, live));
    } else {
      return x;
    }
  };
  const auto read = [&](const auto& j, const auto& live) {
    return with_residual(load(start(in, in_pitch) + j, live), j, live);
  };
  Standardiser<Wide<T>, CENTRED> standard;
  if constexpr (PASS == RowPass::Finish) {
    standard.combine(part, shares, columns, stretch);
  } else {
    standard.template measure<CHUNK>(read, part.length, epsilon);
  }
  if constexpr (PASS == RowPass::Measure) return standard.share(part, shares);
  for (auto [j, live] : chunks<CHUNK>(part.length)) {
    auto x = with_residual(load<LOADS>(start(in, in_pitch) + j, live), j, live);
    auto y = standard(x) * load(weight + part.begin + j, live);
    if constexpr (CENTRED) y += load(bias + part.begin + j, live);
    if constexpr (ADDS) store<unordered>(start(sums, sum_pitch) + j, x, live);
    store<STORES | unordered>(start(out, out_pitch) + j, y, live);
  }
}
TG_KERNEL(NormaliseLong, normalise_long, CHUNK = 4096, CENTRED = true, ADDS = false, PASS = RowPass::Whole, LOADS = 0,
          STORES = 0);

}  // namespace tegula::kernels
