// Data and references for the kernels whose compiling and tuning are timed.
#pragma once

#include <cmath>
#include <cstdint>

#include "bench/case.hpp"
#include "bench/kernels/matmul.tg.hpp"
#include "bench/kernels/softmax.tg.hpp"
#include "demo/vector_add.tg.hpp"

namespace tegula::bench {

// Each problem has the same members: `grid` for a candidate's constants, `with` to give a function the arguments, and
// `check` for the fetched output.

struct AddProblem {
  using Kernel = ::VectorAdd<float>;

  AddProblem(Bench& bench, std::int64_t count)
      : n(count), x(bench.normal<float>(n)), y(bench.normal<float>(n)), out(bench.output<float>(n)) {}

  Grid grid(const Kernel::Constants& constants) const { return cdiv(n, constants.BLOCK); }
  template <class Use>
  auto with(Use use) const {
    return use(x.device, y.device, out.device, n);
  }
  void check() const {
    check_elements(out.host, [&](std::int64_t i) { return x.host[i] + y.host[i]; });
  }

  std::int64_t n;
  const Array<float>& x;
  const Array<float>& y;
  const Array<float>& out;
};

struct SoftmaxProblem {
  using Kernel = ::plain::Softmax<bf16>;

  SoftmaxProblem(Bench& bench, std::int64_t row_count, std::int64_t column_count)
      : rows(row_count),
        columns(column_count),
        x(bench.normal<bf16>(rows * columns)),
        out(bench.output<bf16>(rows * columns)) {}

  Grid grid(const Kernel::Constants& /*constants*/) const { return rows; }
  template <class Use>
  auto with(Use use) const {
    return use(x.device, out.device, columns);
  }
  void check() const {
    const auto reference = [&](std::int64_t row, std::span<double> expected) {
      double total = 0;
      for (std::int64_t i = 0; i < columns; ++i)
        total += expected[i] = std::exp(static_cast<double>(x.host[row * columns + i]));
      for (double& weight : expected) weight /= total;
    };
    check_rows(out.host, columns, reference, {.relative = 1e-2});
  }

  std::int64_t rows;
  std::int64_t columns;
  const Array<bf16>& x;
  const Array<bf16>& out;
};

struct MatmulProblem {
  using Kernel = ::plain::Matmul<bf16>;

  MatmulProblem(Bench& bench, std::int64_t extent)
      : size(extent),
        a(bench.normal<bf16>(size * size)),
        b(bench.normal<bf16>(size * size, 1 / std::sqrt(static_cast<float>(size)))),
        c(bench.output<bf16>(size * size)),
        reference(
            size, size, [this](std::int64_t row, std::span<double> sums) { multiply_row(row, sums); }, 16) {}

  Grid grid(const Kernel::Constants& constants) const { return cdiv(size, constants.BM) * cdiv(size, constants.BN); }
  template <class Use>
  auto with(Use use) const {
    return use(Tensor(a.device, {size, size}), Tensor(b.device, {size, size}), Tensor(c.device, {size, size}));
  }
  void check() const { reference.check(c.host, 1e-2); }

  void multiply_row(std::int64_t row, std::span<double> sums) const {
    for (std::int64_t k = 0; k < size; ++k) {
      const auto factor = static_cast<double>(a.host[row * size + k]);
      for (std::int64_t j = 0; j < size; ++j) sums[j] += factor * static_cast<double>(b.host[k * size + j]);
    }
  }

  std::int64_t size;
  const Array<bf16>& a;
  const Array<bf16>& b;
  const Array<bf16>& c;
  SampledRows reference;
};

template <class Problem>
void launch(const Stream& stream, const typename Problem::Kernel& kernel, const Problem& problem) {
  problem.with([&](const auto&... arguments) { kernel(stream, problem.grid(kernel.constants), arguments...); });
}

/// Runs `run` on poisoned outputs, and checks them.
template <class Problem>
void verify(Bench& bench, const Problem& problem, const std::function<void()>& run) {
  bench.verify(run, [&] { problem.check(); });
}

}  // namespace tegula::bench
