#include <algorithm>
#include <bit>
#include <cmath>
#include <tegula/kernel.hpp>
#include <tegula/kernels/attention.hpp>
#include <tegula/kernels/attention.tg.hpp>
#include <tegula/kernels/attention_backward.tg.hpp>
#include <tegula/kernels/paged_attention.tg.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {
namespace {

constexpr int kLargestHead = 256, kLongest = (1 << 30) - 1;

bool same_shape(const Array& a, const Array& b) {
  return std::ranges::all_of(std::initializer_list<int>{0, 1, 2, 3},
                             [&](int back) { return extent_of(a, back) == extent_of(b, back); });
}

/// What every form of attention checks, and the sizes that it needs.
struct Problem {
  Problem(const char* name, const Stream& on, const AttentionArrays& x, const AttentionOptions& asked, int query_rank)
      : call(name), stream(on), element(x.q.element()), options(asked) {
    require_rank(call, "q", x.q, query_rank, query_rank);
    require_rank(call, "k", x.k, 4, 4);
    heads = extent_of(x.q, query_rank - 2), shared_heads = extent_of(x.k, 2), size = extent_of(x.q, 0);
    if (element != ElementType::F16 && element != ElementType::BF16) {
      call.refuse("the tensors hold " + std::string(name_of(element)) + ". Convert them to f16 or bf16.");
    }
    if (!same_shape(x.q, x.out) || !same_shape(x.k, x.v) || extent_of(x.k, 0) != size ||
        (query_rank == 4 && extent_of(x.q, 3) != extent_of(x.k, 3)) ||
        (heads != 0 && (shared_heads == 0 || heads % shared_heads != 0))) {
      call.refuse("q is " + shape_of(x.q) + ", k is " + shape_of(x.k) + ", v is " + shape_of(x.v) + " and out is " +
                  shape_of(x.out) +
                  ". out must be as q, and v as k, whose head size is q's and whose heads divide q's.");
    }
    if (size > kLargestHead) call.refuse("the head size is " + std::to_string(size) + ", and the limit is 256.");
    if (std::max(extent_of(x.q, 1), extent_of(x.k, 1)) > kLongest) call.refuse("a length must be under 2^30.");
    if (!(asked.scale >= 0)) call.refuse("the scale must be positive. Negate q instead.");
    if (asked.scale != 0 && (asked.scale < 0x1p-64F || asked.scale > 0x1p64F)) {
      call.refuse("the scale must be from 2^-64 to 2^64. Scale q instead.");
    }
    call.reads("q", x.q);
    call.reads("k", x.k);
    call.reads("v", x.v);
    if (asked.scale == 0) options.scale = 1 / std::sqrt(static_cast<float>(size));
    tile_size = static_cast<int>(cdiv(size, 32) * 32);
    hopper = stream.device().properties().architecture == 90 && !asked.portable;
  }

  void choose(int queries, int keys, int stages) {
    if (options.queries == 0) options.queries = queries;
    if (options.keys == 0) options.keys = keys;
    if (options.stages == 0) options.stages = stages;
  }

  /// A warp for each 16 rows. The sums of a large head would spill unless more warps divided their columns.
  [[nodiscard]] Options options_for(int rows) const {
    return {.warps = std::max(tile_size > 128 ? 4 : 1, rows / 16),
            .fast_math = true,
            .portable = options.portable,
            .programs_per_multiprocessor = options.programs_per_multiprocessor};
  }

  void launch(const DynamicKernel& kernel, Grid grid, Arguments arguments) const {
    retyped(kernel, element).launch(stream, grid, arguments);
  }

  Call call;
  const Stream& stream;
  ElementType element;
  AttentionOptions options;
  std::int64_t heads = 0, shared_heads = 0, size = 0;
  int tile_size = 0;
  bool hopper = false;
};

}  // namespace

void attention(const Stream& stream, const Array& q, const Array& k, const Array& v, const Array& out,
               const Argument& log_sum_exp, const AttentionOptions& options) {
  const AttentionArrays values{q, k, v, out};
  Problem problem("attention", stream, values, options, 4);
  problem.call.writes("out", out, {"q"});
  const std::int64_t batch = extent_of(q, 3), queries = extent_of(q, 1);
  if (log_sum_exp.value().region.address != nullptr) {
    problem.call.writes("log_sum_exp", log_sum_exp, batch * problem.heads * queries);
  }
  if (is_empty(out)) return;
  if (problem.tile_size > 128) {
    // Rows that are not aligned pass through registers and through more shared memory.
    const bool has_room = stream.device().properties().shared_bytes_per_program >= 128 << 10;
    problem.choose(64, problem.hopper || (has_room && is_aligned(k) && is_aligned(v)) ? 32 : 16, 2);
  } else if (!problem.hopper) {
    problem.choose(64, 64, 2);
  } else if (problem.tile_size > 64 && queries > 64) {
    problem.choose(128, 128, 3);
  } else {
    problem.choose(64, 128, 2);
  }
  const AttentionOptions& o = problem.options;
  // Smaller programs share a multiprocessor, and hide each other's softmax.
  const bool late = problem.hopper && o.queries >= 128 && problem.tile_size > 64;
  problem.launch(kernels::Attention<bf16>({problem.tile_size, o.queries, o.keys, o.stages, o.causal, late},
                                          problem.options_for(o.queries)),
                 {cdiv(queries, o.queries), problem.heads, batch}, {q, k, v, out, log_sum_exp, o.scale});
}

void attention_backward(const Stream& stream, const AttentionArrays& values, const Argument& log_sum_exp,
                        const AttentionArrays& gradients, const AttentionOptions& options) {
  Problem problem("attention_backward", stream, values, options, 4);
  const auto& [q, k, v, out] = values;
  const auto& [d_q, d_k, d_v, d_out] = gradients;
  if (!same_shape(q, d_q) || !same_shape(k, d_k) || !same_shape(v, d_v) || !same_shape(out, d_out)) {
    problem.call.refuse("each gradient must have the shape of its tensor: " + shape_of(q) + " for d_q and d_out, and " +
                        shape_of(k) + " for d_k and d_v.");
  }
  const std::int64_t batch = extent_of(q, 3), heads = problem.heads, queries = extent_of(q, 1), keys = extent_of(k, 1);
  problem.call.reads("log_sum_exp", log_sum_exp, batch * heads * queries);
  problem.call.reads("out", out);
  problem.call.reads("d_out", d_out);
  problem.call.writes("d_q", d_q, {"q", "out", "d_out"});
  problem.call.writes("d_k", d_k, {"k"});
  problem.call.writes("d_v", d_v, {"v"});
  if (problem.size == 0) return;
  if (problem.tile_size > 128) {
    problem.choose(16, 32, 1);
  } else if (!problem.hopper) {
    problem.choose(32, 64, 2);
  } else {
    problem.choose(problem.tile_size > 64 ? 64 : 128, 128, 2);
  }
  const AttentionOptions& o = problem.options;
  constexpr int kRows = 32;
  const ScratchArray statistics(stream, ElementType::F32, {batch, heads, 2, cdiv(queries, kRows) * kRows});
  const ScratchArray sums(stream, ElementType::F32, {batch, heads, queries, problem.size});
  const std::int64_t blocks = cdiv(queries, kRows), peak_bytes = batch * heads * queries * 4;
  const auto notes = stream.scratch<std::byte>(peak_bytes + batch * heads * blocks);
  const auto peaks = notes.subspan(0, peak_bytes).as<float>();
  const auto far = notes.subspan(peak_bytes).as<bool>();
  const Grid rows(blocks, heads, batch);
  problem.launch(kernels::AttentionStatistics<bf16>({problem.tile_size, kRows, std::min(o.keys, 64), o.causal},
                                                    {.warps = 4, .portable = o.portable}),
                 rows, {q, k, out, d_out, log_sum_exp, statistics, peaks, far, sums, o.scale});
  problem.launch(kernels::AttentionBackward<bf16>({problem.tile_size, o.queries, o.keys, o.stages, o.causal},
                                                  problem.options_for(o.keys)),
                 {cdiv(keys, o.keys), problem.shared_heads, batch},
                 {q, k, v, d_out, statistics, peaks, far, blocks, sums, d_k, d_v, o.scale});
  problem.launch(kernels::ScaleGradient<bf16>({problem.tile_size, kRows}, {.warps = 4}), rows, {sums, d_q, o.scale});
}

void paged_attention(const Stream& stream, const AttentionArrays& values, const Tensor<const std::int32_t>& pages,
                     const Argument& lengths, const AttentionOptions& options) {
  Problem problem("paged_attention", stream, values, options, 3);
  const auto& [q, k, v, out] = values;
  const std::int64_t sequences = extent_of(q, 2), slots = extent_of(k, 1), shared_heads = problem.shared_heads;
  const Array table = pages;
  require_rank(problem.call, "pages", table, 2, 2);
  if (pages.extent(0) != sequences || (pages.stride(1) != 1 && pages.extent(1) > 1)) {
    problem.call.refuse("`pages` is " + shape_of(pages) + ", and must have one contiguous row for each of the " +
                        std::to_string(sequences) + " sequences.");
  }
  problem.call.reads("lengths", lengths, sequences);
  problem.call.reads("pages", table);
  problem.call.writes("out", out, {"q"});
  if (is_empty(out)) return;
  if (slots == 0 || slots % 8 != 0) {
    problem.call.refuse("a page has " + std::to_string(slots) + " slots, and must have a multiple of 8.");
  }
  const std::int64_t group = problem.heads / shared_heads;
  const int block = static_cast<int>(std::min<std::int64_t>(32, slots & -slots));
  problem.choose(static_cast<int>(std::max<std::uint64_t>(16, std::bit_ceil<std::uint64_t>(group))), block,
                 block == 32 ? 2 : 3);
  const AttentionOptions& o = problem.options;
  if (o.queries < group || slots % o.keys != 0) {
    problem.call.refuse("the option queries must cover a group of heads, and keys must divide a page's slots.");
  }
  // Enough programs to fill the device, each with a few blocks to do.
  const std::int64_t wanted = cdiv(12 * stream.device().properties().multiprocessors, sequences * shared_heads);
  const std::int64_t stretches = std::clamp<std::int64_t>(std::min(wanted, pages.extent(1) * slots / 128), 1, 64);
  const ScratchArray parts(stream, ElementType::F32, {sequences * shared_heads, stretches, group, problem.size});
  const ScratchArray peaks_and_totals(stream, ElementType::F32, {sequences * shared_heads, 2, stretches, group});
  const std::int64_t capacity = is_empty(k) ? 0 : std::min<std::int64_t>(pages.extent(1) * slots, kLongest);
  const auto grouped = [&](const Array& x) {
    return viewed_as(x, {sequences, shared_heads, group, problem.size},
                     {stride_of(x, 2), group * stride_of(x, 1), stride_of(x, 1), stride_of(x, 0)});
  };
  problem.launch(
      kernels::PagedAttention<bf16>({problem.tile_size, o.queries, o.keys, o.stages}, problem.options_for(o.queries)),
      {stretches, shared_heads, sequences},
      {grouped(q), k, v, pages.base(), pages.stride(0), lengths, capacity, parts, peaks_and_totals, o.scale});
  problem.launch(kernels::MergeStretches<bf16>({problem.tile_size, stretches <= 8 ? 8 : 64}),
                 {group, shared_heads, sequences}, {parts, peaks_and_totals, grouped(out)});
}

}  // namespace tegula::detail::untyped
