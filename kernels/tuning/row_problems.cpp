// The tuner's problems for the functions of arrays and of rows.
#include <algorithm>
#include <bit>
#include <tegula/kernels/basics.hpp>
#include <tegula/kernels/rows.hpp>

#include "tuning/problems.hpp"

namespace tegula::detail::untyped {
namespace {

constexpr int kShortestRow = 1024;  // Shorter rows share the default's tile.
constexpr int kLongestWholeRow = 16384;
constexpr int kLongestRow = 131072;

std::vector<Tiling> row_candidates(Job job, int columns) {
  std::vector<Tiling> all;
  if (columns <= kLongestWholeRow) {
    for (const int lanes_a_warp : {256, 512, 1024, 2048}) {
      const int warps = columns / lanes_a_warp;
      if (warps >= 1 && warps <= 32) all.push_back({.block = columns, .warps = warps});
    }
  } else if (job == Job::Softmax || job == Job::CrossEntropy) {
    for (const auto& [block, warps] : {std::pair(8192, 16), {16384, 16}, {16384, 32}, {32768, 32}}) {
      all.push_back({.block = block, .warps = warps, .stores = evict_first});
    }
  }
  return all;
}

std::vector<Tiling> gpu_candidates(Job job, int element_bytes, int columns) {
  const int per_warp = 32 * 16 / element_bytes;  // at one vector a thread
  switch (job) {
    case Job::Add:
    case Job::Swiglu:
      return {{4 * per_warp, 4}, {8 * per_warp, 8}, {16 * per_warp, 16}, {32 * per_warp, 32}, {16 * per_warp, 8}};
    case Job::Sum: {
      std::vector<Tiling> all;
      for (const int programs : {2048, 8192}) {
        for (const auto& [block, warps] : {std::pair(8192, 8), {8192, 16}, {16384, 32}}) {
          all.push_back({.block = block, .warps = warps, .loads = evict_first, .programs = programs});
        }
      }
      return all;
    }
    case Job::PrefixSum:
      return {{4096, 2}, {8192, 2}, {8192, 4}, {16384, 4}, {16384, 8}};
    case Job::Transpose:
      return {{.block = 4096, .warps = 4, .width = 64},
              {.block = 4096, .warps = 8, .width = 64},
              {.block = 8192, .warps = 8, .width = 64},
              {.block = 8192, .warps = 8, .width = 128}};
    default:
      return row_candidates(job, columns);
  }
}

std::vector<Tiling> cpu_candidates(Job job, int columns) {
  if (job == Job::Sum) return {{.block = 64}, {.block = 256}, {.block = 2048, .programs = 256}};
  if (job == Job::Add) return {{.block = 64}, {.block = 256}, {.block = 2048}};
  if (job == Job::Transpose) return {{.block = 1024}, {.block = 4096}, {.block = 16384}};
  return {{.block = std::min(columns, kLongestWholeRow) / 4}, {.block = std::min(columns, kLongestWholeRow)}};
}

// The arrays are a, b, the output, labels and totals.
void queue_rows(const Stream& stream, Job job, const std::vector<Argument>& arrays, std::int64_t rows,
                std::int64_t columns, const Tiling& tiling) {
  constexpr double kEpsilon = 1e-5;
  const Argument &a = arrays[0], &b = arrays[1], &out = arrays[2], &labels = arrays[3], &totals = arrays[4];
  const std::int64_t count = rows * columns;
  switch (job) {
    case Job::Add:
      return add(stream, a, b, out, count, tiling);
    case Job::Swiglu:
      return swiglu(stream, a, b, out, count, tiling);
    case Job::Sum:
      return sum(stream, a, totals, count, tiling);
    case Job::PrefixSum:
      return prefix_sum(stream, a, out, count, true, tiling);
    case Job::Transpose:
      return transpose(stream, a, out, rows, columns, tiling);
    case Job::Softmax:
      return softmax(stream, a, out, {rows, columns}, tiling);
    case Job::CrossEntropy:
      return cross_entropy(stream, a, labels, totals, out, {rows, columns}, tiling);
    case Job::LayerNorm:
      return layer_norm(stream, a, b, b, out, {rows, columns}, kEpsilon, tiling);
    default:
      return rms_norm(stream, a, nullptr, b, nullptr, out, {rows, columns}, kEpsilon, tiling);
  }
}

// Far more than the caches hold, in at most a fifth of the memory.
std::int64_t timed_elements(Device device) {
  const std::size_t most = std::size_t{1} << (device.is_cuda() ? 26 : 23);
  return static_cast<std::int64_t>(std::min(most, std::bit_floor(device.properties().memory_bytes / 64)));
}

Problem row_problem(const TunedJob& job, ElementType element, int columns) {
  const bool by_length = job.key_size == 2;
  Problem problem{&job, {static_cast<int>(size_of(element))}, std::string(name_of(element))};
  if (by_length) problem.key.push_back(columns), problem.sizes += " " + std::to_string(columns);
  problem.set_up = [=](Workbench& bench) {
    // The count is a multiple of 16, so the check compiles the variants that are timed later.
    const std::int64_t rows = !bench.is_check ? timed_elements(bench.stream.device()) / columns : by_length ? 16 : 256;
    const std::vector<Argument> arrays{bench.random(element, rows * columns), bench.random(element, rows * columns),
                                       bench.output(element, rows * columns), bench.random(ElementType::I32, rows),
                                       bench.output(ElementType::F32, rows)};
    bench.queue = [=, &bench](const TileChoice& choice) {
      queue_rows(bench.stream, job.job, arrays, rows, columns, choice);
    };
  };
  return problem;
}

}  // namespace

std::vector<Problem> row_problems(const TunedJob& job, const DeviceProperties& device) {
  std::vector<ElementType> elements{ElementType::BF16, ElementType::F32};
  if (job.job == Job::PrefixSum) elements = {ElementType::I32};
  const int first = job.key_size == 2 ? kShortestRow : 8192, last = job.key_size == 2 ? kLongestRow : first;
  std::vector<Problem> problems;
  for (const ElementType element : elements) {
    const int bytes = static_cast<int>(size_of(element));
    for (int columns = first; columns <= last; columns *= 2) {
      const std::vector<Tiling> others =
          device.architecture == 0 ? cpu_candidates(job.job, columns) : gpu_candidates(job.job, bytes, columns);
      if (others.empty()) continue;
      Problem& problem = problems.emplace_back(row_problem(job, element, columns));
      problem.add({default_tiling(job.job, device.architecture, bytes, columns)});
      for (const Tiling& other : others) problem.add({other});
    }
  }
  return problems;
}

}  // namespace tegula::detail::untyped
