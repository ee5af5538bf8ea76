// Merges, and merge sort.
#include <algorithm>
#include <bit>
#include <tegula/kernels/merge.tg.hpp>
#include <tegula/kernels/merge_lists.tg.hpp>
#include <tegula/kernels/sort_tiles.tg.hpp>
#include <tegula/kernels/sorting.hpp>
#include <utility>

#include "sorting/steps.hpp"

namespace tegula::detail::untyped {
namespace {

// A search waits for memory and little else, so its programs are small and many.
constexpr int kCutsToAProgram = 32;
constexpr Options kSearchOptions{.warps = 1, .vector = 1};

/// Merges of n keys, which take turns with one array of cuts.
class Merges {
 public:
  Merges(const Plan& plan, std::int64_t n)
      : plan_(plan), n_(n), tiles_(cdiv(n, plan.block)), cuts_(plan.stream, ElementType::I64, tiles_ + 1) {}

  void of_runs(const Argument& a, const Argument& b, const Argument& out, std::int64_t run, std::int64_t pitch,
               bool backwards) const {
    plan_.launch(kernels::CutRuns<int>({kCutsToAProgram, ways()}, kSearchOptions), cdiv(tiles_ + 1, kCutsToAProgram),
                 {a, b, cuts_, run, pitch, plan_.block, n_});
    plan_.launch(kernels::MergeRuns<int>({plan_.block, plan_.loads, plan_.stores}, plan_.options()), tiles_,
                 {a, b, out, cuts_, run, pitch, n_, backwards});
  }

  void of_lists(const Argument& in, const Argument& starts, const Argument& out, std::int64_t lists,
                std::int64_t group) const {
    plan_.launch(kernels::CutLists<int>({kCutsToAProgram, ways()}, kSearchOptions), cdiv(tiles_ + 1, kCutsToAProgram),
                 {in, starts, cuts_, lists, group, plan_.block, n_});
    plan_.launch(kernels::MergeGroups<int>({plan_.block}, plan_.options()), tiles_,
                 {in, starts, out, cuts_, lists, group, n_});
  }

 private:
  [[nodiscard]] int ways() const { return std::clamp(plan_.width, 2, 32); }

  const Plan& plan_;
  std::int64_t n_, tiles_;
  Scratch cuts_;
};

/// How many times two become one before `count` are one.
int rounds_for(std::int64_t count) { return int(std::bit_width(std::uint64_t(count - 1))); }

}  // namespace

void merge(const Stream& stream, const Argument& a, const Argument& b, const Argument& out, std::int64_t a_count,
           std::int64_t b_count, const Tiling& tiling) {
  record_call(merge, stream, a, b, out, a_count, b_count, tiling);
  Call call("merge");
  call.reads("a", a, a_count);
  call.reads("b", b, b_count);
  const std::int64_t n = a_count + b_count;
  call.writes("out", out, n);
  if (n == 0) return;
  const Plan plan = plan_for(call, stream, Job::Merge, tiling, n, {out});
  Merges(plan, n).of_runs(a, b, out, a_count, std::int64_t{1} << rounds_for(n), false);
}

void merge_lists(const Stream& stream, const Argument& in, const Argument& starts, const Argument& out,
                 std::int64_t lists, std::int64_t n, const Tiling& tiling) {
  record_call(merge_lists, stream, in, starts, out, lists, n, tiling);
  Call call("merge_lists");
  call.reads("in", in, n);
  call.reads("starts", starts, lists);
  call.writes("out", out, n);
  if (n == 0) return;
  if (lists == 0) call.refuse("there are keys but no lists. Give at least one.");
  const Plan plan = plan_for(call, stream, Job::Merge, tiling, n, {out});
  const Merges merges(plan, n);
  const int rounds = std::max(1, rounds_for(lists));
  const Scratch spare(stream, plan.element, rounds > 1 ? n : 0);
  Argument runs = in;
  for (int round = 0; round < rounds; ++round) {
    const Argument merged = (rounds - round) % 2 == 1 ? out : Argument(spare);
    merges.of_lists(std::exchange(runs, merged), starts, merged, lists, std::int64_t{1} << round);
  }
}

void merge_sort(const Stream& stream, const Argument& in, const Argument& out, std::int64_t n,
                const SortTiling& tiling) {
  record_call(merge_sort, stream, in, out, n, tiling);
  Call call("merge_sort");
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  if (n == 0) return;
  const Plan first = plan_for(call, stream, Job::SortTiles, tiling.first, n, {in, out});
  Plan rest = plan_for(call, stream, Job::MergeRound, tiling.rest, n, {out});
  rest.block = std::min(rest.block, 2 * first.block);  // so that no tile meets two pairs of runs
  const int rounds = rounds_for(cdiv(n, first.block));
  const Scratch spare(stream, first.element, rounds > 0 ? n : 0);
  Argument runs = out, merged = spare;
  if (rounds % 2 == 1) std::swap(runs, merged);
  first.launch(kernels::SortTiles<int>({first.block}, first.options()), cdiv(n, first.block), {in, runs, n});
  if (rounds == 0) return;
  const Merges merges(rest, n);
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t run = std::int64_t{first.block} << round;
    merges.of_runs(runs, from(runs, run), merged, run, 2 * run, round % 2 == 0);
    std::swap(runs, merged);
  }
}

}  // namespace tegula::detail::untyped
