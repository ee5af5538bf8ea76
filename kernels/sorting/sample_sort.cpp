#include <algorithm>
#include <tegula/kernels/sample_sort.tg.hpp>
#include <tegula/kernels/sorting.hpp>

#include "sorting/steps.hpp"

namespace tegula::detail::untyped {
namespace {

// With this many samples to a bucket, under one in 100,000 is twice its expected size.
constexpr int kSamplesToABucket = 32;

}  // namespace

void sample_sort(const Stream& stream, const Argument& in, const Argument& out, std::int64_t n,
                 const SortTiling& tiling) {
  record_call(sample_sort, stream, in, out, n, tiling);
  Call call("sample_sort");
  call.reads("in", in, n);
  call.writes("out", out, n);
  if (n == 0) return;
  const Plan fill = plan_for(call, stream, Job::FillBuckets, tiling.first, n, {in});
  const Plan finish = plan_for(call, stream, Job::SortBuckets, tiling.rest, n, {out});
  // A bucket is expected to fill half a tile.
  const int most = std::clamp(fill.width, 2, 8192);
  const auto buckets = std::min<std::int64_t>({most, cdiv(2 * n, finish.block), n / kSamplesToABucket});
  if (n <= finish.block || buckets < 2) return merge_sort(stream, in, out, n, {});

  const ElementType key = fill.element, place = unsigned_for(n);
  const std::int64_t samples = buckets * kSamplesToABucket, tiles = cdiv(n, fill.block);
  const Scratch splitters(stream, key, buckets), places(stream, place, buckets);
  // One array holds the sample, then each key's bucket, and at last the runs of any large bucket.
  const Scratch spare(stream, key, n);
  const Argument bucket_of = Argument::pointer(Span<std::byte>(Argument(spare).value().region), ElementType::U16);

  const kernels::TakeSample<int> take;
  fill.launch(take, cdiv(samples, take.constants.BLOCK), {in, spare, samples, n / samples});
  merge_sort(stream, spare, spare, samples, {});
  const kernels::PickSplitters<int, unsigned> pick;
  retyped(pick, key, place)
      .launch(stream, cdiv(buckets, pick.constants.BLOCK), {spare, splitters, places, buckets, kSamplesToABucket});

  launch_resident(fill, retyped(kernels::CountBuckets<int, unsigned>({most, fill.block}, fill.options()), key, place),
                  tiles, {in, splitters, bucket_of, places, buckets, n});
  retyped(kernels::PlaceBuckets<unsigned>({most}, {.warps = 8}), place).launch(stream, 1, {places, buckets});
  retyped(kernels::FillBuckets<int, unsigned>({most, fill.block}, fill.options()), key, place)
      .launch(stream, tiles, {in, bucket_of, out, places, n});
  retyped(kernels::SortBuckets<int, unsigned>({finish.block}, finish.options()), key, place)
      .launch(stream, buckets, {out, spare, splitters, places});
}

}  // namespace tegula::detail::untyped
