#include <algorithm>
#include <limits>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/layers.hpp>
#include <tegula/kernels/rope.tg.hpp>

#include "common/plan.hpp"
#include "layers/append.hpp"

namespace tegula::detail::untyped {
namespace {

void require_pairs(const Call& call, std::int64_t head_size) {
  if (head_size % 2 != 0) call.refuse("`head_size` is " + std::to_string(head_size) + ". Pairs need an even one.");
}

void require_extents(const Call& call, const char* parameter, const Array& array, const Dimensions& extents) {
  require_rows(call, parameter, array, extents.rank());
  for (int axis = 0; axis < extents.rank(); ++axis) {
    if (array.view().extents[axis] == extents[axis]) continue;
    call.refuse(std::string("`") + parameter + "` is " + shape_of(array) + ", and the other arguments need " +
                shape_of(extents) + ".");
  }
}

// The kernels have one set of strides for both.
void require_same_strides(const Call& call, const char* parameters, const Array& a, const Array& b) {
  for (int back = 0; back < Dimensions::kMaxRank; ++back) {
    if (extent_of(a, back) > 1 && stride_of(a, back) != stride_of(b, back)) {
      call.refuse(std::string(parameters) + " have different strides. Lay them out alike.");
    }
  }
}

void read_angles(Call& call, const RopeAngles& angles, const Array& heads) {
  const std::int64_t tokens = extent_of(heads, 2), rows = extent_of(angles.cosines, 1);
  require_pairs(call, extent_of(heads, 0));
  require_extents(call, "cosines", angles.cosines, {rows, extent_of(heads, 0) / 2});
  require_extents(call, "sines", angles.sines, {rows, extent_of(heads, 0) / 2});
  require_same_strides(call, "`cosines` and `sines`", angles.cosines, angles.sines);
  call.reads("cosines", angles.cosines);
  call.reads("sines", angles.sines);
  if (is_given(angles.positions)) {
    call.reads("positions", angles.positions, tokens);
  } else if (rows < tokens) {
    call.refuse("`cosines` has " + std::to_string(rows) + " rows for " + std::to_string(tokens) +
                " tokens. Give a row for each, or give `positions`.");
  }
}

}  // namespace

void rope_by_positions(const Stream& stream, const Array& in, const RopeAngles& angles, const Array& out,
                       RopePairs pairing, const Tiling& tiling) {
  record_call(rope_by_positions, stream, in, angles, out, pairing, tiling);
  Call call("rope");
  require_rows(call, "in", in, 3);
  require_extents(call, "out", out, in.view().extents);
  call.reads("in", in);
  read_angles(call, angles, in);
  call.writes("out", out, {"in"});
  if (is_empty(out)) return;
  const std::int64_t heads = extent_of(in, 1), pairs = extent_of(in, 0) / 2;
  const Argument cosines = first_of(angles.cosines), sines = first_of(angles.sines);
  Plan plan(call, stream, Job::Rope, tiling, 2 * pairs, {first_of(in), first_of(out), cosines, sines});
  plan.align_to(pairs);
  const int width = plan.columns_for(pairs), height = std::min(plan.block / width, plan.columns_for(heads));
  plan.launch(kernels::Rope<float>({height, width, pairing == RopePairs::Adjacent}, plan.options()),
              {extent_of(in, 2), cdiv(heads, height), cdiv(pairs, width)},
              {first_of(in), stride_of(in, 2), stride_of(in, 1), cosines, sines, stride_of(angles.cosines, 1),
               extent_of(angles.cosines, 1), angles.positions, first_of(out), stride_of(out, 2), stride_of(out, 1),
               heads, pairs});
}

void rope(const Stream& stream, const Argument& in, const Argument& cosines, const Argument& sines, const Argument& out,
          std::int64_t tokens, std::int64_t heads, std::int64_t head_size, RopePairs pairing, const Tiling& tiling) {
  Call call("rope");
  const std::int64_t n = call.count({tokens, heads, head_size}), pairs = head_size / 2;
  require_pairs(call, head_size);
  call.reads("in", in, n);
  call.reads("cosines", cosines, tokens * pairs);
  call.reads("sines", sines, tokens * pairs);
  call.writes("out", out, n, {"in"});
  if (n == 0) return;
  rope_by_positions(
      stream, array_of(in, {tokens, heads, head_size}),
      {array_of(cosines, {tokens, pairs}), array_of(sines, {tokens, pairs}), Pointer<const std::int32_t>()},
      array_of(out, {tokens, heads, head_size}), pairing, tiling);
}

void read_append(Call& call, const Append& append, const Array& keys) {
  const auto& [angles, slots, caches, options] = append;
  const Array& cache = caches.keys;
  const std::int64_t shared_heads = extent_of(keys, 1), page_size = extent_of(cache, 1);
  require_extents(call, "key_cache", cache, {extent_of(cache, 3), shared_heads, page_size, extent_of(keys, 0)});
  require_extents(call, "value_cache", caches.values, cache.view().extents);
  require_same_strides(call, "`key_cache` and `value_cache`", cache, caches.values);
  if (const ElementType cached = cache.element();
      cached != keys.element() && cached != ElementType::F8E4M3 && cached != ElementType::F8E5M2) {
    call.refuse("the caches are of " + std::string(name_of(cached)) + ". Use the keys' type, or an 8-bit float.");
  }
  if (page_size < 1 || page_size > std::numeric_limits<std::int32_t>::max()) {
    call.refuse("a page has " + std::to_string(page_size) + " slots. It must have from 1 to 2^31 - 1.");
  }
  if (options.key_scales) call.reads("key_scales", options.key_scales, shared_heads);
  if (options.value_scales) call.reads("value_scales", options.value_scales, shared_heads);
  read_angles(call, angles, keys);
  call.reads("slots", slots, extent_of(keys, 2));
}

void write_caches(Call& call, const Append& append) {
  call.writes("key_cache", append.caches.keys);
  call.writes("value_cache", append.caches.values);
}

void rope_and_append(const Stream& stream, const Array& q, const KeysAndValues& fresh, const Append& append) {
  record_call(rope_and_append, stream, q, fresh, append);
  Call call("rope_and_append");
  const auto& [k, v] = fresh;
  const auto& [angles, slots, caches, options] = append;
  const Array& cache = caches.keys;
  require_rows(call, "q", q, 3);
  const std::int64_t tokens = extent_of(q, 2), heads = extent_of(q, 1), head_size = extent_of(q, 0);
  const std::int64_t shared_heads = extent_of(k, 1), pages = extent_of(cache, 3), page_size = extent_of(cache, 1);
  require_extents(call, "k", k, {tokens, shared_heads, head_size});
  require_extents(call, "v", v, {tokens, shared_heads, head_size});
  read_append(call, append, k);
  call.reads("k", k);
  call.reads("v", v);
  call.writes("q", q);
  write_caches(call, append);
  if (tokens * head_size == 0) return;

  const std::int64_t pairs = head_size / 2;
  const Argument cosines = first_of(angles.cosines), sines = first_of(angles.sines);
  Plan plan(call, stream, Job::Rope, {}, head_size, {first_of(q), first_of(k), first_of(v), cosines, sines});
  plan.align_to(pairs);
  const int width = plan.columns_for(pairs), height = std::min(plan.block / width, 8);
  const kernels::RopeAndAppend<float, float> kernel({height, width, options.pairs == RopePairs::Adjacent},
                                                    plan.options());
  // clang-format off
  retyped(kernel, q.element(), cache.element()).launch(
      stream, {tokens, cdiv(heads, height) + 2 * cdiv(shared_heads, height), cdiv(pairs, width)},
      {first_of(q), stride_of(q, 2), stride_of(q, 1),
       first_of(k), stride_of(k, 2), stride_of(k, 1),
       first_of(v), stride_of(v, 2), stride_of(v, 1),
       cosines, sines, stride_of(angles.cosines, 1), extent_of(angles.cosines, 1), angles.positions, slots,
       first_of(cache), first_of(caches.values), stride_of(cache, 3), stride_of(cache, 2), stride_of(cache, 1),
       pages, page_size, options.key_scales, options.value_scales, heads, shared_heads, pairs,
       options.constant_tables});
  // clang-format on
}

}  // namespace tegula::detail::untyped
