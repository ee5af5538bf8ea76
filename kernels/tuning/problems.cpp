#include "tuning/problems.hpp"

#include <algorithm>
#include <random>
#include <tegula/kernels/basics.hpp>
#include <tegula/kernels/rows.hpp>
#include <tegula/visit_element.hpp>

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

// A block of random numbers is repeated, which is as good for timing and far quicker to make.
Buffer<std::byte> random_array(const Stream& stream, ElementType element, std::int64_t count, unsigned seed) {
  auto array = stream.alloc<std::byte>(count * size_of(element));
  std::size_t filled = visit_element(element, [&]<class T>(T /*zero*/) {
    std::minstd_rand source(seed);
    std::uniform_real_distribution<float> draw(0, 4);
    std::vector<std::conditional_t<sizeof(T) == 1, std::uint8_t, T>> values(std::min<std::int64_t>(count, 1 << 16));
    for (auto& value : values) value = static_cast<std::remove_reference_t<decltype(value)>>(draw(source));
    const std::size_t bytes = values.size() * sizeof(T);
    stream.copy(array.subspan(0, bytes), Span(reinterpret_cast<const std::byte*>(values.data()), bytes));
    stream.sync();
    return bytes;
  });
  for (; filled < array.size(); filled *= 2) {
    const std::size_t bytes = std::min(filled, array.size() - filled);
    stream.copy(array.subspan(filled, bytes), array.subspan(0, bytes));
  }
  return array;
}

}  // namespace

std::vector<Problem> problems_of(const TunedJob& job, int architecture) {
  std::vector<ElementType> elements{ElementType::BF16, ElementType::F32};
  if (job.job == Job::PrefixSum) elements = {ElementType::I32};
  const int first = job.by_length ? kShortestRow : 8192, last = job.by_length ? kLongestRow : first;
  std::vector<Problem> problems;
  for (const ElementType element : elements) {
    const int bytes = static_cast<int>(size_of(element));
    for (int columns = first; columns <= last; columns *= 2) {
      std::vector<Tiling> candidates =
          architecture == 0 ? cpu_candidates(job.job, columns) : gpu_candidates(job.job, bytes, columns);
      if (candidates.empty()) continue;
      const Tiling usual = default_tiling(job.job, architecture, bytes, columns);
      std::erase(candidates, usual);
      candidates.insert(candidates.begin(), usual);
      problems.push_back({job, element, columns, std::move(candidates)});
    }
  }
  return problems;
}

ProblemArrays::ProblemArrays(const Stream& stream, ElementType type, std::int64_t count)
    : element(type),
      stream_(stream),
      count_(count),
      first_(random_array(stream, element, count, 1)),
      second_(random_array(stream, element, count, 2)),
      out_(random_array(stream, element, count, 3)),
      labels_(stream.alloc<std::int32_t>(count / kShortestRow)),
      totals_(stream.alloc<float>(count / kShortestRow)) {
  stream.fill(labels_, 1);
  stream.fill(totals_, 0);
}

std::vector<Argument> ProblemArrays::outputs() const { return {Argument::pointer(out_, element), totals_}; }

void ProblemArrays::queue(const Problem& problem, const Tiling& tiling) const {
  constexpr double kEpsilon = 1e-5;
  const Argument a = Argument::pointer(first_, element), b = Argument::pointer(second_, element);
  const Argument out = Argument::pointer(out_, element);
  const std::int64_t columns = problem.columns, rows = count_ / columns;
  switch (problem.job.job) {
    case Job::Add:
      return add(stream_, a, b, out, count_, tiling);
    case Job::Swiglu:
      return swiglu(stream_, a, b, out, count_, tiling);
    case Job::Sum:
      return sum(stream_, a, totals_, count_, tiling);
    case Job::PrefixSum:
      return prefix_sum(stream_, a, out, count_, true, tiling);
    case Job::Transpose:
      return transpose(stream_, a, out, rows, columns, tiling);
    case Job::Softmax:
      return softmax(stream_, a, out, rows, columns, tiling);
    case Job::CrossEntropy:
      return cross_entropy(stream_, a, labels_, totals_, out, rows, columns, tiling);
    case Job::LayerNorm:
      return layer_norm(stream_, a, b, b, out, rows, columns, kEpsilon, tiling);
    default:
      return rms_norm(stream_, a, b, out, rows, columns, kEpsilon, tiling);
  }
}

}  // namespace tegula::detail::untyped
