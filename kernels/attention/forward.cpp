#include "attention/forward.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tegula/kernel.hpp>
#include <tegula/kernels/attention.tg.hpp>
#include <tegula/kernels/ragged_attention.tg.hpp>

namespace tegula::detail::untyped {
namespace {

bool has_aligned_rows(const Array& x) { return stride_of(x, 0) == 1 && is_aligned(x); }

kernels::HeadStrides strides_of(const Array& x) {
  return {stride_of(x, 3), stride_of(x, 2), stride_of(x, 1), stride_of(x, 0)};
}

}  // namespace

ForwardAttention::ForwardAttention(const Stream& on, const AttentionArrays& arrays, const Array* pages,
                                   const Argument& lengths, const Argument& log_sum_exp, const AttentionOptions& asked)
    : AttentionCall(pages != nullptr ? "paged_attention" : "attention", on, arrays, asked,
                    pages != nullptr || asked.query_starts ? 3 : 4),
      x_(arrays),
      pages_(pages),
      lengths_(lengths),
      log_sum_exp_(log_sum_exp),
      sequences_(extent_of(arrays.k, 3)),
      tokens_(is_by_token() ? extent_of(arrays.q, 2) : sequences_ * extent_of(arrays.q, 1)),
      capacity_(extent_of(arrays.k, 1)) {
  if (pages != nullptr) {
    require_rank(call, "pages", *pages, 2, 2);
    sequences_ = asked.query_starts ? extent_of(*pages, 1) : tokens_;
    if (extent_of(*pages, 1) != sequences_ || (stride_of(*pages, 0) != 1 && extent_of(*pages, 0) > 1)) {
      call.refuse("`pages` is " + shape_of(*pages) + ", and must have one contiguous row for each of the " +
                  std::to_string(sequences_) + " sequences. For several tokens of a sequence, give `query_starts`.");
    }
    if (asked.key_lengths) call.refuse("the option `key_lengths` is for a dense cache. Pass only `lengths`.");
    if (capacity_ == 0 && !is_empty(x_.out)) call.refuse("a page has no slots. Give it at least one.");
    capacity_ = std::min<std::int64_t>(call.count({extent_of(*pages, 0), capacity_}), kLongestAttention);
    call.reads("pages", *pages);
  }
  if (sequences_ > kLongestAttention) call.refuse("there must be under 2^30 sequences. Divide them among calls.");
  if (pages != nullptr || is_given(lengths))
    call.reads(pages != nullptr ? "lengths" : "key_lengths", lengths, sequences_);
  if (asked.query_starts) call.reads("query_starts", asked.query_starts, sequences_ + 1);
  if (asked.key_scales) call.reads("key_scales", asked.key_scales, shared_heads);
  if (asked.value_scales) call.reads("value_scales", asked.value_scales, shared_heads);
  call.writes("out", x_.out, {"q"});
  if (is_given(log_sum_exp)) call.writes("log_sum_exp", log_sum_exp, tokens_ * heads);
  if (!has_no_work()) shape_ = work_out_shape();
}

AttentionShape ForwardAttention::work_out_shape() const {
  const int cache_bytes = static_cast<int>(size_of(x_.k.element()));
  return {.sequences = sequences_,
          .shared_heads = shared_heads,
          .group = heads / shared_heads,
          .queries = cdiv(tokens_, sequences_),
          .keys = capacity_,
          .size = tile_size,
          .cache_bytes = cache_bytes,
          .must_pack =
              is_by_token() || is_given(lengths_) || cache_bytes == 1 || options.key_scales || options.value_scales,
          .aligned = std::ranges::all_of(std::array{&x_.q, &x_.k, &x_.v, &x_.out},
                                         [](const Array* x) { return has_aligned_rows(*x); }),
          .has_variant = static_cast<bool>(options.variant),
          .has_mask = options.variant.has_mask_,
          .has_table = options.variant.has_mask_ && options.variant.may_hold_pointers_,
          .hopper = hopper,
          .causal = options.causal};
}

void ForwardAttention::launch() const {
  if (!has_no_work()) launch(attention_tiles(stream.device().properties(), shape_, options));
}

void ForwardAttention::launch(const AttentionTiles& tiles) const {
  const auto with = [&](const Array& q) { tiles.packed ? launch_packed(tiles, q) : launch_by_heads(tiles, q); };
  if (x_.q.view().data.address != x_.out.view().data.address || tiles.stages != 0 || !stream.device().is_cuda())
    return with(x_.q);
  // No load would run ahead in a kernel whose input is also its output.
  const Span<std::byte> queries(x_.q.view().data);
  const auto copy = stream.scratch<std::byte>(queries.size());
  stream.copy(copy, queries);
  with({copy, x_.q.element(), x_.q.view().extents, x_.q.view().strides});
}

Options ForwardAttention::options_for(const AttentionTiles& tiles) const {
  return {.warps = tiles.warps,
          .fast_math = true,
          .portable = options.portable,
          .vector = size_of(x_.k.element()) == 1 ? 8 : 0,
          .programs_per_multiprocessor = tiles.programs_per_multiprocessor,
          .stages = tiles.stages != 0 ? 1 : 0};
}

void ForwardAttention::launch_by_heads(const AttentionTiles& tiles, const Array& q) const {
  const kernels::TileOrder order{static_cast<unsigned>(sequences_ * heads),
                                 static_cast<unsigned>(cdiv(extent_of(q, 1), tiles.queries)),
                                 static_cast<unsigned>(tiles.band)};
  const std::int64_t count = std::int64_t{order.rows} * order.blocks;
  const kernels::Attention<bf16, kernels::PlainAttention> kernel(
      {tile_size, tiles.queries, tiles.keys, tiles.stages, options.causal, tiles.late}, options_for(tiles));
  varied(retyped(kernel, q.element()))
      .launch(stream, tiles.programs == 0 ? count : std::min<std::int64_t>(count, tiles.programs),
              {q, x_.k, x_.v, x_.out, log_sum_exp_, options.scale, Argument::bytes_of(order), variant_argument()});
}

void ForwardAttention::launch_packed(const AttentionTiles& tiles, const Array& q) const {
  const AttentionShape& work = shape_;
  const std::int64_t rows = std::max<std::int64_t>(1, work.queries * work.group);
  const std::int64_t count = options.query_starts ? std::min(tokens_ * work.group / tiles.queries + sequences_,
                                                             tokens_ * cdiv(work.group, tiles.queries))
                                                  : sequences_ * cdiv(rows, tiles.queries);
  const bool is_uniform = !options.query_starts && !is_given(lengths_);
  std::int64_t shares = std::min(tiles.programs, kKeptCounters) / shared_heads;
  shares = std::min(shares, count * cdiv(capacity_, tiles.keys));
  if (capacity_ <= kernels::kMostUnsplitKeys || shares < 2 * (is_uniform ? count : 1)) shares = 1;
  const std::int64_t units = shares == 1                     ? count
                             : is_uniform || sequences_ == 1 ? std::max(count, shares)
                                                             : count + shares;

  // A thread of the program that merges holds 64 sums at a time.
  const int held = 64 * 32 * tiles.warps / static_cast<int>(std::bit_ceil<unsigned>(tile_size));
  const int merged_rows = std::min<int>(std::bit_ceil<unsigned>(std::clamp<std::int64_t>(rows, 4, 32)), tiles.queries);
  const bool merges = shares > 1;
  const kernels::RaggedAttention<bf16, bf16, kernels::PlainAttention> kernel(
      {size, tile_size, work.group, pages_ != nullptr ? extent_of(x_.k, 1) : 0, tiles.queries, tiles.keys, tiles.stages,
       options.causal, tiles.late, work.aligned, is_uniform || sequences_ == 1,
       merges ? std::clamp(held / merged_rows, 1, 16) : 0, merges ? merged_rows : 0},
      options_for(tiles));

  const auto queries_of = [&](const Array& x) -> kernels::HeadStrides {
    if (!is_by_token()) return strides_of(x);
    return {options.query_starts ? 0 : stride_of(x, 2), stride_of(x, 1), stride_of(x, 2), stride_of(x, 0)};
  };
  const kernels::HeadStrides logs = is_by_token() ? kernels::HeadStrides{options.query_starts ? 0 : heads, 1, heads, 0}
                                                  : kernels::HeadStrides{heads * work.queries, work.queries, 1, 0};
  const std::array strides{queries_of(q), strides_of(x_.k), strides_of(x_.v), queries_of(x_.out), logs};
  const kernels::BatchSizes sizes{
      static_cast<int>(sequences_), static_cast<int>(options.query_starts ? tokens_ : work.queries),
      static_cast<int>(capacity_),  static_cast<int>(std::min<std::int64_t>(extent_of(x_.k, 3), highest<int>)),
      static_cast<int>(shares),     pages_ != nullptr ? stride_of(*pages_, 1) : 0};
  const DynamicKernel& typed = varied(retyped(kernel, q.element(), x_.k.element()));
  const auto scratch = stream.scratch<float>(merges ? shared_heads * shares * tiles.queries * (tile_size + 2) : 0);
  const auto arrivals = merges ? kept_counters(stream, typed.options()) : Buffer<unsigned>();
  typed.launch(stream, {shared_heads, units},
               {first_of(q),
                first_of(x_.k),
                first_of(x_.v),
                first_of(x_.out),
                log_sum_exp_,
                options.query_starts,
                lengths_,
                pages_ != nullptr ? first_of(*pages_) : nullptr,
                options.key_scales,
                options.value_scales,
                scratch,
                arrivals,
                Argument::bytes_of(sizes),
                Argument::bytes_of(strides[0]),
                Argument::bytes_of(strides[1]),
                Argument::bytes_of(strides[2]),
                Argument::bytes_of(strides[3]),
                Argument::bytes_of(strides[4]),
                options.scale,
                options.constant_tables,
                variant_argument()});
}

void attention(const Stream& stream, const Array& q, const Array& k, const Array& v, const Array& out,
               const Argument& log_sum_exp, const AttentionOptions& options) {
  record_call(attention, stream, q, k, v, out, log_sum_exp, options);
  ForwardAttention(stream, {q, k, v, out}, nullptr, options.key_lengths, log_sum_exp, options).launch();
}

void paged_attention(const Stream& stream, const AttentionArrays& values, const Tensor<const std::int32_t>& pages,
                     const Argument& lengths, const Argument& log_sum_exp, const AttentionOptions& options) {
  record_call(paged_attention, stream, values, pages, lengths, log_sum_exp, options);
  const Array table = pages;
  ForwardAttention(stream, values, &table, lengths, log_sum_exp, options).launch();
}

}  // namespace tegula::detail::untyped
