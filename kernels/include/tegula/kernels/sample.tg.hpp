// Sampling with no sort. The whole GPU sums up each group of a row's logits. One program then draws a group and a token
// within it, and reads only the groups whose greatest logit passes the filters.
#pragma once
#include <tegula/dsl.hpp>

#include "sampling_settings.tg.hpp"

namespace tegula::kernels {

/// The logits of each group in the column `groups`. A NaN is minus infinity, as is what lies beyond the row.
template <int GROUP>
auto logits_of(const auto* row, int columns, auto groups) {
  auto j = groups * GROUP + arange<0, GROUP>();
  auto x = cast<float>(load(row + j, j < columns, -infinity<float>));
  return where(x == x, x, -infinity<float>);
}

/// exp((x - peak) / temperature), which is never NaN.
inline auto likelihood(auto x, auto peak, float temperature) {
  return exp((x - max(peak, lowest<float>)) * (1 / fmin(fmax(temperature, 1e-30F), 1e30F)));
}

/// {rows, GROUPS / BATCH} programs. Each group's greatest logit, and the sum of its likelihoods beside that one's.
template <class T, int GROUP, int GROUPS, int BATCH>
void summarise_logits(const T* logits, int64_t stride, int columns, const SamplingSettings* settings, float* peaks,
                      float* masses) {
  start_next_launch();
  await_previous_launch();
  const int64_t row = program_id(Axis::X);
  auto g = column(int(program_id(Axis::Y)) * BATCH + arange<0, BATCH>());
  auto x = logits_of<GROUP>(logits + row * stride, columns, g);
  const float temperature = load(settings + row).temperature;
  auto peak = max<1, keep>(x);
  store<unordered>(peaks + row * GROUPS + g, peak);
  store<unordered>(masses + row * GROUPS + g, sum<1, keep>(likelihood(x, peak, temperature)));
}
TG_KERNEL(SummariseLogits, summarise_logits, GROUP = 128, GROUPS = 1024, BATCH = 8);

/// A position, with a chance in proportion to its weight.
inline int draw(auto weights, float total, uint32_t random) {
  auto before = cumsum(weights) - weights;
  return max(where(weights > 0 && before <= float(random >> 8) * 0x1p-24F * total, arange<0, extent<0>(weights)>(), 0));
}

/// A bound that just the k greatest keys reach, with their equals. None is above `high`, and those under `low` do not
/// count. `visit(f)` calls f with each tile of keys. Each round narrows the range to one bin of a histogram.
template <int BINS>
uint32_t bound_of_greatest(int k, uint32_t low, uint32_t high, auto visit) {
  while (true) {
    const int shift = max(0, countl_zero(uint32_t(BINS - 1)) - countl_zero(high - low));
    auto counts = zeros<int, BINS>();
    visit([&](auto keys) { counts += histogram<BINS>((high - keys) >> shift, keys >= low && keys <= high); });
    auto reached = cumsum(counts);
    const int bin = sum(reached < k), above = max(where(reached < k, reached, 0));
    if (bin == BINS) return low;  // There are fewer than k.
    high -= uint32_t(bin) << shift;
    low = high - min(high - low, (1U << shift) - 1);
    if (shift == 0 || any(reached == k)) return low;
    k -= above;
  }
}

/// One program per row. Logits are compared as keys, their `sortable_bits`.
template <class T, int GROUP, int GROUPS, int BATCH>
void sample(const T* logits, int64_t stride, int columns, const SamplingSettings* settings, const int32_t* positions,
            const float* group_peaks, const float* group_masses, int32_t* tokens) {
  start_next_launch();
  await_previous_launch();
  const int64_t row = program_id(Axis::X);
  const SamplingSettings asked = load(settings + row);
  const uint64_t position = uint32_t(load(positions + row));
  auto g = arange<0, GROUPS>();
  auto peaks = load(group_peaks + row * GROUPS + g);
  auto masses = load(group_masses + row * GROUPS + g);
  const auto read = [&](auto groups) { return logits_of<GROUP>(logits + row * stride, columns, groups); };
  const float peak = max(peaks);
  if (!(asked.temperature > 0 && isfinite(peak))) {
    const int group = min(where(peaks == peak, g, GROUPS));
    return store(tokens + row, group * GROUP + min(where(read(group) == peak, arange<0, GROUP>(), GROUP)));
  }

  // For the groups that reach `bound`, BATCH at a time: calls f with their logits, and each group's place among them.
  const auto visit_from = [&](uint32_t bound, auto f) {
    auto wanted = sortable_bits(peaks) >= bound && peaks > -infinity<float>;
    auto rank = cumsum(cast<int>(wanted));
    for (int first = 0, count = sum(wanted); first < count; first += BATCH) {
      f(read(lower_bound(rank, column(first + arange<1, BATCH + 1>()))), where(wanted, rank - 1 - first, -1));
    }
  };

  uint32_t bound = 0;
  if (asked.top_k > 0 && asked.top_k < columns) {
    // If k groups reach a bound, so do k logits.
    const uint32_t top = sortable_bits(peak);
    uint32_t low = sortable_bits(lowest<float>);
    if (asked.top_k <= sum(peaks > -infinity<float>)) {
      low = sortable_bits(min(where(peaks > -infinity<float>, peaks, peak)));
      low = bound_of_greatest<GROUPS>(asked.top_k, low, top, [&](auto f) { f(sortable_bits(peaks)); });
    }
    bound = bound_of_greatest<GROUPS>(
        asked.top_k, low, top, [&](auto f) { visit_from(low, [&](auto x, auto /*place*/) { f(sortable_bits(x)); }); });
  }
  const uint32_t least = asked.min_p > 0 ? sortable_bits(fmin(peak + asked.temperature * log(asked.min_p), peak)) : 0;
  const auto kept = [&](auto x) { return where(sortable_bits(x) >= bound, likelihood(x, peak, asked.temperature), 0); };

  // Top-p rejects a token if the likelier ones fill the nucleus. The next round then draws among those alone.
  masses *= likelihood(peaks, peak, asked.temperature);
  float nucleus = 0;
  int token = -1;
  for (uint64_t round = 0;; ++round) {
    if (bound != 0) {
      masses = 0;
      visit_from(bound, [&](auto x, auto place) {
        masses = where(place >= 0 && place < BATCH, gather(sum<1>(kept(x)), clamp(place, 0, BATCH - 1)), masses);
      });
    }
    const float total = sum(masses);
    if (round == 0) nucleus = asked.top_p * total;
    if (token >= 0 && !(total > 0 && total >= nucleus)) break;
    if (least > bound) {
      bound = least;
      continue;
    }
    const auto [for_group, for_token, unused, also_unused] = randint4(asked.seed, position << 32 | round);
    const int group = draw(masses, total, for_group);
    auto x = read(group);
    const int chosen = draw(kept(x), sum(kept(x)), for_token);
    token = group * GROUP + chosen;
    if (!(asked.top_p < 1)) break;
    bound = sortable_bits(max(where(arange<0, GROUP>() == chosen, x, -infinity<float>))) + 1;
  }
  store(tokens + row, token);
}
TG_KERNEL(Sample, sample, GROUP = 128, GROUPS = 1024, BATCH = 32);

}  // namespace tegula::kernels
