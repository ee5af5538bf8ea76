// Calls all of <tegula/kernels.hpp> as a program would. A change that needs an edit here breaks someone's code.
// Most sizes are 0, to spare the compiles: the library's own tests check its results.
#include <tegula/kernels.hpp>
#include <tegula/kernels/matmul_bias_gelu.tg.hpp>
#include <tegula/tegula.hpp>

#include "expect.hpp"

namespace {

struct Arrays {
  tg::Stream stream{tg::Device::cpu()};
  tg::Buffer<float> x = stream.upload(std::vector<float>{1, 2}), y = stream.alloc<float>(2);
  tg::Buffer<tg::f16> half = stream.alloc<tg::f16>(16);
  tg::Buffer<std::uint8_t> bytes = stream.alloc<std::uint8_t>(1);
  tg::Buffer<std::int32_t> ints = stream.alloc<std::int32_t>(1);
  tg::Buffer<std::uint32_t> words = stream.alloc<std::uint32_t>(1);
  tg::Buffer<std::int64_t> longs = stream.upload(std::vector<std::int64_t>{0});
};

void basics_and_layers(const Arrays& arrays) {
  const auto& [stream, x, y, half, bytes, ints, words, longs] = arrays;
  const tg::Tiling tiling{.block = 4,
                          .warps = 1,
                          .vector = 4,
                          .loads = tg::evict_first,
                          .stores = 0,
                          .programs_per_multiprocessor = 0,
                          .programs = 1,
                          .width = 0,
                          .ahead = 0};
  tg::add(stream, x, x, y, 2, tiling);
  EXPECT(stream.download(y) == std::vector<float>{2, 4});
  tg::add(stream, tg::Tensor(y, {1, 2}), x, tg::Tensor(y, {1, 2}), 2, tiling);
  EXPECT(stream.download(y) == std::vector<float>{3, 6});
  tg::add_scalar(stream, x, 1, y, 0);
  tg::sum(stream, x, y, 0);
  tg::inclusive_sum(stream, x, y, 0);
  tg::exclusive_sum(stream, x, y, 0);
  tg::transpose(stream, x, y, 0, 0);
  tg::threshold(stream, x, 1, bytes, ints, 0, 0);
  tg::five_point_stencil(stream, x, y, 0, 0, 0.5, 0.125);

  tg::softmax(stream, x, y, 0, 1);
  tg::cross_entropy(stream, x, ints, y, y, 0, 1);
  tg::layer_norm(stream, x, x, x, y, 0, 1, 1e-5);
  tg::layer_norm_backward(stream, x, x, x, y, y, y, 0, 0, 1e-5);
  tg::rms_norm(stream, x, x, y, 0, 1, 1e-5);
  tg::linear_recurrence(stream, x, x, y, 0, 1);

  tg::swiglu(stream, x, x, y, 0);
  tg::dropout(stream, x, y, 0, 0.5, 1);
  tg::rope(stream, x, x, x, y, 0, 1, 2, tg::RopePairs::Adjacent);
  tg::route_topk(stream, x, ints, y, 0, 1, 1);
  tg::gemv_int4(stream, words, half, half, half, 0, 8, 8);
  tg::decode_boxes(stream, x, x, x, y, 0, 0);
  EXPECT(throws(tg::ErrorKind::InvalidArgument, [&] {
    tg::tune_library(arrays.stream.device(), "tilings.json", {.functions = {"nothing"}, .report = {}});
  }));
}

void sorting(const Arrays& arrays) {
  const auto& [stream, x, y, half, bytes, ints, words, longs] = arrays;
  tg::histogram(stream, bytes, ints, 0, 1);
  tg::select_if(stream, x, tg::Comparison::Less, 0, y, longs, 0);
  tg::select_flagged(stream, x, bytes, y, longs, 0);
  tg::merge(stream, x, x, y, 0, 0);
  tg::merge_lists(stream, x, longs, y, 0, 0);
  tg::radix_sort(stream, x, y, 0, tg::SortTiling{.first = {}, .rest = {}});
  tg::radix_sort_pairs(stream, x, ints, y, ints, 0);
  tg::merge_sort(stream, x, y, 0);
  tg::sample_sort(stream, x, y, 0);
  EXPECT(stream.download(ints)[0] == 0 && stream.download(longs)[0] == 0);
}

void matrices(const Arrays& arrays) {
  const auto& [stream, x, y, half, bytes, ints, words, longs] = arrays;
  const tg::Tensor none(x, {0, 0});
  const tg::Tensor heads(half, {0, 1, 1, 16}), tokens(half, {0, 1, 16});
  tg::matmul(stream, none, none, none, {.tf32 = true, .fast_math = false, .portable = true});
  tg::matmul_bias_gelu(stream, none, none, x, none);
  tg::matmul_with<tg::kernels::MatmulBiasGelu>(stream, none, none, none, {x});
  tg::attention(stream, heads, heads, heads, heads, y, {.causal = true, .scale = 1});
  tg::attention_backward(stream, heads, heads, heads, heads, y, heads, heads, heads, heads);
  tg::paged_attention(stream, tokens, heads, heads, tg::Tensor(ints, {0, 1}), ints, tokens);
}

}  // namespace

int main() {
  const Arrays arrays;
  basics_and_layers(arrays);
  sorting(arrays);
  matrices(arrays);
}
