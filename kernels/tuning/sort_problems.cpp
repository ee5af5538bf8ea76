// The tuner's problems for the sorts and their kin: the main step of each, on 32-bit keys.
#include <algorithm>
#include <tegula/kernels/sorting.hpp>

#include "sorting/steps.hpp"
#include "tuning/problems.hpp"

namespace tegula::detail::untyped {
namespace {

constexpr ElementType kKey = ElementType::U32;
constexpr unsigned kKeyLimit = 1U << 31;

Argument sorted_keys(Workbench& bench, std::int64_t n) {
  Argument keys = bench.random(kKey, n, kKeyLimit);
  radix_sort(bench.stream, keys, keys, n, {});
  return keys;
}

std::function<void(const TileChoice&)> sort_call(Workbench& bench, Job job, std::int64_t n) {
  constexpr int kBins = 256;
  const Stream& stream = bench.stream;
  if (job == Job::Histogram) {
    const Argument samples = bench.random(kKey, n, kBins), counts = bench.output(ElementType::I32, kBins);
    return [=, &stream](const Tiling& tiling) { histogram(stream, samples, counts, n, kBins, tiling); };
  }
  const Argument out = bench.output(kKey, n);
  if (job == Job::Merge) {
    const Argument a = sorted_keys(bench, n / 2), b = sorted_keys(bench, n / 2);
    return [=, &stream](const Tiling& tiling) { merge(stream, a, b, out, n / 2, n / 2, tiling); };
  }
  const Argument in = bench.random(kKey, n, kKeyLimit);
  switch (job) {
    case Job::Select:
      return [=, &stream, kept = bench.output(ElementType::I64, 1)](const Tiling& tiling) {
        select_if(stream, in, Comparison::Less, kKeyLimit / 2, out, kept, n, tiling);
      };
    case Job::SortByDigit:
      return [=, &stream](const Tiling& tiling) { radix_sort(stream, in, out, n, {{}, tiling}); };
    case Job::SortPairsByDigit:
      return [=, &stream, values = bench.random(kKey, n), moved = bench.output(kKey, n)](const Tiling& tiling) {
        radix_sort_pairs(stream, in, values, out, moved, n, {{}, tiling});
      };
    case Job::SortTiles:
      return [=, &stream](const Tiling& tiling) { merge_sort(stream, in, out, n, {tiling, {}}); };
    default:
      return [=, &stream](const Tiling& tiling) { sample_sort(stream, in, out, n, {{}, tiling}); };
  }
}

/// The same lanes a thread in a tile of half the size, and the same tile with more registers a thread.
std::vector<TileChoice> neighbours_of(const TileChoice& choice) {
  TileChoice smaller = choice, roomier = choice;
  smaller.block /= 2, smaller.warps /= 2, smaller.programs_per_multiprocessor *= 2;
  roomier.programs_per_multiprocessor = std::max(0, choice.programs_per_multiprocessor - 1);
  return {smaller, roomier};
}

}  // namespace

std::vector<Problem> sort_problems(const TunedJob& job, const DeviceProperties& device) {
  constexpr std::int64_t kChecked = 1 << 17;
  const int bytes = static_cast<int>(size_of(kKey));
  std::vector<Problem> problems;
  for (const std::int64_t n : {sort_class(0), sort_class(1 << 20), sort_class(highest<int>)}) {
    Problem problem{&job, {bytes, n}, std::string(name_of(kKey)) + " " + std::to_string(n)};
    for (const TileChoice& choice : step_candidates(job.job, device, bytes, n)) {
      problem.add(choice);
      for (const TileChoice& neighbour : neighbours_of(choice)) problem.add(neighbour);
    }
    problem.set_up = [=](Workbench& bench) { bench.queue = sort_call(bench, job.job, bench.is_check ? kChecked : n); };
    problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace tegula::detail::untyped
