#include <algorithm>
#include <tegula/kernel.hpp>
#include <tegula/kernels/attention_backward.tg.hpp>

#include "attention/call.hpp"

namespace tegula::detail::untyped {

void attention_backward(const Stream& stream, const AttentionArrays& values, const Argument& log_sum_exp,
                        const AttentionArrays& gradients, const AttentionOptions& options) {
  record_call(attention_backward, stream, values, log_sum_exp, gradients, options);
  AttentionCall problem("attention_backward", stream, values, options, 4);
  if (options.query_starts || options.key_lengths || options.key_scales || options.value_scales || options.variant) {
    problem.call.refuse("ragged batches, scaled caches and variants have no backward pass. Leave those options unset.");
  }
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
  AttentionOptions o = problem.options;
  const auto choose = [&](int tile_queries, int tile_keys, int stages) {
    if (o.queries == 0) o.queries = tile_queries;
    if (o.keys == 0) o.keys = tile_keys;
    if (o.stages == 0) o.stages = stages;
  };
  const bool is_large = problem.tile_size > 128;
  if (is_large && !problem.hopper) {
    choose(16, 32, 1);
  } else if (is_large) {
    choose(64, 64, 1);
  } else if (!problem.hopper) {
    choose(32, 64, 2);
  } else {
    choose(problem.tile_size > 64 ? 64 : 128, 128, 2);
  }
  // A warp for each 16 keys. The sums of a large head would spill unless more warps divided their columns.
  const int large_head_warps = problem.hopper ? 8 : 4;
  const Options wanted{.warps = std::max(is_large ? large_head_warps : 1, o.keys / 16),
                       .fast_math = true,
                       .portable = o.portable,
                       .programs_per_multiprocessor = o.programs_per_multiprocessor};
  const auto launch = [&](const DynamicKernel& kernel, Grid grid, Arguments arguments) {
    retyped(kernel, values.q.element()).launch(stream, grid, arguments);
  };
  constexpr int kRows = 32;
  const ScratchArray statistics(stream, ElementType::F32, {batch, heads, 2, cdiv(queries, kRows) * kRows});
  const ScratchArray sums(stream, ElementType::F32, {batch, heads, queries, problem.size});
  const std::int64_t blocks = cdiv(queries, kRows), peak_bytes = batch * heads * queries * 4;
  const auto notes = stream.scratch<std::byte>(peak_bytes + batch * heads * blocks);
  const auto peaks = notes.subspan(0, peak_bytes).as<float>();
  const auto far = notes.subspan(peak_bytes).as<bool>();
  const Grid rows(blocks, heads, batch);
  launch(kernels::AttentionStatistics<bf16>({problem.tile_size, kRows, std::min(o.keys, 64), o.causal},
                                            {.warps = 4, .portable = o.portable}),
         rows, {q, k, out, d_out, log_sum_exp, statistics, peaks, far, sums, o.scale});
  launch(kernels::AttentionBackward<bf16>({problem.tile_size, o.queries, o.keys, o.stages, o.causal}, wanted),
         {cdiv(keys, o.keys), problem.shared_heads, batch},
         {q, k, v, d_out, statistics, peaks, far, blocks, sums, d_k, d_v, o.scale});
  launch(kernels::ScaleGradient<bf16>({problem.tile_size, kRows}, {.warps = 4}), rows, {sums, d_q, o.scale});
}

}  // namespace tegula::detail::untyped
