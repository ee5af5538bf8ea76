#include <cmath>
#include <numeric>
#include <ratio>

#include "reference.hpp"

namespace tegula::test {
namespace {

struct Problem {
  std::int64_t batch, heads, shared_heads, queries, keys, size;
  AttentionOptions options = {};

  [[nodiscard]] Dimensions query_shape() const { return {batch, heads, queries, size}; }
  [[nodiscard]] Dimensions key_shape() const { return {batch, shared_heads, keys, size}; }
  [[nodiscard]] std::int64_t query_count() const { return batch * heads * queries * size; }
  [[nodiscard]] std::int64_t key_count() const { return batch * shared_heads * keys * size; }
};

/// Attention and its gradients from their definitions, one query at a time.
struct Expected {
  Doubles out, logs, d_q, d_k, d_v;

  Expected(const Problem& p, const Doubles& q, const Doubles& k, const Doubles& v, const Doubles& d_out)
      : out(q.size()), d_q(q.size()), d_k(k.size()), d_v(k.size()) {
    const double scale = p.options.scale != 0 ? p.options.scale : 1 / std::sqrt(p.size);
    const auto inner = [&](const double* x, const double* y) { return std::inner_product(x, x + p.size, y, 0.0); };
    const auto add = [&](double* to, double factor, const double* from) {
      for (std::int64_t d = 0; d < p.size; ++d) to[d] += factor * from[d];
    };
    for (std::int64_t row = 0; row < p.batch * p.heads * p.queries; ++row) {
      const std::int64_t at = row * p.size, first = row / p.queries / (p.heads / p.shared_heads) * p.keys * p.size;
      const std::int64_t seen = p.options.causal ? row % p.queries + 1 + p.keys - p.queries : p.keys;
      Doubles weights;
      for (std::int64_t j = 0; j < seen; ++j) weights.push_back(scale * inner(&q[at], &k[first + j * p.size]));
      const double peak = weights.empty() ? 0 : *std::ranges::max_element(weights);
      for (double& weight : weights) weight = std::exp(weight - peak);
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      logs.push_back(peak + std::log(total));
      for (std::int64_t j = 0; j < seen; ++j) add(&out[at], weights[j] / total, &v[first + j * p.size]);
      for (std::int64_t j = 0; j < seen; ++j) {
        const std::int64_t key = first + j * p.size;
        const double d_score = scale * weights[j] / total * (inner(&d_out[at], &v[key]) - inner(&d_out[at], &out[at]));
        add(&d_v[key], weights[j] / total, &d_out[at]);
        add(&d_k[key], d_score, &q[at]);
        add(&d_q[at], d_score, &k[key]);
      }
    }
  }
};

double largest(const Doubles& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double a, double b) { return std::max(a, std::abs(b)); });
}

template <class T>
void check_attention(const Stream& stream, const Problem& p, bool backward) {
  INFO(p.queries << " queries, " << p.keys << " keys, size " << p.size << ", causal " << p.options.causal);
  const Guarded<T> q(stream, random_values<T>(p.query_count(), 1, -2, 2)),
      d_out(stream, random_values<T>(p.query_count(), 2));
  const Guarded<T> k(stream, random_values<T>(p.key_count(), 3, -2, 2)), v(stream, random_values<T>(p.key_count(), 4));
  const Guarded<T> out(stream, q.size()), d_q(stream, q.size()), d_k(stream, k.size()), d_v(stream, k.size());
  const Guarded<float> logs(stream, p.batch * p.heads * p.queries);
  const auto as_q = [&](const Span<T>& x) { return Tensor<T>(x, p.query_shape()); };
  const auto as_k = [&](const Span<T>& x) { return Tensor<T>(x, p.key_shape()); };
  const Expected expected(p, doubles(q.read()), doubles(k.read()), doubles(v.read()), doubles(d_out.read()));
  attention(stream, as_q(q), as_k(k), as_k(v), as_q(out), logs, p.options);
  check_close(out, expected.out, largest(expected.out));
  check_close(logs, expected.logs, 1);
  if (!backward) return;
  attention_backward(stream, as_q(q), as_k(k), as_k(v), as_q(out), logs, as_q(d_out), as_q(d_q), as_k(d_k), as_k(d_v),
                     p.options);
  check_close(d_q, expected.d_q, 2 * largest(expected.d_q));
  check_close(d_k, expected.d_k, 2 * largest(expected.d_k));
  check_close(d_v, expected.d_v, 2 * largest(expected.d_v));
}

TEST_CASE("attention and its gradients") {
  on_every_architecture([](const Stream& stream) {
    check_attention<bf16>(stream, {1, 2, 1, 70, 150, 128, {.causal = true}}, true);
  });
  on_every_device([](const Stream& stream) {
    check_attention<f16>(stream, {2, 2, 2, 33, 131, 64, {.scale = 0.2F}}, true);
    check_attention<f16>(stream, {1, 1, 1, 1, 1, 64}, false);
    check_attention<bf16>(stream, {1, 1, 1, 20, 45, 192, {.causal = true}}, true);
    check_attention<bf16>(stream, {1, 1, 1, 130, 129, 96}, false);
  });
}

TEST_CASE("a query that sees no key gets zeros") {
  on_every_device([](const Stream& stream) {
    check_attention<bf16>(stream, {1, 1, 1, 140, 5, 128, {.causal = true}}, true);
    check_attention<f16>(stream, {1, 1, 1, 3, 0, 64}, false);
  });
}

/// Every element of q is `size`, and of k is `sign` times that, but that each third key scores half as much again or
/// half as little. Such scores are exact in `float`.
template <class T>
void check_large_scores(const Stream& stream, const Problem& p, double size, double sign) {
  INFO(p.keys << " keys of " << sign * size);
  std::vector<T> keys;
  for (std::int64_t i = 0; i < p.key_count(); ++i)
    keys.push_back(T((i / p.size % p.keys % 3 == 2 ? sign - 0.5 : sign) * size));
  const Guarded<T> q(stream, std::vector<T>(p.query_count(), T(size))), k(stream, keys);
  const Guarded<T> v(stream, random_values<T>(p.key_count(), 1, 1, 2)), d_out(stream, random_values<T>(q.size(), 2));
  const Guarded<T> out(stream, q.size()), d_q(stream, q.size()), d_k(stream, k.size()), d_v(stream, k.size());
  const Guarded<float> logs(stream, p.batch * p.heads * p.queries);
  const auto as_q = [&](const Span<T>& x) { return Tensor<T>(x, p.query_shape()); };
  const auto as_k = [&](const Span<T>& x) { return Tensor<T>(x, p.key_shape()); };
  const Expected expected(p, doubles(q.read()), doubles(keys), doubles(v.read()), doubles(d_out.read()));
  attention(stream, as_q(q), as_k(k), as_k(v), as_q(out), logs, p.options);
  check_close(out, expected.out, 1);
  check_close(logs, expected.logs);
  attention_backward(stream, as_q(q), as_k(k), as_k(v), as_q(out), logs, as_q(d_out), as_q(d_q), as_k(d_k), as_k(d_v),
                     p.options);
  check_close(d_v, expected.d_v, 2 * largest(expected.d_v));
  // The scores' gradient is a difference of terms near 1, which q and k then multiply.
  check_close(d_q, expected.d_q, 4 * size);
  check_close(d_k, expected.d_k, 4 * size * std::sqrt(p.queries));
}

TEST_CASE("attention and its gradients with large scores") {
  on_every_architecture([](const Stream& stream) {
    for (const double size : {19.0, 304.0, 4864.0, 19456.0, 19 * 0x1p50}) {
      check_large_scores<bf16>(stream, {1, 1, 1, 1, 1, 64}, size, 1);
      check_large_scores<bf16>(stream, {1, 1, 1, 1, 150, 64}, size, -1);
    }
  });
  on_every_device([](const Stream& stream) {
    for (const double size : {304.0, 2432.0, 19456.0}) {
      check_large_scores<f16>(stream, {2, 2, 1, 70, 150, 128, {.causal = true}}, size, 1);
    }
  });
}

// A tall tile of mma.sync lets a row's peak lag behind its scores.
TEST_CASE("attention with scores that rise from block to block, at a different rate in each row") {
  const Problem p{1, 1, 1, 130, 400, 64, {.scale = 1, .portable = true, .queries = 128, .keys = 96, .stages = 2}};
  on_every_device([&](const Stream& stream) {
    for (const double steepest : {0.02, 0.3, 0x1p20}) {
      CAPTURE(steepest);
      std::vector<f16> queries(p.query_count(), f16(0)), keys(p.key_count(), f16(0));
      const double root = std::sqrt(steepest);
      for (std::int64_t i = 0; i < p.queries; ++i) queries[i * p.size] = f16(root * static_cast<double>(i - 30) / 100);
      for (std::int64_t j = 0; j < p.keys; ++j)
        keys[j * p.size] = f16(root * static_cast<double>(j) / (root > 1 ? 8 : 1));
      const Guarded<f16> q(stream, queries), k(stream, keys), v(stream, random_values<f16>(keys.size(), 1));
      const Guarded<f16> out(stream, q.size());
      const Guarded<float> logs(stream, p.queries);
      const Expected expected(p, doubles(queries), doubles(keys), doubles(v.read()), doubles(queries));
      attention(stream, Tensor(q, p.query_shape()), Tensor(k, p.key_shape()), Tensor(v, p.key_shape()),
                Tensor(out, p.query_shape()), logs, p.options);
      check_close(out, expected.out, 1);
      check_close(logs, expected.logs, 1);
    }
  });
}

TEST_CASE("attention of one key gives its value, in place of the query") {
  on_every_architecture([](const Stream& stream) {
    const auto filled = [&](float value) { return stream.upload(std::vector<bf16>(64, value)); };
    const auto q = filled(19456), k = filled(19456), v = filled(1);
    const auto one = [](const Span<bf16>& x) { return Tensor(x, {1, 1, 1, 64}); };
    attention(stream, one(q), one(k), one(v), one(q));
    CHECK(doubles(stream.download(q)) == Doubles(64, 1));
  });
}

TEST_CASE_TEMPLATE("attention at a GPU's sizes", Size, std::ratio<40>, std::ratio<96>, std::ratio<256>) {
  for (const Device device : gpu_if_any()) {
    check_attention<bf16>(Stream(device), {1, 2, 1, 140, 530, Size::num, {.causal = Size::num != 96}}, true);
  }
}

TEST_CASE("attention with more tiles than a GPU holds, and with portable instructions") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    const int keys = device.properties().architecture == 90 ? 128 : 32;
    check_attention<bf16>(stream, {3, 15, 5, 260, 270, 96, {.queries = 128, .keys = keys}}, false);
    check_attention<f16>(stream, {1, 47, 47, 300, 330, 128, {.causal = true, .queries = 128, .keys = keys}}, false);
    check_attention<bf16>(stream, {1, 1, 1, 200, 200, 128, {.portable = true, .queries = 64}}, true);
    check_attention<bf16>(stream, {1, 2, 2, 150, 190, 250, {.causal = true}}, true);
    for (const auto& [size, tile_keys] :
         {std::pair(128, 64), std::pair(128, 48), std::pair(96, 48), std::pair(64, 96)}) {
      const AttentionOptions tall{
          .causal = tile_keys != 64, .portable = true, .queries = 128, .keys = tile_keys, .stages = 2};
      check_attention<bf16>(stream, {1, 2, 1, 270, 333, size, tall}, false);
    }
  }
}

// A program's first loads are the likeliest to be read before they arrive. The NaN of the call before then shows.
TEST_CASE("attention repeats its bits in a thousand short launches, on a GPU") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    const Dimensions shape(1, 66, 256, 128);
    constexpr std::size_t kCount = 66 * 256 * 128;
    const auto given = stream.upload(random_values<bf16>(kCount, 1));
    const auto poison = stream.upload(std::vector(kCount, bf16(NAN))), out = stream.alloc<bf16>(kCount);
    const auto run = [&](const Buffer<bf16>& in) {
      const Tensor x(in, shape);
      attention(stream, x, x, x, Tensor(out, shape), nullptr, {.causal = true});
    };
    run(given);
    const auto expected = stream.download(out.as<std::uint64_t>());
    int differing = 0;
    for (int launch = 0; launch < 1000; ++launch) {
      run(poison);
      run(given);
      differing += static_cast<int>(stream.download(out.as<std::uint64_t>()) != expected);
    }
    CHECK(differing == 0);
  }
}

TEST_CASE_TEMPLATE("paged attention follows the page table and ignores unused slots", Size, std::ratio<64>,
                   std::ratio<256>) {
  constexpr std::int64_t kHeads = 6, kShared = 2, kSlots = 16, kTable = 20, kPages = 64;
  static constexpr std::int64_t kSize = Size::num;
  const std::vector<std::int32_t> lengths{300, 0, 17};
  const auto sequences = std::ssize(lengths);
  std::vector<std::int32_t> table(sequences * kTable);
  for (std::int64_t i = 0; i < std::ssize(table); ++i) table[i] = static_cast<std::int32_t>(i * 37 % kPages);
  const auto queries = random_values<bf16>(sequences * kHeads * kSize, 1, -2, 2);
  // In memory the slot comes before the head.
  std::vector<bf16> keys(kPages * kSlots * kShared * kSize, bf16(NAN)), values = keys;
  Doubles expected;
  for (std::int64_t s = 0; s < sequences; ++s) {
    const Problem p{1, kHeads, kShared, 1, lengths[s], kSize};
    const auto k = random_values<bf16>(p.key_count(), 10 + s, -2, 2), v = random_values<bf16>(p.key_count(), 20 + s);
    for (std::int64_t i = 0; i < p.key_count(); ++i) {
      const std::int64_t j = i / kSize % p.keys, slot = table[s * kTable + j / kSlots] * kSlots + j % kSlots;
      const std::int64_t at = (slot * kShared + i / kSize / p.keys) * kSize + i % kSize;
      keys[at] = k[i], values[at] = v[i];
    }
    const Doubles q(queries.begin() + s * kHeads * kSize, queries.begin() + (s + 1) * kHeads * kSize);
    const Doubles out = Expected(p, q, doubles(k), doubles(v), q).out;
    expected.insert(expected.end(), out.begin(), out.end());
  }
  on_every_architecture([&](const Stream& stream) {
    const Guarded<bf16> q(stream, queries), k(stream, keys), v(stream, values), out(stream, queries.size());
    const auto cache = [](const Span<bf16>& x) {
      return Tensor<bf16>(x, {kPages, kShared, kSlots, kSize}, {kSlots * kShared * kSize, kSize, kShared * kSize, 1});
    };
    const Guarded<std::int32_t> pages(stream, table), counts(stream, lengths);
    paged_attention(stream, Tensor<bf16>(q, {sequences, kHeads, kSize}), cache(k), cache(v),
                    Tensor<std::int32_t>(pages, {sequences, kTable}), counts,
                    Tensor<bf16>(out, {sequences, kHeads, kSize}));
    check_close(out, expected, largest(expected));
  });
}

/// One head of 64, over four pages of 16 slots. Page p's values are all p, and every key and query is `size`.
Doubles attend_to_pages(const Stream& stream, float size, const std::vector<std::int32_t>& table,
                        const std::vector<std::int32_t>& lengths) {
  const auto sequences = std::ssize(lengths);
  std::vector<bf16> values;
  for (int page = 0; page < 4; ++page) values.insert(values.end(), 16 * 64, bf16(page));
  const Guarded<bf16> q(stream, std::vector<bf16>(sequences * 64, size)), out(stream, q.size());
  const Guarded<bf16> k(stream, std::vector<bf16>(values.size(), size)), v(stream, values);
  const Guarded<std::int32_t> pages(stream, table), counts(stream, lengths);
  paged_attention(stream, Tensor<bf16>(q, {sequences, 1, 64}), Tensor<bf16>(k, {4, 1, 16, 64}),
                  Tensor<bf16>(v, {4, 1, 16, 64}),
                  Tensor<std::int32_t>(pages, {sequences, std::ssize(table) / sequences}), counts,
                  Tensor<bf16>(out, {sequences, 1, 64}));
  const Doubles all = doubles(out.read());
  Doubles firsts;
  for (std::int64_t s = 0; s < sequences; ++s) firsts.push_back(all[s * 64]);
  return firsts;
}

TEST_CASE("paged attention gives NaN for a sequence whose pages or length do not exist") {
  on_every_architecture([](const Stream& stream) {
    const Doubles found = attend_to_pages(stream, 1, {1, 3, 2, 99, 1, 99, -1, 0, 0, highest<int>, 0, 1, 0, 1, 0, 1},
                                          {32, 16, 17, 1, 32, 33, -1, highest<int>});
    CHECK(found[0] == 2);
    CHECK(found[1] == 2);  // Its second page is not in use.
    for (std::size_t s = 2; s < found.size(); ++s) CHECK_MESSAGE(std::isnan(found[s]), "sequence " << s);
  });
}

TEST_CASE("paged attention weighs parts of large scores by their keys") {
  on_every_architecture([](const Stream& stream) {
    std::vector<std::int32_t> table(24, 0);
    std::fill_n(table.begin() + 4, 7, 3);
    for (const float size : {1.0F, 2432.0F, 19456.0F}) {
      CHECK(attend_to_pages(stream, size, table, {21 * 16})[0] == doctest::Approx(1).epsilon(kError<bf16>));
    }
  });
}

TEST_CASE("attention refuses what does not fit together") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<bf16>(4096);
  const Tensor<bf16> three(x, {1, 3, 4, 16}), two(x, {1, 2, 4, 16}), wide(x, {1, 1, 1, 264});
  CHECK_ERROR(InvalidArgument, "heads divide", attention(stream, three, two, two, three));
  CHECK_ERROR(InvalidArgument, "the limit is 256", attention(stream, wide, wide, wide, wide));
  CHECK_ERROR(InvalidArgument, "positive", attention(stream, two, two, two, two, nullptr, {.scale = -1}));
  CHECK_ERROR(InvalidArgument, "to 2^64", attention(stream, two, two, two, two, nullptr, {.scale = INFINITY}));
}

}  // namespace
}  // namespace tegula::test
