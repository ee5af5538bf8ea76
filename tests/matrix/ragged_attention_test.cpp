#include <ratio>

#include "attention_reference.hpp"

namespace tegula::test {
namespace {

TEST_CASE("ragged attention mixes whole prompts, chunks and single tokens") {
  const std::vector<SequenceLengths> mixed{{37, 37}, {1, 700}, {0, 9}, {50, 131}, {1, 1}, {5, 3}, {2, 0}};
  on_every_device([&](const Stream& stream) { check_serving<bf16>(stream, {mixed, 6, 2, 64, 16, {.causal = true}}); });
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    check_serving<f16>(stream, {mixed, 2, 2, 40, 7});
    check_serving<bf16>(stream, {mixed, 5, 1, 21, 0, {.causal = true}});
  }
}

TEST_CASE("ragged attention splits a long sequence among short ones") {
  std::vector<SequenceLengths> skewed(140, {1, 3});
  skewed[131].keys = 4000, skewed[2].keys = 2500;
  for (const Device device : every_device(Simulators::Absent)) {
    check_serving<bf16>(Stream(device), {skewed, 3, 1, 64, 16});
  }
}

TEST_CASE("ragged attention reads a scaled cache of 8-bit floats") {
  for (const Device device : every_device(Simulators::Absent)) {
    check_serving<bf16, f8e4m3>(Stream(device), {{{1, 600}, {3, 70}}, 4, 2, 128, 32, {.causal = true}});
  }
}

/// Sequences of one token of 3 heads, over two pages of 16 slots. Page p's values are all p, and its keys all alike.
struct TwoPages {
  static constexpr int kSequences = 2, kWidth = 64, kPage = 16 * 64;

  explicit TwoPages(const Stream& on)
      : stream(on),
        q(on, std::vector<bf16>(kSequences * 3 * 64, 1)),
        k(on, std::vector<bf16>(2 * kPage, 1)),
        v(on, k.size()),
        out(on, q.size()),
        pages(on, kSequences * kWidth),
        lengths(on, kSequences),
        starts(on, std::vector{0, 1, 2}) {
    stream.fill(v.subspan(0, kPage), bf16(0));
    stream.fill(v.subspan(kPage), bf16(1));
    stream.fill(pages, 0);
    stream.fill(pages.subspan(0, 1), 1);
    stream.fill(pages.subspan(kWidth, 1), 1);
  }

  void attend(AttentionOptions options = {}) const {
    const Dimensions tokens(kSequences, 3, 64), cache(2, 1, 16, 64);
    options.query_starts = starts;
    paged_attention(stream, Tensor<bf16>(q, tokens), Tensor<bf16>(k, cache), Tensor<bf16>(v, cache),
                    Tensor<std::int32_t>(pages, {kSequences, kWidth}), lengths, Tensor<bf16>(out, tokens), options);
  }

  /// Only a sequence's first 16 keys have values.
  void check(int first_length, int second_length) const {
    Doubles expected(3 * 64, 16.0 / first_length);
    expected.resize(out.size(), 16.0 / second_length);
    check_close(out, expected);
  }

  const Stream& stream;
  Guarded<bf16> q, k, v, out;
  Guarded<std::int32_t> pages, lengths, starts;
};

TEST_CASE("ragged attention in one graph follows the lengths of each step") {
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const TwoPages batch(stream);
    const Graph step = Graph::capture(stream, [&] {
      for (int layer = 0; layer < 2; ++layer) batch.attend({.constant_tables = true});
    });
    for (const auto& [first, second] : {std::pair(16, 1000), std::pair(1024, 33), std::pair(700, 900)}) {
      stream.upload(batch.lengths, std::vector{first, second});
      step.replay(stream);
      batch.check(first, second);
    }
  }
}

TEST_CASE("ragged attention stays within its arrays whatever the starts are") {
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const TwoPages batch(stream);
    stream.upload(batch.lengths, std::vector{1024, 1000});
    for (const std::vector<int>& starts :
         {std::vector{2, 0, 2}, {-5, highest<int>, lowest<int>}, {0, 9, 99}, {0, 1, 2}}) {
      stream.upload(batch.starts, starts);
      batch.attend();
      CHECK(batch.out.read().size() == batch.q.size());
    }
    batch.check(1024, 1000);
  }
}

TEST_CASE("ragged attention refuses what does not fit together") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<bf16>(4096), y = stream.alloc<bf16>(4096);
  const auto numbers = stream.alloc<std::int32_t>(2);
  const auto halves = stream.alloc<f16>(4096);
  const Tensor<bf16> q(x, {3, 2, 16}), out(y, {3, 2, 16}), cache(x, {2, 2, 4, 16}), dense(y, {2, 2, 4, 16});
  const Tensor<f16> other(halves, {2, 2, 4, 16});
  const Tensor<std::int32_t> pages(numbers, {2, 1});
  CHECK_ERROR(InvalidArgument, "give `query_starts`", paged_attention(stream, q, cache, cache, pages, numbers, out));
  CHECK_ERROR(InvalidArgument, "`query_starts` holds 2 elements",
              paged_attention(stream, q, cache, cache, pages, numbers, out, {.query_starts = numbers}));
  CHECK_ERROR(InvalidArgument, "k and v hold f16", attention(stream, cache, other, other, dense));
  CHECK_ERROR(InvalidArgument, "no backward pass",
              attention_backward(stream, cache, cache, cache, cache, nullptr, cache, dense, dense, dense,
                                 {.key_lengths = numbers}));
}

TEST_CASE_TEMPLATE("ragged attention at a GPU's sizes", Size, std::ratio<128>, std::ratio<256>) {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_serving<bf16>(stream, {{{1, 1024}}, 32, 8, Size::num, 16});
    const AttentionOptions tall{.causal = true, .queries = 128, .keys = Size::num > 128 ? 64 : 128};
    const bool is_hopper = device.properties().architecture == 90;
    check_serving<bf16>(
        stream,
        {{{150, 1400}, {1, 3000}, {90, 90}}, 8, 2, Size::num, 16, is_hopper ? tall : AttentionOptions{.causal = true}});
  }
}

TEST_CASE("ragged attention on a GPU with a dense 8-bit cache, and with pages of one slot") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    check_serving<f16, f8e5m2>(stream, {{{200, 900}}, 4, 1, 128, 0, {.causal = true}});
    check_serving<bf16, f8e4m3>(stream, {{{70, 400}, {3, 900}}, 8, 2, 256, 16, {.causal = true}});
    check_serving<f16>(stream, {{{9, 2000}, {1, 77}}, 7, 1, 96, 1, {.causal = true, .portable = true}});
  }
}

}  // namespace
}  // namespace tegula::test
