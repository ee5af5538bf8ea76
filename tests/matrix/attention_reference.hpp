// A batch of sequences with any lengths, in a dense or paged cache, and its attention from the definition.
#pragma once
#include <functional>
#include <numeric>
#include <random>

#include "reference.hpp"

namespace tegula::test {

struct SequenceLengths {
  int queries, keys;
};

/// What a variant does, for one score. A hidden score is minus infinity.
using ScoreRule = std::function<double(double score, int sequence, int head, int query, int key)>;

struct ServingCase {
  std::vector<SequenceLengths> sequences;
  int heads, shared_heads, size;
  int slots;  // of a page, or 0 for a dense cache
  AttentionOptions options = {};
  ScoreRule rule = nullptr;
  std::vector<float> sinks = {};  // for each head, or none
};

/// The arrays of a case. Slots that hold no key hold NaN, pages are in no order, and a slot comes before a head.
template <class T, class Cache>
struct ServingData {
  explicit ServingData(const ServingCase& of) : c(of) {
    for (const SequenceLengths s : c.sequences) starts.push_back(starts.back() + s.queries), lengths.push_back(s.keys);
    const int longest = std::max(1, *std::ranges::max_element(lengths));
    slots = c.slots != 0 ? c.slots : longest;
    table.resize(c.sequences.size() * (width = (longest + slots - 1) / slots));
    std::iota(table.begin(), table.end(), 0);
    if (c.slots != 0) std::ranges::shuffle(table, std::mt19937(7));
    q = random_values<T>(std::size_t{1} * starts.back() * c.heads * c.size, 1, -2, 2);
    k = v = std::vector<Cache>(table.size() * slots * c.shared_heads * c.size, Cache(NAN));
    for (int s = 0; s < std::ssize(lengths); ++s) {
      const int row = c.shared_heads * c.size;
      const auto keys = random_values<Cache>(lengths[s] * row, 10 + s, -2, 2);
      const auto values = random_values<Cache>(lengths[s] * row, 1000 + s);
      for (int j = 0; j < lengths[s]; ++j) {
        std::copy_n(&keys[j * row], row, &k[place(s, j, 0)]);
        std::copy_n(&values[j * row], row, &v[place(s, j, 0)]);
      }
    }
    for (int h = 0; h < c.shared_heads; ++h) {
      key_scales.push_back(sizeof(Cache) == 1 ? 0.5F + 0.3F * h : 1);
      value_scales.push_back(sizeof(Cache) == 1 ? 1.5F - h : 1);
    }
    for (int s = 0; s < std::ssize(lengths); ++s) {
      for (int row = 0; row < c.sequences[s].queries * c.heads; ++row) expect(s, row / c.heads, row % c.heads);
    }
  }

  [[nodiscard]] std::size_t place(int s, int key, int shared_head) const {
    return ((std::size_t{1} * table[s * width + key / slots] * slots + key % slots) * c.shared_heads + shared_head) *
           c.size;
  }

  void expect(int s, int i, int head) {
    const auto [queries, keys] = c.sequences[s];
    const int shared = head / (c.heads / c.shared_heads);
    const int position = i + (c.options.causal ? keys - queries : std::max(0, keys - queries));
    const T* const query = &q[(std::size_t{1} * (starts[s] + i) * c.heads + head) * c.size];
    Doubles mixed(c.size);
    double total = c.sinks.empty() ? 0 : std::exp(double{c.sinks[head]});
    for (int j = 0; j < (c.options.causal ? position + 1 : keys); ++j) {
      const std::size_t at = place(s, j, shared);
      double score = 0;
      for (int d = 0; d < c.size; ++d) score += static_cast<double>(query[d]) * static_cast<double>(k[at + d]);
      score *= key_scales[shared] / std::sqrt(c.size);
      const double weight = std::exp(c.rule ? c.rule(score, s, head, position, j) : score);
      total += weight;
      for (int d = 0; d < c.size; ++d) mixed[d] += weight * static_cast<double>(v[at + d]);
    }
    for (const double sum : mixed) out.push_back(total == 0 ? 0 : value_scales[shared] * sum / total);
    logs.push_back(std::log(total));
  }

  const ServingCase& c;
  int slots = 0, width = 0;
  std::vector<std::int32_t> starts{0}, lengths, table;
  std::vector<T> q;
  std::vector<Cache> k, v;
  std::vector<float> key_scales, value_scales;
  Doubles out, logs;
};

/// Runs the case as a ragged batch. It does so twice, since a launch must leave its counters as it found them.
template <class T, class Cache = T>
void check_serving(const Stream& stream, const ServingCase& c) {
  INFO(c.sequences.size() << " sequences, " << c.heads << " heads of " << c.size << ", pages of " << c.slots);
  const ServingData<T, Cache> data(c);
  const Guarded<T> q(stream, data.q);
  const Guarded<Cache> k(stream, data.k), v(stream, data.v);
  const Guarded<std::int32_t> starts(stream, data.starts), lengths(stream, data.lengths), table(stream, data.table);
  const Guarded<float> key_scales(stream, data.key_scales), value_scales(stream, data.value_scales);
  const auto tokens = [&](const Span<T>& x) { return Tensor<T>(x, {data.starts.back(), c.heads, c.size}); };
  const auto cache = [&](const Span<Cache>& x) {
    const int row = c.shared_heads * c.size;
    return Tensor<Cache>(x, {data.table.size(), c.shared_heads, data.slots, c.size},
                         {data.slots * row, c.size, row, 1});
  };
  AttentionOptions options = c.options;
  const bool decodes = std::ranges::all_of(c.sequences, [](SequenceLengths s) { return s.queries == 1; });
  if (!decodes || c.slots == 0) options.query_starts = starts;
  if (c.slots == 0) options.key_lengths = lengths;
  if (sizeof(Cache) == 1) options.key_scales = key_scales, options.value_scales = value_scales;
  for (int run = 0; run < (stream.device().is_cuda() ? 2 : 1); ++run) {
    const Guarded<T> out(stream, q.size());
    const Guarded<float> logs(stream, data.logs.size());
    if (c.slots == 0) {
      attention(stream, tokens(q), cache(k), cache(v), tokens(out), logs, options);
    } else {
      paged_attention(stream, tokens(q), cache(k), cache(v),
                      Tensor<std::int32_t>(table, {c.sequences.size(), data.width}), lengths, tokens(out), logs,
                      options);
    }
    check_close(out, data.out, 0.5);
    check_close(logs, data.logs, c.rule ? 500 : 2);  // A GPU's quick tanh is good to 11 bits.
  }
}

/// Runs a case of one sequence with a dense cache as a plain batch.
template <class T>
void check_plain_batch(const Stream& stream, const ServingCase& c) {
  const ServingData<T, T> data(c);
  const Guarded<T> q(stream, data.q), k(stream, data.k), v(stream, data.v), out(stream, q.size());
  const auto by_position = [&](const Span<T>& x, int heads, int count) {
    return Tensor<T>(x, {1, heads, count, c.size}, {x.size(), c.size, heads * c.size, 1});
  };
  const auto [queries, keys] = c.sequences.front();
  attention(stream, by_position(q, c.heads, queries), by_position(k, c.shared_heads, keys),
            by_position(v, c.shared_heads, keys), by_position(out, c.heads, queries), nullptr, c.options);
  check_close(out, data.out, 0.5);
}

}  // namespace tegula::test
