#include <algorithm>
#include <bit>
#include <string>
#include <tegula/kernels/radix_sort.tg.hpp>
#include <tegula/kernels/sort_tiles.tg.hpp>
#include <tegula/kernels/sorting.hpp>

#include "common/numbers.hpp"
#include "sorting/steps.hpp"

namespace tegula::detail::untyped {
namespace {

/// Keys and their values. With no values, the keys stand in for them and are never touched as such.
struct Pairs {
  Argument keys, values;
};

/// The same memory as unsigned integers: values are only moved, so one kernel serves all of a size.
Argument as_bits(const Argument& memory) {
  constexpr ElementType kBySize[] = {ElementType::U8, ElementType::U16, ElementType::U32, ElementType::U64};
  ArgumentValue value = memory.value();
  value.element = kBySize[std::countr_zero(unsigned(bytes_of(memory)))];
  return Argument(value);
}

void sort_pairs(const Call& call, const Stream& stream, const Pairs& in, const Pairs& out, bool pairs, std::int64_t n,
                const SortTiling& tiling) {
  if (n == 0) return;
  const ElementType key = element_of(in.keys), value = element_of(in.values);
  if (const kernels::SortFew<int, int> few({pairs}, {.warps = 16, .vector = 1}); n <= few.constants.BLOCK) {
    retyped(few, key, value).launch(stream, 1, {in.keys, in.values, out.keys, out.values, n});
    return;
  }
  const Plan count = plan_for(call, stream, Job::CountDigits, tiling.first, n, {in.keys});
  const Plan plan = plan_for(call, stream, pairs ? Job::SortPairsByDigit : Job::SortByDigit, tiling.rest, n, {in.keys},
                             bytes_of(in.values));
  const ElementType place = unsigned_for(4 * n);
  const int passes = bytes_of(in.keys);
  const std::int64_t tiles = cdiv(n, plan.block), counters = passes * std::int64_t{kernels::kDigits};
  constexpr int kLine = 32;  // The tickets have a cache line to themselves.

  const std::int64_t words = counters + kLine + tiles * kernels::kDigits;
  const Scratch counts(stream, place, words), spare_keys(stream, key, n), spare_values(stream, value, pairs ? n : 0);
  const Argument tickets = from(counts, counters), posts = from(tickets, kLine);
  const Pairs spare{spare_keys, spare_values};
  clear(stream, counts, words);

  launch_resident(count, retyped(kernels::CountDigits<unsigned, unsigned>({count.block}, count.options()), key, place),
                  cdiv(n, count.block), {in.keys, counts, n});
  const kernels::SortByDigit<unsigned, unsigned, unsigned> any_type(
      {pairs, plan.block, std::min(plan.width, 32), plan.ahead, plan.loads}, plan.options());
  const DynamicKernel& kernel = retyped(any_type, key, place, value);
  for (int byte = 0; byte < passes; ++byte) {
    const Pairs &source = byte == 0 ? in : byte % 2 == 0 ? out : spare, &target = byte % 2 == 0 ? spare : out;
    kernel.launch(stream, tiles,
                  {source.keys, source.values, target.keys, target.values, counts, tickets, posts,
                   Argument::bytes_of(kernels::RadixPass{byte}), n});
  }
}

}  // namespace

void radix_sort(const Stream& stream, const Argument& in, const Argument& out, std::int64_t n,
                const SortTiling& tiling) {
  record_call(radix_sort, stream, in, out, n, tiling);
  Call call("radix_sort");
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  sort_pairs(call, stream, {in, as_bits(in)}, {out, as_bits(out)}, false, n, tiling);
}

void radix_sort_pairs(const Stream& stream, const Argument& keys_in, const Argument& values_in,
                      const Argument& keys_out, const Argument& values_out, std::int64_t n, const SortTiling& tiling) {
  record_call(radix_sort_pairs, stream, keys_in, values_in, keys_out, values_out, n, tiling);
  Call call("radix_sort_pairs");
  call.reads("keys_in", keys_in, n);
  call.reads("values_in", values_in, n);
  call.writes("keys_out", keys_out, n, {"keys_in", "values_in"});
  call.writes("values_out", values_out, n, {"keys_in", "values_in"});
  sort_pairs(call, stream, {keys_in, as_bits(values_in)}, {keys_out, as_bits(values_out)}, true, n, tiling);
}

}  // namespace tegula::detail::untyped
