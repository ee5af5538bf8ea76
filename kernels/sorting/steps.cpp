#include "sorting/steps.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>

namespace tegula::detail::untyped {
namespace {

constexpr std::int64_t kAnyLength = std::numeric_limits<std::int64_t>::max();

struct Row {
  Step step;
  std::int64_t longest;
  Tiling tiling;
};

// For elements of up to 4 bytes; wider ones get as many bytes a tile. The first row that fits is taken.
// clang-format off
constexpr Row kOnGpu[] = {
    {Step::Histogram,        1 << 22,    {.block = 4096,  .warps = 8}},
    {Step::Histogram,        kAnyLength, {.block = 16384, .warps = 16, .loads = evict_first, .programs_per_multiprocessor = 2}},
    {Step::Select,           1 << 21,    {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 4, .width = 256}},
    {Step::Select,           kAnyLength, {.block = 16384, .warps = 8,  .vector = 1, .programs_per_multiprocessor = 3, .width = 256}},
    {Step::CountDigits,      kAnyLength, {.block = 16384, .warps = 16, .programs_per_multiprocessor = 2}},
    {Step::SortByDigit,      kAnyLength, {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 3, .width = 8}},
    {Step::SortPairsByDigit, 1 << 21,    {.block = 8192,  .warps = 8,  .vector = 1, .programs_per_multiprocessor = 2, .width = 4}},
    {Step::SortPairsByDigit, kAnyLength, {.block = 16384, .warps = 16, .vector = 1, .programs_per_multiprocessor = 1, .width = 4, .ahead = 24}},
    {Step::SortTiles,        1 << 20,    {.block = 4096,  .warps = 8}},
    {Step::SortTiles,        kAnyLength, {.block = 16384, .warps = 16, .programs_per_multiprocessor = 2}},
    {Step::Merge,            kAnyLength, {.block = 8192,  .warps = 16, .vector = 1, .programs_per_multiprocessor = 4, .width = 4}},
    {Step::MergeRound,       kAnyLength, {.block = 8192,  .warps = 8,  .vector = 1, .loads = evict_first, .programs_per_multiprocessor = 4, .width = 4}},
    {Step::FillBuckets,      kAnyLength, {.block = 16384, .warps = 32, .vector = 1, .programs_per_multiprocessor = 1, .width = 2048}},
    {Step::SortBuckets,      kAnyLength, {.block = 16384, .warps = 16, .vector = 1, .programs_per_multiprocessor = 2}},
};
constexpr Row kOnCpu[] = {
    {Step::Histogram,        kAnyLength, {.block = 4096}},
    {Step::Select,           kAnyLength, {.block = 8192,  .width = 4}},
    {Step::CountDigits,      kAnyLength, {.block = 8192}},
    {Step::SortByDigit,      kAnyLength, {.block = 16384, .width = 1}},
    {Step::SortPairsByDigit, kAnyLength, {.block = 16384, .width = 1}},
    {Step::SortTiles,        kAnyLength, {.block = 16384}},
    {Step::Merge,            kAnyLength, {.block = 8192,  .width = 2}},
    {Step::MergeRound,       kAnyLength, {.block = 8192,  .width = 2}},
    {Step::FillBuckets,      kAnyLength, {.block = 16384, .width = 1024}},
    {Step::SortBuckets,      kAnyLength, {.block = 16384}},
};
// clang-format on

Tiling tiling_of(Step step, bool on_cpu, int bytes, std::int64_t n) {
  const auto fits = [&](const Row& row) { return row.step == step && n <= row.longest; };
  Tiling tiling = (on_cpu ? std::ranges::find_if(kOnCpu, fits) : std::ranges::find_if(kOnGpu, fits))->tiling;
  if (step == Step::Histogram) {
    tiling.block = tiling.block * 4 / bytes;  // its lanes stay packed in registers
  } else if (!on_cpu && bytes > 4) {
    tiling.block /= step == Step::CountDigits ? 4 : 2;  // twice the digits take twice the totals
  }
  return tiling;
}

}  // namespace

Plan plan_for(const Call& call, const Stream& stream, Step step, const Tiling& asked, std::int64_t n,
              std::initializer_list<Argument> memory, int bytes) {
  const DeviceProperties& device = stream.device().properties();
  Tiling usual = tiling_of(step, device.architecture == 0, std::max(bytes, bytes_of(*memory.begin())), n);
  usual.programs_per_multiprocessor =
      std::min(usual.programs_per_multiprocessor, device.threads_per_multiprocessor / (32 * usual.warps));
  Plan plan(call, stream, Job{}, asked.block != 0 ? asked : usual, n, memory);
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
