#pragma once
#include <tegula/dsl.hpp>

#include "row_part.tg.hpp"
#include "standardise.tg.hpp"

namespace tegula::kernels {

/// As `normalise`, for rows of any length, with one program for each row or part of one. If HELD, no part is
/// longer than CHUNK, so it is read only once.
template <class T, int CHUNK, bool CENTRED, bool ADDS, RowPass PASS, bool HELD, unsigned STORES>
void normalise_long(const T* in, const T* residual, const T* weight, const T* bias, T* sums, T* out, Wide<T>* shares,
                    int64_t columns, int64_t stretch, int64_t in_pitch, int64_t residual_pitch, int64_t sum_pitch,
                    int64_t out_pitch, Wide<T> epsilon) {
  const RowPart<PASS> part(columns, stretch);
  const auto start = [&](auto* array, int64_t pitch) { return array + part.row * pitch + part.begin; };
  const auto read = [&](const auto& j, const auto& live) {
    if constexpr (ADDS) {
      return cast<T>(load(start(in, in_pitch) + j, live) + load(start(residual, residual_pitch) + j, live));
    } else {
      return load(start(in, in_pitch) + j, live);
    }
  };
  Standardiser<Wide<T>, CENTRED> standard;
  const auto write = [&](const auto& j, const auto& live, const auto& x) {
    auto y = standard(x) * load(weight + part.begin + j, live);
    if constexpr (CENTRED) y += load(bias + part.begin + j, live);
    if constexpr (ADDS) store<unordered>(start(sums, sum_pitch) + j, x, live);
    store<STORES | unordered>(start(out, out_pitch) + j, y, live);
  };
  const auto find_statistics = [&](const auto& mean) {
    if constexpr (PASS == RowPass::Finish) {
      if (part.row == 0) prefetch(weight + part.begin, part.length), prefetch(bias + part.begin, CENTRED * part.length);
      standard.combine(part, shares, columns, stretch);
    } else {
      standard.measure(mean, load(start(in, in_pitch), CENTRED), epsilon);
    }
    if constexpr (PASS == RowPass::Measure) standard.share(part, shares);
  };
  if constexpr (HELD) {
    auto j = arange<0, CHUNK>();
    auto live = j < int(part.length);
    auto x = read(j, live);
    find_statistics([&](const auto& f) { return sum(where(live, f(x), 0)) / Wide<T>(part.length); });
    if constexpr (PASS != RowPass::Measure) write(j, live, x);
  } else {
    find_statistics([&](const auto& f) { return mean_in_chunks<Wide<T>, CHUNK>(f, read, part.length); });
    if constexpr (PASS != RowPass::Measure) {
      for (auto [j, live] : chunks<CHUNK>(part.length)) write(j, live, read(j, live));
    }
  }
}
TG_KERNEL(NormaliseLong, normalise_long, CHUNK = 4096, CENTRED = true, ADDS = false, PASS = RowPass::Whole,
          HELD = false, STORES = 0);

}  // namespace tegula::kernels
