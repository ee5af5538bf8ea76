#include "sorting/steps.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>

#include "common/cost.hpp"
#include "tuning/winners.hpp"

namespace tegula::detail::untyped {
namespace {

struct Candidate {
  Job step;
  double efficiency;  // on a full card, relative to the step's best
  Tiling tiling;
  bool suits_blackwell = true;  // Its compiler spills some tiles at any number of warps.
};

// For elements of up to 4 bytes; wider ones get as many bytes a tile.
// clang-format off
constexpr Candidate kOnGpu[] = {
    {Job::Histogram,        0.8,  {.block = 4096,  .warps = 8}},
    {Job::Histogram,        1.0,  {.block = 16384, .warps = 16, .loads = evict_first, .programs_per_multiprocessor = 2}},
    {Job::Select,           1.0,  {.block = 8192,  .warps = 4,  .vector = 1, .programs_per_multiprocessor = 5, .width = 128}},
    {Job::Select,           0.95, {.block = 16384, .warps = 16, .vector = 1, .programs_per_multiprocessor = 2, .width = 256}},
    {Job::SelectFlagged,    1.0,  {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 3, .width = 256}},
    {Job::CountDigits,      1.0,  {.block = 16384, .warps = 16, .programs_per_multiprocessor = 2}},
    {Job::SortByDigit,      1.0,  {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 3, .width = 4}},
    {Job::SortPairsByDigit, 0.9,  {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 2, .width = 4}},
    {Job::SortPairsByDigit, 1.0,  {.block = 16384, .warps = 16, .vector = 1, .programs_per_multiprocessor = 1, .width = 4, .ahead = 24}, false},
    {Job::SortTiles,        0.55, {.block = 4096,  .warps = 8}},
    {Job::SortTiles,        1.0,  {.block = 16384, .warps = 16, .programs_per_multiprocessor = 2}},
    {Job::Merge,            1.0,  {.block = 8192,  .warps = 16, .vector = 1, .programs_per_multiprocessor = 4, .width = 4}},
    {Job::MergeRound,       1.0,  {.block = 8192,  .warps = 8,  .vector = 1, .loads = evict_first, .programs_per_multiprocessor = 4, .width = 4}},
    {Job::FillBuckets,      1.0,  {.block = 16384, .warps = 32, .vector = 1, .programs_per_multiprocessor = 1, .width = 2048}},
    {Job::SortBuckets,      1.0,  {.block = 16384, .warps = 16, .vector = 1, .programs_per_multiprocessor = 2}},
};
constexpr Candidate kOnCpu[] = {
    {Job::Histogram,        1.0,  {.block = 4096}},
    {Job::Select,           1.0,  {.block = 8192,  .width = 4}},
    {Job::SelectFlagged,    1.0,  {.block = 8192,  .width = 4}},
    {Job::CountDigits,      1.0,  {.block = 8192}},
    {Job::SortByDigit,      1.0,  {.block = 16384, .width = 1}},
    {Job::SortPairsByDigit, 1.0,  {.block = 16384, .width = 1}},
    {Job::SortTiles,        1.0,  {.block = 16384}},
    {Job::Merge,            1.0,  {.block = 8192,  .width = 2}},
    {Job::MergeRound,       1.0,  {.block = 8192,  .width = 2}},
    {Job::FillBuckets,      1.0,  {.block = 16384, .width = 1024}},
    {Job::SortBuckets,      1.0,  {.block = 16384}},
};
// clang-format on

/// Calls visit(choice, efficiency) for each of a step's candidates.
template <class Visit>
void for_each_candidate(Job step, const DeviceProperties& device, int bytes, Visit visit) {
  const bool on_cpu = device.architecture == 0;
  for (auto [own, efficiency, tiling, suits_blackwell] : on_cpu ? std::span<const Candidate>(kOnCpu) : kOnGpu) {
    if (own != step || (device.architecture >= 100 && !suits_blackwell)) continue;
    if (step == Job::Histogram) {
      tiling.block = tiling.block * 4 / bytes;  // its lanes stay packed in registers
    } else if (!on_cpu && bytes > 4) {
      tiling.block /= step == Job::CountDigits ? 4 : 2;  // twice the digits take twice the totals
    }
    tiling.programs_per_multiprocessor =
        std::min(tiling.programs_per_multiprocessor, device.threads_per_multiprocessor / (32 * tiling.warps));
    visit(TileChoice{tiling}, efficiency);
  }
}

TileChoice cheapest_for(Job step, const DeviceProperties& device, int bytes, std::int64_t n) {
  const Card card(device);
  Cheapest best;
  for_each_candidate(step, device, bytes, [&](const TileChoice& choice, double efficiency) {
    // A multiprocessor takes about a cycle for each element.
    best.consider(card, choice, {.tiles = cdiv(n, choice.block), .step_cycles = choice.block / efficiency});
  });
  return best.choice;
}

}  // namespace

std::vector<TileChoice> step_candidates(Job step, const DeviceProperties& device, int bytes, std::int64_t n) {
  std::vector<TileChoice> all{cheapest_for(step, device, bytes, n)};
  for_each_candidate(step, device, bytes, [&](const TileChoice& choice, double /*efficiency*/) {
    if (choice != all.front()) all.push_back(choice);
  });
  return all;
}

std::int64_t sort_class(std::int64_t n) { return n <= 1 << 18 ? 1 << 17 : n <= 1 << 22 ? 1 << 20 : 1 << 24; }

Plan plan_for(const Call& call, const Stream& stream, Job step, const Tiling& asked, std::int64_t n,
              std::initializer_list<Argument> memory, int bytes) {
  const DeviceProperties& device = stream.device().properties();
  bytes = std::max(bytes, bytes_of(*memory.begin()));
  const TileChoice usual = cheapest_for(step, device, bytes, n);
  const TileChoice* const winner = winner_for(step, device.name, {bytes, sort_class(n)});
  Plan plan(call, stream, step, asked.block != 0 ? asked : Tiling(winner != nullptr ? *winner : usual), n, memory);
  if (plan.width == 0) plan.width = usual.width;
  plan.vector = std::min(plan.vector, usual.vector);
  return plan;
}

void launch_resident(const Plan& plan, const DynamicKernel& kernel, std::int64_t tiles, Arguments arguments) {
  const Device device = plan.stream.device();
  if (plan.stream.rehearsing()) return kernel.launch(plan.stream, 1, arguments);  // `occupancy` would compile it now.
  const std::int64_t programs =
      plan.programs != 0 ? plan.programs : device.properties().multiprocessors * kernel.occupancy(device, arguments);
  kernel.launch(plan.stream, std::clamp<std::int64_t>(programs, 1, tiles), arguments);
}

ElementType unsigned_for(std::int64_t most) {
  return most <= std::numeric_limits<std::uint32_t>::max() ? ElementType::U32 : ElementType::U64;
}

Argument from(const Argument& memory, std::int64_t first) {
  ArgumentValue value = memory.value();
  const std::size_t skipped = first * bytes_of(memory);
  value.region.address = static_cast<std::byte*>(value.region.address) + skipped;
  if (value.region.bytes != kUnknownSize) value.region.bytes -= skipped;
  return Argument(value);
}

}  // namespace tegula::detail::untyped
