// Outputs that share memory with other arrays.
#include <functional>
#include <random>
#include <set>

#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

/// Hands a call its arrays, all apart but that array `moved` starts `by` bytes into array `onto`.
struct Placement {
  Span<std::byte> memory;
  int moved, onto;
  std::size_t by;

  static constexpr std::size_t kBytesEach = 4096;

  template <class T = float>
  [[nodiscard]] Span<T> at(int k) const {
    return memory.subspan(k == moved ? onto * kBytesEach + by : k * kBytesEach).as<T>();
  }
};

struct Function {
  const char* name;
  int inputs, outputs;  // The arrays are numbered in that order, and each is over 8 bytes unless it is a total.
  std::function<void(const Stream&, const Placement&)> call;
};

std::vector<Function> every_function() {
  using S = const Stream&;
  using P = const Placement&;
  using std::int64_t, std::uint8_t;
  const auto matrix = [](P p, int k) { return Tensor(p.at(k), {4, 4}); };
  const auto heads = [](P p, int k) { return Tensor(p.at<bf16>(k), {1, 1, 8, 16}); };
  const auto token = [](P p, int k) { return Tensor(p.at<bf16>(k), {4, 1, 16}); };
  return {
      {"add", 2, 1, [](S s, P p) { add(s, p.at(0), p.at(1), p.at(2), 16); }},
      {"add_scalar", 1, 1, [](S s, P p) { add_scalar(s, p.at(0), 1, p.at(1), 16); }},
      {"swiglu", 2, 1, [](S s, P p) { swiglu(s, p.at(0), p.at(1), p.at(2), 16); }},
      {"sum", 1, 1, [](S s, P p) { sum(s, p.at(0), p.at(1), 16); }},
      {"inclusive_sum", 1, 1, [](S s, P p) { inclusive_sum(s, p.at(0), p.at(1), 16); }},
      {"exclusive_sum", 1, 1, [](S s, P p) { exclusive_sum(s, p.at(0).data(), p.at(1).data(), 16); }},
      {"transpose", 1, 1, [](S s, P p) { transpose(s, p.at(0), p.at(1), 4, 4); }},
      {"threshold", 1, 2, [](S s, P p) { threshold(s, p.at(0), 1, p.at<uint8_t>(1), p.at<int>(2), 4, 4); }},
      {"five_point_stencil", 1, 1, [](S s, P p) { five_point_stencil(s, p.at(0), p.at(1), 4, 4, 1, 1); }},
      {"softmax", 1, 1, [](S s, P p) { softmax(s, p.at(0), p.at(1), 4, 4); }},
      {"cross_entropy", 2, 2, [](S s, P p) { cross_entropy(s, p.at(0), p.at<int>(1), p.at(2), p.at(3), 4, 4); }},
      {"layer_norm", 3, 1, [](S s, P p) { layer_norm(s, p.at(0), p.at(1), p.at(2), p.at(3), 4, 4); }},
      {"rms_norm", 2, 1, [](S s, P p) { rms_norm(s, p.at(0), p.at(1), p.at(2), 4, 4); }},
      {"layer_norm_backward", 3, 3,
       [](S s, P p) { layer_norm_backward(s, p.at(0), p.at(1), p.at(2), p.at(3), p.at(4), p.at(5), 4, 4); }},
      {"linear_recurrence", 2, 1, [](S s, P p) { linear_recurrence(s, p.at(0), p.at(1), p.at(2), 4, 4); }},
      {"dropout", 1, 1, [](S s, P p) { dropout(s, p.at(0), p.at(1), 16, 0.5, 1); }},
      {"rope", 3, 1, [](S s, P p) { rope(s, p.at(0), p.at(1), p.at(2), p.at(3), 4, 1, 4); }},
      {"route_topk", 1, 2, [](S s, P p) { route_topk(s, p.at(0), p.at<int>(1), p.at(2), 4, 4, 2); }},
      {"gemv_int4", 3, 1, [](S s, P p) { gemv_int4(s, p.at<unsigned>(0), p.at(1), p.at(2), p.at(3), 4, 8, 8); }},
      {"decode_boxes", 3, 1, [](S s, P p) { decode_boxes(s, p.at(0), p.at(1), p.at(2), p.at(3), 1, 4); }},
      {"histogram", 1, 1, [](S s, P p) { histogram(s, p.at<int>(0), p.at<int>(1), 16, 4); }},
      {"select_if", 1, 2, [](S s, P p) { select_if(s, p.at(0), Comparison::Less, 0, p.at(1), p.at<int64_t>(2), 16); }},
      {"select_flagged", 2, 2,
       [](S s, P p) { select_flagged(s, p.at(0), p.at<uint8_t>(1), p.at(2), p.at<int64_t>(3), 16); }},
      {"merge", 2, 1, [](S s, P p) { merge(s, p.at(0), p.at(1), p.at(2), 8, 8); }},
      {"merge_lists", 2, 1, [](S s, P p) { merge_lists(s, p.at(0), p.at<int64_t>(1), p.at(2), 2, 16); }},
      {"radix_sort", 1, 1, [](S s, P p) { radix_sort(s, p.at(0), p.at(1), 16); }},
      {"radix_sort_pairs", 2, 2, [](S s, P p) { radix_sort_pairs(s, p.at(0), p.at(1), p.at(2), p.at(3), 16); }},
      {"merge_sort", 1, 1, [](S s, P p) { merge_sort(s, p.at(0), p.at(1), 16); }},
      {"sample_sort", 1, 1, [](S s, P p) { sample_sort(s, p.at(0), p.at(1), 16); }},
      {"matmul", 2, 1, [=](S s, P p) { matmul(s, matrix(p, 0), matrix(p, 1), matrix(p, 2)); }},
      {"matmul_bias_gelu", 3, 1,
       [=](S s, P p) { matmul_bias_gelu(s, matrix(p, 0), matrix(p, 1), p.at(2), matrix(p, 3)); }},
      {"attention", 3, 2, [=](S s, P p) { attention(s, heads(p, 0), heads(p, 1), heads(p, 2), heads(p, 3), p.at(4)); }},
      {"attention_backward", 6, 3,
       [=](S s, P p) {
         attention_backward(s, heads(p, 0), heads(p, 1), heads(p, 2), heads(p, 3), p.at(4), heads(p, 5), heads(p, 6),
                            heads(p, 7), heads(p, 8));
       }},
      {"paged_attention", 5, 1,
       [=](S s, P p) {
         paged_attention(s, token(p, 0), heads(p, 1), heads(p, 2), Tensor(p.at<int>(3), {4, 1}), p.at<int>(4),
                         token(p, 5));
       }},
  };
}

TEST_CASE("every function refuses an output that overlaps any other array") {
  const Stream stream(Device::cpu());
  const std::vector<std::byte> before(10 * Placement::kBytesEach, std::byte{1});
  const auto memory = stream.upload(before);
  for (const Function& function : every_function()) {
    for (int output = function.inputs; output < function.inputs + function.outputs; ++output) {
      for (int other = 0; other < output; ++other) {
        INFO(std::string(function.name) << ", arrays " << other << " and " << output);
        CHECK_ERROR(InvalidArgument, "` overlap", function.call(stream, {memory, output, other, 8}));
      }
    }
  }
  CHECK(stream.download(memory) == before);
}

TEST_CASE("an output may be the very same array only as an input that allows it") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<bf16>(256), y = stream.alloc<bf16>(256), w = stream.alloc<bf16>(48);
  const Tensor a(x, {1, 1, 16, 16}), b(y, {1, 1, 16, 16});
  CHECK_ERROR(InvalidArgument, "`v` and `out` overlap", attention(stream, a, a, b, b));
  CHECK_ERROR(InvalidArgument, "`k` and `out` overlap", attention(stream, a, a, b, a));
  CHECK_ERROR(InvalidArgument, "`q` and `out` overlap", attention(stream, a, b, b, a.transposed()));
  CHECK_ERROR(InvalidArgument, "`in` and `d_in` overlap",
              layer_norm_backward(stream, x, w, y, x, w.subspan(16), w.subspan(32), 16, 16));
  CHECK_ERROR(InvalidArgument, "`weight` and `out` overlap", rms_norm(stream, x, y, y, 16, 16));
}

TEST_CASE("strided views are refused exactly when they share an element") {
  const Stream stream(Device::cpu());
  const auto memory = stream.alloc<float>(512), other = stream.alloc<float>(64);
  std::minstd_rand random(1);
  int refusals = 0;
  constexpr int kTrials = 20000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto draw = [&](int count) { return static_cast<int>(random() % count); };
    const int batch = 1 + draw(3), m = 1 + draw(4), n = 1 + draw(4), k = 1 + draw(4);
    const auto view = [&](int columns, std::multiset<int>& places) {
      const int first = draw(30), layer = draw(40), row = draw(20), step = draw(6);
      for (int i = 0; i < batch * m * columns; ++i) {
        places.insert(first + i / (m * columns) * layer + i / columns % m * row + i % columns * step);
      }
      return Tensor(memory.subspan(first), {batch, m, columns}, {layer, row, step});
    };
    std::multiset<int> read, written;
    const Tensor a = view(k, read), c = view(n, written);
    const bool shared = std::ranges::any_of(written, [&](int at) { return written.count(at) + read.count(at) > 1; });
    refusals += shared ? 1 : 0;
    // Options are checked after the arrays, and these spare the launch.
    CHECK_ERROR(InvalidArgument, shared ? "overlap" : "together",
                matmul(stream, a, Tensor(other, {k, n}), c, {.rows = 4}));
  }
  CHECK(refusals > kTrials / 10);
  CHECK(refusals < kTrials * 9 / 10);
}

TEST_CASE("one block of a matrix may be the product of two others") {
  on_every_device([](const Stream& stream) {
    const auto x = stream.upload(std::vector<float>{1, 2, 5, 6, 0, 0, 3, 4, 7, 8, 0, 0});
    const auto block = [&](int first) { return Tensor(x.subspan(first), {2, 2}, {6, 1}); };
    matmul(stream, block(0), block(2), block(4));
    CHECK(stream.download(x) == std::vector<float>{1, 2, 5, 6, 19, 22, 3, 4, 7, 8, 43, 50});
  });
}

}  // namespace
}  // namespace tegula::test
