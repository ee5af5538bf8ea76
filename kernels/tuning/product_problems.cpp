// The tuner's problems for the products: x Wᵀ for each class of sizes.
#include <algorithm>
#include <tegula/kernels/matmul.hpp>

#include "common/arrays.hpp"
#include "matrix/matmul_tiles.hpp"
#include "tuning/problems.hpp"

namespace tegula::detail::untyped {
namespace {

void set_up_product(Workbench& bench, ProductShape shape) {
  if (bench.is_check) {
    shape.m = std::min<std::int64_t>(shape.m, 256), shape.n = std::min<std::int64_t>(shape.n, 512);
    shape.k = std::min<std::int64_t>(shape.k, 512);
  }
  const Array a = array_of(bench.random(shape.element, shape.m * shape.k), {shape.m, shape.k});
  const Array b = array_of(bench.random(shape.element, shape.n * shape.k), {shape.k, shape.n}, {1, shape.k});
  const Array c = array_of(bench.output(shape.result, shape.m * shape.n), {shape.m, shape.n});
  bench.queue = [=, &bench](const TileChoice& choice) {
    matmul(bench.stream, a, b, c,
           {.rows = choice.rows,
            .columns = choice.columns,
            .depth = choice.depth,
            .stages = choice.stages,
            .warps = choice.warps,
            .swapped = choice.swapped != 0});
  };
}

}  // namespace

std::vector<Problem> product_problems(const TunedJob& job, const DeviceProperties& device) {
  using enum ElementType;
  constexpr std::size_t kMostCandidates = 8;
  std::vector<Problem> problems;
  for (const ElementType element : device.architecture == 0 ? std::vector{F32} : std::vector{BF16, F8E4M3, F32}) {
    for (const auto [m, n, k] : product_classes(device)) {
      const ProductShape shape{.m = m, .n = n, .k = k, .element = element, .result = element == F32 ? F32 : BF16};
      Problem problem{
          &job,
          {static_cast<int>(size_of(element)), m, n, k},
          std::string(name_of(element)) + " " + std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k),
          product_candidates(device, shape),
          [shape](Workbench& bench) { set_up_product(bench, shape); }};
      problem.candidates.resize(std::min(problem.candidates.size(), kMostCandidates));
      problems.push_back(std::move(problem));
    }
  }
  return problems;
}

}  // namespace tegula::detail::untyped
