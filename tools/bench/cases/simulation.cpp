// The everyday kernels of simulations, with every option at its default.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "bench/case.hpp"
#include "bench/host_timing.hpp"
#include "bench/kernels/simulation.tg.hpp"
#include "demo/vector_add.tg.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

// Times launch(options) with the defaults. `--sweep` shows what other options would give.
template <class Launch>
void measure_defaults(Bench& bench, const Launch& launch, const std::function<void()>& check) {
  Workload workload{.run = [&] { launch(Options{}); }, .check = check, .sweep_in_parallel = true};
  for (const int warps : {4, 8}) {
    for (const int vector : {1, 2, 4}) {
      workload.sweep.push_back({fmt::format("warps={} vector={}", warps, vector),
                                [=, &launch] { launch(Options{.warps = warps, .vector = vector}); }});
    }
  }
  bench.measure(workload);
}

/// A periodic box of `side` cells each way, in which x varies fastest.
struct Box {
  [[nodiscard]] int64_t cells() const { return int64_t{side} * side * side; }
  [[nodiscard]] int64_t beside(int64_t cell, int x, int y, int z) const {
    const auto moved = [&](int64_t stride, int by) { return (cell / stride + side + by) % side * stride; };
    return moved(1, x) + moved(side, y) + moved(int64_t{side} * side, z);
  }
  [[nodiscard]] bool is_inside(int64_t cell) const {
    const auto is_inner = [&](int64_t at) { return at % side != 0 && at % side != side - 1; };
    return is_inner(cell) && is_inner(cell / side) && is_inner(cell / side / side);
  }

  int side;
};

template <class T>
Array<T>& uniform(Bench& bench, int64_t count, float least = 0) {
  return bench.random<T>(count, [=](Random& source) { return least + source.uniform(); });
}

template <class T>
void seven_points_case(Cases& cases, Box box) {
  cases.add("simulation/" + dtype<T>() + "/seven_points", bytes(2.0 * sizeof(T) * box.cells()), [=](Bench& bench) {
    const int n = box.side;
    auto &in = uniform<T>(bench, box.cells()), &out = bench.output<T>(box.cells());
    const auto launch = [&](const Options& options) {
      const simulation::SevenPoints<T> kernel({}, options);
      kernel(bench.stream, {cdiv(n, kernel.constants.COLUMNS), cdiv(n, kernel.constants.ROWS), n}, in.device,
             out.device, n, n, n, T(0.25), T(0.125));
    };
    const auto check = [&] {
      parallel_for(box.cells(), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          if (!box.is_inside(i)) {
            if (!std::isnan(out.host[i])) throw WrongResult("a face was written");
            continue;
          }
          double expected = 0.25 * in.host[i];
          for (const int step : {1, n, n * n}) expected += 0.125 * (double(in.host[i - step]) + in.host[i + step]);
          if (!Tolerance{.relative = sizeof(T) == 4 ? 1e-6 : 1e-14}.allows(out.host[i], expected))
            throw WrongResult(i, out.host[i], expected);
        }
      });
    };
    measure_defaults(bench, launch, check);
  });
}

std::array<double, 19> relaxed_cell(std::span<const float> populations, Box box, int64_t cell, double omega) {
  std::array<double, 19> f{};
  double density = 0, ux = 0, uy = 0, uz = 0;
  for (int q = 0; q < 19; ++q) {
    const simulation::Velocity c = simulation::velocity(q);
    f[q] = populations[q * box.cells() + box.beside(cell, -c.x, -c.y, -c.z)];
    density += f[q], ux += c.x * f[q], uy += c.y * f[q], uz += c.z * f[q];
  }
  const double squared = (ux * ux + uy * uy + uz * uz) / (density * density);
  for (int q = 0; q < 19; ++q) {
    const simulation::Velocity c = simulation::velocity(q);
    const double along = (c.x * ux + c.y * uy + c.z * uz) / density;
    f[q] += omega * (c.weight * density * (1 + 3 * along + 4.5 * along * along - 1.5 * squared) - f[q]);
  }
  return f;
}

void lattice_step_case(Cases& cases, Box box) {
  cases.add("simulation/f32/lattice_step", bytes(8.0 * 19 * box.cells()), [=](Bench& bench) {
    constexpr float kOmega = 1.25F;
    const int n = box.side;
    auto &in = uniform<float>(bench, 19 * box.cells(), 1), &out = bench.output<float>(19 * box.cells());
    const auto launch = [&](const Options& options) {
      const simulation::LatticeStep<> kernel({}, options);
      kernel(bench.stream, {cdiv(n, kernel.constants.BLOCK), n, n}, in.device, out.device, n, n, n, kOmega);
    };
    const auto check = [&] {
      check_elements(out.host, [&](int64_t i) { return out.host[i]; });  // What was never written is NaN.
      for (int64_t cell = 0; cell < box.cells(); cell += bench.small() ? 1 : 251) {
        const std::array<double, 19> expected = relaxed_cell(in.host, box, cell, kOmega);
        for (int64_t q = 0, i = cell; q < 19; ++q, i += box.cells()) {
          if (!Tolerance{.absolute = 1e-4}.allows(out.host[i], expected[q]))
            throw WrongResult(i, out.host[i], expected[q]);
        }
      }
    };
    measure_defaults(bench, launch, check);
  });
}

void sparse_product_case(Cases& cases, Box box) {
  constexpr int kEntries = 27;
  const int64_t n = box.cells();
  cases.add("simulation/f64/sparse_product", bytes((12.0 * kEntries + 20) * n), [=](Bench& bench) {
    const auto tabulated = [&](int64_t count, auto value) -> Array<int>& {
      return bench.input<int>(count, [&](std::span<int> host) {
        parallel_for(count, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) host[i] = static_cast<int>(value(i));
        });
      });
    };
    auto& starts = tabulated(n + 1, [](int64_t row) { return kEntries * row; });
    auto& columns = tabulated(kEntries * n, [&](int64_t i) {
      const int k = static_cast<int>(i % kEntries);
      return box.beside(i / kEntries, k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1);
    });
    auto &values = uniform<double>(bench, kEntries * n), &x = uniform<double>(bench, n), &y = bench.output<double>(n);
    const auto launch = [&](const Options& options) {
      const simulation::SparseProduct<> kernel({}, options);
      kernel(bench.stream, cdiv(n, kernel.constants.ROWS), starts.device, columns.device, values.device, x.device,
             y.device, n);
    };
    const auto expected = [&](int64_t row) {
      double total = 0;
      for (int i = starts.host[row]; i < starts.host[row + 1]; ++i) total += values.host[i] * x.host[columns.host[i]];
      return total;
    };
    measure_defaults(bench, launch, [&] { check_elements(y.host, expected, {.relative = 1e-13}); });
  });
}

void fourier_case(Cases& cases, int64_t rows) {
  constexpr int64_t kPoints = 256;
  cases.add("simulation/c64/fourier", bytes(16.0 * rows * kPoints), [=](Bench& bench) {
    auto &in = bench.normal<float>(2 * rows * kPoints), &out = bench.output<float>(2 * rows * kPoints);
    const auto launch = [&](const Options& options) {
      const simulation::Fourier<> kernel({}, options);
      kernel(bench.stream, cdiv(rows, kernel.constants.ROWS), in.device.as<complex<float>>(),
             out.device.as<complex<float>>(), rows);
    };
    const SampledRows reference(rows, 2 * kPoints, [&](int64_t row, std::span<double> expected) {
      for (int64_t bin = 0; bin < kPoints; ++bin) {
        for (int64_t j = 0, at = 2 * row * kPoints; j < kPoints; ++j, at += 2) {
          const auto term = std::complex<double>(in.host[at], in.host[at + 1]) *
                            std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * bin) / kPoints);
          expected[2 * bin] += term.real(), expected[2 * bin + 1] += term.imag();
        }
      }
    });
    measure_defaults(bench, launch, [&] { reference.check(out.host, 1e-5); });
  });
}

void time_fourier_compile(Bench& bench) {
  const Device device;
  (void)::VectorAdd<float>().dynamic().compile(device);  // Loads the compiler, and warms it.
  bench.report(host_microseconds([&] { (void)simulation::Fourier<>().dynamic().compile(device); }));
}

const Registration kSimulationCases([](Cases& cases) {
  seven_points_case<float>(cases, {cases.small() ? 19 : 512});
  seven_points_case<double>(cases, {cases.small() ? 19 : 512});
  lattice_step_case(cases, {cases.small() ? 7 : 256});
  sparse_product_case(cases, {cases.small() ? 7 : 128});
  fourier_case(cases, cases.small() ? 7 : 1 << 18);
  if (!cases.small()) cases.add("simulation_compile/fourier", {}, time_fourier_compile, Process::EmptyCache);
});

}  // namespace
}  // namespace tegula::bench
