#include "linear/rope_option.hpp"

#include <string>

namespace tegula::detail::untyped {

ProjectedHeads heads_of(const Call& call, const Array& y, const Append& append) {
  const Array& cache = append.caches.keys;
  require_rank(call, "key_cache", cache, 4, 4);
  const std::int64_t size = extent_of(cache, 0), shared = extent_of(cache, 2), columns = extent_of(y, 0);
  if (size == 0 || columns % size != 0 || columns / size < 2 * shared) {
    call.refuse("y is " + shape_of(y) + " and `key_cache` is " + shape_of(cache) +
                ". With `rope`, a row of y must be " + "whole heads of " + std::to_string(size) +
                " elements: those of q, then " + std::to_string(shared) + " of k, then as many of v.");
  }
  const auto heads = [&](std::int64_t first, std::int64_t count) {
    const Span<std::byte> memory(y.view().data);
    return Array(is_empty(y) ? memory : memory.subspan(first * size * size_of(y.element())), y.element(),
                 {extent_of(y, 1), count, size}, {stride_of(y, 1), size, 1});
  };
  const std::int64_t queries = columns / size - 2 * shared;
  return {heads(0, queries), {heads(queries, shared), heads(queries + shared, shared)}};
}

bool suits_epilogue(const Array& y, const Append& append, int features) {
  const Array& cache = append.caches.keys;
  return cache.element() == y.element() && !append.options.key_scales && !append.options.value_scales &&
         features % 2 == 0 && extent_of(cache, 0) % features == 0;
}

kernels::RopeTables tables_for(const Array& y, const Append& append) {
  const auto& [angles, slots, caches, options] = append;
  const auto address = [](const Argument& memory) { return memory.value().region.address; };
  const Array& cache = caches.keys;
  const auto shared_heads = static_cast<int>(extent_of(cache, 2));
  return {.cosines = static_cast<const float*>(address(first_of(angles.cosines))),
          .sines = static_cast<const float*>(address(first_of(angles.sines))),
          .positions = static_cast<const std::int32_t*>(address(angles.positions)),
          .slots = static_cast<const std::int32_t*>(address(slots)),
          .key_cache = address(first_of(cache)),
          .value_cache = address(first_of(caches.values)),
          .angle_stride = stride_of(angles.cosines, 1),
          .angle_rows = extent_of(angles.cosines, 1),
          .page_stride = stride_of(cache, 3),
          .head_stride = stride_of(cache, 2),
          .slot_stride = stride_of(cache, 1),
          .pages = extent_of(cache, 3),
          .page_size = static_cast<int>(extent_of(cache, 1)),
          .heads = static_cast<int>(extent_of(y, 0) / extent_of(cache, 0)) - 2 * shared_heads,
          .shared_heads = shared_heads,
          .are_constant = options.constant_tables};
}

}  // namespace tegula::detail::untyped
