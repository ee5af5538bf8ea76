#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// cdiv(tokens, ROWS) programs. K is at most `experts` and COLUMNS; `experts` is at most COLUMNS unless CHUNKED.
template <class T, int ROWS, int COLUMNS, int K, bool CHUNKED>
void route_topk(const T* logits, int32_t* chosen, Wide<T>* weights, int64_t tokens, int experts) {
  auto i = column(program_id(Axis::X) * ROWS + arange<0, ROWS>());
  const auto best_from = [&](int64_t first) {
    auto j = first + arange<0, COLUMNS>();
    auto [values, places] =
        topk<K>(cast<Wide<T>>(load(logits + i * experts + j, i < tokens && j < experts, -infinity<T>)));
    return tuple(values, places + int(first));
  };
  auto [best, which] = best_from(0);
  if constexpr (CHUNKED) {
    for (int64_t first = COLUMNS; first < experts; first += COLUMNS) {
      // Of equals the earlier wins, so lanes past the row's end are never chosen.
      auto [next, whose] = best_from(first);
      auto [merged, from] = topk<K>(concat<1>(best, next));
      which = gather<1>(concat<1>(which, whose), from);
      best = merged;
    }
  }
  auto e = exp(best - max(max<1, keep>(best), lowest<Wide<T>>));
  auto k = arange<0, K>();
  store<unordered>(chosen + i * K + k, which, i < tokens);
  store<unordered>(weights + i * K + k, e / max(sum<1, keep>(e), 1), i < tokens);
}
TG_KERNEL(RouteTopk, route_topk, ROWS = 16, COLUMNS = 64, K = 2, CHUNKED = false);

}  // namespace tegula::kernels
